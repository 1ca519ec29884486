"""A plan's page, and the schedules on the overview."""

from harness import Hub
from playwright.sync_api import Page, expect
from stage import Actor, serious_findings, submit

STEPS = [
    {"name": "implement", "to": "coder"},
    {"name": "review", "to": "reviewer", "after": ["implement"]},
    {"name": "explain", "to": "reviewer", "after": ["implement"], "when": "failed"},
    {"name": "approve", "approval": True, "after": ["review"], "input": "Release this? {{steps.review.output}}"},
    {"name": "release", "to": "coder", "after": ["implement", "approve"], "input": "Release it"},
]


def test_a_scheduled_plan_is_drawn_as_it_runs_and_is_approved_with_a_button(hub: Hub, page: Page) -> None:
    coder, reviewer = Actor(hub, "coder"), Actor(hub, "reviewer")
    plan = {"steps": STEPS, "input": "Add gift cards", "budget": {"runs": 10}}
    hub.rest(
        "PUT", "/v1/schedules/nightly", {"cron": "0 2 * * *", "time_zone": "Asia/Tokyo", "plan": plan, "paused": True}
    )
    hub.rest("PUT", "/v1/schedules/watch", {"every_seconds": 7200, "task": {"to": "reviewer"}})
    run = submit(hub, "schedules/nightly/run")
    coder.report(coder.claim(), "complete", output="Added.", usage={"total_tokens": 1200, "cost_usd": 0.05})
    review = reviewer.claim()

    expect(page.locator("#schedule-nightly td")).to_have_text(
        ["nightly", "0 2 * * * in Asia/Tokyo", "working", "paused"]
    )
    expect(page.locator("#schedule-watch td")).to_contain_text(["watch", "every 2h", "in "])
    assert serious_findings(page) == []
    page.locator("#schedule-nightly").get_by_role("link", name="working").click()
    expect(page).to_have_url(f"{hub.url}/console/tasks/{run['id']}")

    graph = page.locator("svg.plan")
    states = graph.locator(".step .state")
    expect(states).to_contain_text(["completed · ", "working · ", "skipped", "waiting", "waiting"])
    expect(graph.locator(".step .spent").first).to_have_text("1 run, 1,200 tokens, $0.05")
    expect(graph.locator(".after")).to_have_count(5)
    first, second, beside, third, last = (step.bounding_box()["y"] for step in graph.locator(".step rect").all())
    assert first < second == beside < third < last

    reviewer.report(review, "complete", output="No findings.")
    expect(states.nth(3)).to_contain_text("needs approval")
    expect(page.get_by_text("Release this? No findings.").first).to_be_visible()
    assert serious_findings(page) == []
    page.get_by_role("button", name="Approve").click()
    coder.report(coder.claim(), "complete", output="Released.")
    expect(states).to_contain_text(["completed", "completed", "skipped", "completed", "completed"])
    expect(page.locator("main")).to_contain_text("3 of 10 runs")

    graph.locator("a", has_text="release · coder").click()
    expect(page.locator("#output")).to_contain_text("Released.")
