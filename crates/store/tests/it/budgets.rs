//! Budgets of tasks and agents, the totals, and stopping everything.

use errandry_core::agent::Update;
use errandry_core::budget::{Allowance, Group, Limits};
use errandry_core::event::EventFilter;
use errandry_core::task::{self, Branch, Raise, Report, Request, Submission};
use errandry_core::{Acting, Caller, Code, Span, retention};
use errandry_simulation::world::*;

fn alerts(world: &World) -> Vec<String> {
    let events = world.events(EventFilter { kind: Some("alert".into()), ..EventFilter::default() }).unwrap();
    let code = |data: serde_json::Value| data["code"].as_str().unwrap().to_owned();
    events.iter().map(|(_, event)| code(serde_json::from_str(event.data.text()).unwrap())).collect()
}

fn allow(world: &World, agent: &str, limits: Option<Limits>) {
    let budget = limits.map(|limits| Allowance { limits, per: Span::days(1) });
    world.set(agent, Update { budget: Some(budget), ..Update::default() });
}

#[test]
fn questions_and_deferrals_take_no_run_and_a_retry_does() {
    let world = World::new();
    let id = world.submit(Request { budget: runs(2), ..to("alpha") });
    world.work("alpha", deferral(Some(Span::ZERO)));
    world.work("alpha", failure());
    world.pass(2.0);
    world.work("alpha", Report::Question(text("which?")));
    world.reply("asker", id, "this", None).unwrap();
    world.work("alpha", deferral(Some(Span::ZERO)));
    world.work("alpha", failure());
    assert_eq!((world.fate(id), world.task(id).spent.runs), ("failed budget_exceeded".into(), 2));
}

#[test]
fn runs_are_not_overshot_and_those_that_have_begun_are_finished() {
    let world = World::new();
    let branches = (0..5).map(|index| Branch { name: index.to_string(), ..branch("alpha") }).collect();
    let id = world.submit(Request { budget: runs(2), ..fanout(branches, None) });
    let claimed = world.claim("alpha", 9);
    assert_eq!((claimed.len(), world.fate(id)), (2, "working".into()));
    claimed.iter().for_each(|branch| drop(world.report("alpha", *branch, 1, output("kept")).unwrap()));
    let kept = world.view(id).branches.iter().filter(|branch| branch.output.is_some()).count();
    assert_eq!((world.fate(id), kept), ("failed budget_exceeded".into(), 2));
}

#[test]
fn usage_that_passes_the_limit_stops_all_that_runs_under_it() {
    let world = World::new();
    let id =
        world.submit(Request { budget: tokens(100), ..plan(vec![step("a", "alpha", &[]), step("b", "beta", &[])]) });
    let [a, b] = ["alpha", "beta"].map(|agent| world.claim(agent, 1)[0]);
    world.spend("alpha", (a, 1), 40, None).unwrap();
    world.spend("alpha", (a, 1), 60, None).unwrap();
    world.spend("beta", (b, 1), 40, None).unwrap();
    assert_eq!(world.fate(id), "working");
    world.spend("beta", (b, 1), 41, None).unwrap();
    assert_eq!(
        [id, a, b].map(|id| world.fate(id)),
        ["failed budget_exceeded", "canceled budget_exceeded", "failed budget_exceeded"]
    );
    assert_eq!([world.revocations("alpha").len(), world.revocations("beta").len()], [1, 1]);
}

#[test]
fn a_plan_goes_on_only_with_a_larger_budget() {
    let world = World::new();
    let id =
        world.submit(Request { budget: runs(1), ..plan(vec![step("a", "alpha", &[]), step("b", "beta", &["a"])]) });
    world.work("alpha", output("A"));
    assert_eq!(
        (world.fate(id), code(world.retry("asker", id))),
        ("failed budget_exceeded".into(), Code::BudgetExceeded)
    );
    let raise = Raise { budget: runs(2), deadline: None };
    let (second, _) = world.write(move |step| task::retry(step, &caller("asker"), id, raise)).unwrap();
    world.work("beta", output("B"));
    assert_eq!((world.fate(second.id), world.task(second.id).budget.unwrap().spent.runs), ("completed".into(), 2));
}

#[test]
fn a_worker_cannot_get_out_from_under_its_tasks_budget() {
    let world = World::new();
    let id = world.submit(Request { budget: runs(2), ..to("alpha") });
    world.claim("alpha", 1);
    let submit = |no_parent| {
        let submission = Submission { no_parent, ..plain(Request { budget: runs(50), ..to("beta") }) };
        let at_work = Caller(name("alpha"), None, Acting::InAttempt(id, 1));
        world.write(move |step| task::submit(step, &at_work, &submission)).map(|(task, _)| task)
    };
    let [first, second] = [submit(true).unwrap(), submit(true).unwrap()];
    assert_eq!((first.parent, first.budget.unwrap().limits), (None, runs(2).unwrap()));
    assert_eq!(world.claim("beta", 9), [first.id]);
    assert_eq!(world.fate(second.id), "failed budget_exceeded");
    assert_eq!([code(submit(true)), code(submit(false))], [Code::BudgetExceeded; 2]);
}

#[test]
fn an_agent_over_its_budget_is_held_for_the_period_and_others_take_over() {
    let world = World::new();
    world.submit(to("alpha"));
    world.spend("alpha", (world.claim("alpha", 1)[0], 1), 50, Some(output("before the budget"))).unwrap();
    allow(&world, "alpha", tokens(100));
    world.submit(to("alpha"));
    let running = (world.claim("alpha", 1)[0], 1);
    world.spend("alpha", running, 30, None).unwrap();
    world.spend("alpha", running, 35, None).unwrap();
    assert_eq!(alerts(&world), ["budget_nearly_used"]);
    world.spend("alpha", running, 50, Some(output("done"))).unwrap();
    assert_eq!(alerts(&world), ["budget_nearly_used", "budget_used_up"]);

    let [own, any] = [to("alpha"), can(&["review"])].map(|request| world.submit(request));
    let until = world.take("alpha", task::Claim { max: 9, ..Default::default() }).unwrap().room_at.unwrap();
    assert_eq!((until.in_utc(), world.claim("beta", 9)), ("2027-01-16T00:00:00Z".into(), vec![any]));
    world.jump((until - world.now()).as_seconds());
    assert_eq!(world.claim("alpha", 9), [own]);
}

#[test]
fn an_agent_with_no_runs_left_still_goes_on_after_its_question() {
    let world = World::new();
    allow(&world, "alpha", runs(1));
    let [first, _] = [(); 2].map(|()| world.submit(to("alpha")));
    assert_eq!(world.claim("alpha", 9), [first]);
    world.report("alpha", first, 1, Report::Permission(text("may I?"))).unwrap();
    world.reply("operator", first, "yes", None).unwrap();
    assert_eq!(world.claim("alpha", 9), [first]);
}

#[test]
fn a_cost_budget_names_an_agent_that_reports_none() {
    let world = World::new();
    let costly = || Request { budget: Some(Limits { cost: Some(5), ..Limits::default() }), ..can(&["review"]) };
    let first = world.submit(costly());
    world.work("alpha", output("for nothing"));
    // Its record says so from then on.
    let second = world.submit(costly());
    assert_eq!([first, second].map(|id| world.task(id).budget.unwrap().costless), [[name("alpha")], [name("alpha")]]);
    assert_eq!(alerts(&world), ["cost_not_reported"; 2]);
}

#[test]
fn totals_are_exact_and_outlast_their_tasks() {
    let world = World::new();
    for (agent, report) in [("alpha", output("a")), ("alpha", final_failure()), ("beta", output("b"))] {
        world.submit(to(agent));
        let attempt = (world.claim(agent, 1)[0], 1);
        world.spend(agent, attempt, 3, None).unwrap();
        world.spend(agent, attempt, 10, Some(report)).unwrap();
        world.jump(12.0 * 3600.0);
    }
    world.jump(40.0 * 86_400.0);
    while world.write(retention::prune).unwrap() {}
    let figures = |by| {
        let line = |(key, it): (String, errandry_core::budget::Totals)| {
            format!("{key} {} {} {} {}", it.tasks, it.failed, it.spent.runs, it.spent.tokens)
        };
        world.totals(by).into_iter().map(line).collect::<Vec<_>>()
    };
    assert_eq!(figures(Group::Agent), ["alpha 2 1 2 20", "beta 1 0 1 10"]);
    assert_eq!(figures(Group::Caller), ["asker 3 1 3 30"]);
    assert_eq!(figures(Group::Day), ["2027-01-15 2 1 2 20", "2027-01-16 1 0 1 10"]);
}

#[test]
fn cancelling_all_takes_the_queued_first_and_only_the_callers_own() {
    let world = World::new();
    let all: Vec<_> = (0..300).map(|_| world.submit(to("alpha"))).collect();
    let others = world.try_submit("beta", plain(to("asker"))).unwrap().0.id;
    world.claim("alpha", 1);
    let slice = |mut so_far: task::Cancellation| {
        world.write(move |step| Ok((task::cancel_all(step, &caller("asker"), None, &mut so_far)?, so_far)))
    };
    let (mut is_done, mut so_far) = slice(task::Cancellation::default()).unwrap();
    assert_eq!((is_done, world.fate(all[0])), (false, "working".into()));
    while !is_done {
        (is_done, so_far) = slice(so_far).unwrap();
    }
    assert_eq!(
        (so_far.canceled, world.fate(all[0]), world.fate(others)),
        (300, "canceled canceled".into(), "queued".into())
    );
}

#[test]
fn a_retry_with_other_limits_than_the_first_is_refused() {
    let world = World::new();
    let id = world.submit(Request { budget: tokens(5), ..to("alpha") });
    world.work("alpha", final_failure());
    let retry = |budget, deadline| {
        let retrying = world.write(move |step| task::retry(step, &caller("asker"), id, Raise { budget, deadline }));
        retrying.map(|(successor, _)| successor.id)
    };
    let second = retry(runs(3), None).unwrap();
    assert_eq!([retry(runs(3), None).unwrap(), retry(None, None).unwrap()], [second; 2]);
    assert_eq!([code(retry(runs(4), None)), code(retry(runs(3), seconds(9)))], [Code::WrongState; 2]);
}

#[test]
fn the_operator_frees_a_branch_from_the_budget_only_by_giving_it_another() {
    let world = World::new();
    world.submit(Request { budget: runs(1), ..fanout(vec![branch("alpha")], None) });
    let failed = world.work("alpha", final_failure());
    assert_eq!(code(world.retry("operator", failed)), Code::BudgetExceeded);
    let raise = Raise { budget: runs(2), deadline: None };
    let retry = |by: &'static str| world.write(move |step| task::retry(step, &caller(by), failed, raise));
    assert_eq!(code(retry("asker")), Code::BudgetExceeded);
    assert_eq!(retry("operator").unwrap().0.budget.unwrap().limits, runs(2).unwrap());
}

#[test]
fn a_plan_with_no_runs_left_does_not_wait_for_an_agent_that_never_claims() {
    let world = World::new();
    let id = world.submit(Request { budget: runs(1), ..plan(vec![step("a", "alpha", &[]), step("b", "beta", &[])]) });
    world.work("alpha", output("A"));
    assert_eq!(
        (world.fate(id), world.view(id).branches[0].output.clone()),
        ("failed budget_exceeded".into(), Some(text("A")))
    );
}

#[test]
fn a_retry_takes_over_the_budget_for_the_earlier_branches_too() {
    for is_branch_first in [false, true] {
        let world = World::new();
        let id = world.submit(Request { budget: runs(3), ..fanout(vec![branch("alpha"), branch("beta")], None) });
        let branches = ["alpha", "beta"].map(|agent| world.work(agent, final_failure()));
        let early = is_branch_first.then(|| world.retry("operator", branches[0]).unwrap().0.id);
        let second = world.retry("operator", id).unwrap().0.id;
        // The third run goes to the branch's retry in one case, and to the fan-out's in the other.
        let last = world.work("alpha", final_failure());
        assert_eq!(early.unwrap_or(last), last);
        assert_eq!(world.task(second).budget.unwrap().spent.runs, 3);
        assert_eq!((world.claim("alpha", 9), world.claim("beta", 9)), (vec![], vec![]));
        assert_eq!(code(world.retry("operator", branches[1])), Code::BudgetExceeded);
    }
}
