"""Plans, budgets and schedules, blocking and async."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import errandry
import pytest
from harness import until

Start = Callable[..., None]
TWICE: list[errandry.Step] = [
    {"name": "first", "to": "shout"},
    {"name": "second", "to": "shout", "after": "first", "input": "again {{steps.first.output}}"},
]


@pytest.fixture
def shout(start: Start) -> None:
    @errandry.worker(can="shout")
    def shout(text: str, claim: errandry.Claim) -> str:
        claim.set_usage({"total_tokens": 100, "cost_usd": 0.25})
        return text.upper()

    start(shout, "shout")


@pytest.mark.usefixtures("shout")
def test_a_plan_gives_each_output_or_its_reason(client: errandry.Client, start: Start) -> None:
    start(errandry.worker(name="broken")(lambda: 1 / 0), "broken")
    steps: list[errandry.Step] = [
        {"name": "try", "to": "broken", "fallbacks": [{"can": "shout"}]},
        {"name": "build", "to": "broken", "after": "try"},
        {"name": "ship", "can": "shout", "after": ["try", "build"]},
        {"name": "tell", "to": "shout", "after": "build", "when": "failed", "input": "no {{input}}"},
    ]
    plan = client.run_plan(steps, "cart", max_retries=0)
    assert (plan.status, plan.error, plan.outputs) == ("partial", None, {"try": "CART", "tell": "NO CART"})
    assert {name: error.code for name, error in plan.errors.items()} == {"build": "handler_failed"}
    assert [(step.name, step.task) for step in plan.steps if step.skipped] == [("ship", None)]
    assert [step.after for step in client.task(plan.id).steps] == [[], ["try"], ["try", "build"], ["build"]]

    failed = client.run_plan(steps[:3], "cart", max_retries=0)
    assert (failed.status, failed.error.code, failed.outputs) == ("failed", "step_failed", {"try": "CART"})


def test_a_plan_is_checked_without_running(client: errandry.Client) -> None:
    client.put_agent("shout")
    client.check_plan(TWICE)
    with pytest.raises(errandry.Refused, match="cycle"):
        client.check_plan([{"name": "first", "to": "shout", "after": "second"}, TWICE[1]])
    assert client.tasks() == []
    with pytest.raises(errandry.Misconfigured, match="not a plan"):
        client.plan_result(client.cancel(client.submit("shout")))


@pytest.mark.usefixtures("shout")
def test_an_approval_holds_a_plan_until_it_is_answered(client: errandry.Client) -> None:
    steps: list[errandry.Step] = [
        {"name": "draft", "to": "shout"},
        {"name": "approve", "approval": True, "after": "draft", "input": "Send {{steps.draft.output}}?"},
        {"name": "send", "to": "shout", "after": "approve", "input": "sent"},
    ]
    endings = []
    for answer in ["no", "yes"]:
        with pytest.raises(errandry.InputRequired, match="Send HI") as asked:
            client.run_plan(steps, "hi")
        endings.append(client.plan_result(client.reply(asked.value.task, answer)))
    assert endings[0].errors["approve"].code == "declined"
    assert endings[1].outputs == {"draft": "HI", "approve": "yes", "send": "SENT"}


@pytest.mark.usefixtures("shout")
def test_a_retried_handler_rejoins_its_plan(client: errandry.Client, start: Start) -> None:
    @errandry.worker
    async def lead(text: str, claim: errandry.AsyncClaim) -> str:
        plan = await claim.client.run_plan(TWICE, text)
        if claim.task.attempt == 1:
            raise errandry.Failure("once more")
        return plan.outputs["second"]

    start(lead, "lead")
    task = client.wait(client.submit("lead", "hi", budget={"runs": 10}))
    assert (task.output, len(task.children), task.spent.runs) == ("AGAIN HI", 1, 4)


@pytest.mark.usefixtures("shout")
def test_a_retry_with_a_larger_budget_goes_on_counting(client: errandry.Client) -> None:
    short = client.run_plan(TWICE, "hi", budget={"runs": 1})
    assert (short.error.code, short.outputs) == ("budget_exceeded", {"first": "HI"})
    with pytest.raises(errandry.Conflict, match="budget_exceeded"):
        client.retry(short.id)
    whole = client.plan_result(client.retry(short.id, budget={"runs": 2}, deadline_seconds=600))
    assert [(step.kept, step.output) for step in whole.steps] == [(True, "HI"), (False, "AGAIN HI")]
    task = client.task(whole.id)
    assert (task.budget.runs, task.spent) == (2, errandry.Spent(runs=2, tokens=200, cost_usd=0.5))
    assert task.deadline_at - task.created_at == timedelta(seconds=600)

    used = {"tasks": 2, "failed": 0, "runs": 2, "total_tokens": 200, "cost_usd": 0.5}
    assert client.usage(since=task.created_at - timedelta(hours=1)) == [errandry.UsageTotal(key="shout", **used)]
    assert client.usage(by="caller", agent="shout") == [errandry.UsageTotal(key="operator", **used)]
    assert client.usage(since=task.created_at + timedelta(hours=2)) == []


@pytest.mark.usefixtures("shout")
def test_an_agent_over_its_budget_is_held_until_that_is_cleared(client: errandry.Client) -> None:
    assert client.put_agent("shout", budget={"runs": 1, "per_seconds": 3e8}).budget.per_seconds == 3e8
    assert client.ask("shout", "one") == "ONE"
    held, waiting = client.agent("shout"), client.submit("shout", "two")
    assert (held.over_budget, held.spent.runs) == (True, 1) and held.held_back_until > waiting.created_at
    assert client.put_agent("shout", budget=None).budget is None
    assert client.result(waiting) == "TWO"


@pytest.mark.usefixtures("shout")
def test_work_waits_for_its_time_and_all_is_canceled_at_once(client: errandry.Client) -> None:
    soon = datetime.now(UTC) + timedelta(seconds=0.3)
    task = client.wait(client.submit("shout", "hi", not_before=soon))
    assert task.attempts[0].started_at >= task.not_before > soon - timedelta(milliseconds=1)

    tomorrow = (soon + timedelta(days=1)).replace(microsecond=0)
    local = tomorrow.astimezone().replace(tzinfo=None)
    later = [
        client.submit("shout", "hi", not_before=local),
        client.submit_fan_out(["shout"], "hi", not_before=tomorrow, budget={"tokens": 500}),
        client.submit_plan(TWICE, "hi", not_before=tomorrow),
    ]
    assert [task.not_before for task in later] == [tomorrow] * 3
    assert client.cancel_all("enough") == 3
    assert [client.task(task).state for task in later] == ["canceled"] * 3


@pytest.mark.usefixtures("shout")
def test_a_schedule_runs_by_itself_until_it_is_paused(client: errandry.Client) -> None:
    client.put_schedule("often", every_seconds=0.1, task={"can": "shout", "input": "hi", "labels": "mine"})
    until(lambda: len(client.tasks(label="schedule:often", state="completed")) >= 2)
    paused = client.put_schedule("often", paused=True)
    assert (paused.paused, paused.next_at, paused.task["can"]) == (True, None, ["shout"])
    assert client.result(next(run.task for run in paused.runs if run.task)) == "HI"
    with pytest.raises(errandry.Forbidden):
        errandry.Client(agent="shout").schedules()


@pytest.mark.usefixtures("shout")
def test_an_async_client_runs_a_scheduled_plan_now() -> None:
    async def tour() -> None:
        async with errandry.AsyncClient() as client:
            plan: errandry.ScheduledPlan = {"steps": TWICE, "input": "hi", "budget": {"runs": 2}}
            await client.put_schedule("nightly", cron="0 2 * * *", time_zone="Asia/Tokyo", plan=plan, paused=True)
            task, again = [await client.run_schedule("nightly", key="once") for _ in range(2)]
            assert (await client.plan_result(task)).outputs["second"] == "AGAIN HI" and again.id == task.id
            assert [(run.task, run.state) for run in (await client.schedule("nightly")).runs] == [
                (task.id, "completed")
            ]
            assert (await client.put_schedule("nightly", paused=False)).next_at.hour == 17
            assert [schedule.name for schedule in await client.schedules()] == ["nightly"]
            await client.remove_schedule("nightly")
            with pytest.raises(errandry.NotFound):
                await client.schedule("nightly")

    asyncio.run(tour())
