//! Fan-outs: quorums, fallbacks, questions and partial results.

use errandry_core::agent::Update;
use errandry_core::fanout::Status;
use errandry_core::task::{Branch, Fallback, Report, Request, Routing, Target};
use errandry_core::{Code, TaskId};
use errandry_simulation::world::*;

fn each() -> Request {
    Request::new(Routing::Each { can: parsed(&["review"]), team: None, quorum: None })
}

fn three(quorum: Option<u32>) -> Request {
    fanout(vec![branch("alpha"), branch("beta"), branch("asker")], quorum)
}

fn with_fallback(first: &str, second: &str) -> Branch {
    Branch { fallbacks: vec![Fallback::new(Target::To(name(second)))], ..branch(first) }
}

/// The fan-out's fate and status, and each branch's fate.
fn summary(world: &World, id: TaskId) -> (String, Status, Vec<String>) {
    let view = world.view(id);
    (
        fate(&view.task),
        view.task.tally.unwrap().status(),
        view.branches.iter().map(|branch| fate(&branch.task)).collect(),
    )
}

fn expected(fate: &str, status: Status, branches: &[&str]) -> (String, Status, Vec<String>) {
    (fate.into(), status, branches.iter().map(|fate| (*fate).into()).collect())
}

#[test]
fn by_capability_it_takes_those_online_but_the_caller_and_lists_the_rest() {
    let world = World::new();
    assert_eq!(code(world.try_submit("asker", plain(each()))), Code::NoAgentOnline);
    world.set("asker", Update { capabilities: Some(parsed(&["review"])), ..Update::default() });
    world.claim("asker", 0);
    world.claim("beta", 0);

    let view = world.view(world.submit(each()));
    assert_eq!(view.branches.iter().map(|view| view.task.agent.clone().unwrap()).collect::<Vec<_>>(), [name("beta")]);
    assert_eq!(view.task.tally.unwrap().skipped, [name("alpha")]);
    assert_eq!(world.view(world.claim("beta", 1)[0]).input, text("input"));
}

#[test]
fn at_the_deadline_a_stuck_branch_is_stopped_and_the_finished_one_is_kept() {
    let world = World::new();
    let id = world.submit(Request { deadline: seconds(3), ..three(None) });
    world.work("alpha", output("fine"));
    world.claim("beta", 1);
    world.pass(3.0);

    let late = "failed deadline_exceeded";
    assert_eq!(summary(&world, id), expected("completed", Status::Partial, &["completed", late, late]));
    assert_eq!(world.view(id).branches[0].output, Some(text("fine")));
    assert_eq!(world.task(id).finished_at, world.task(id).deadline_at);
}

#[test]
fn a_quorum_ends_it_as_soon_as_it_is_reached_or_out_of_reach() {
    let world = World::new();
    let reached = world.submit(three(Some(2)));
    world.work("alpha", output("a"));
    world.work("asker", output("c"));
    let branches = ["completed", "canceled quorum_reached", "completed"];
    assert_eq!(summary(&world, reached), expected("completed", Status::Complete, &branches));

    let missed = world.submit(three(Some(3)));
    world.work("alpha", output("a"));
    world.work("beta", final_failure());
    let branches = ["completed", "failed broke", "canceled quorum_missed"];
    assert_eq!(summary(&world, missed), expected("failed quorum_missed", Status::Failed, &branches));
    assert_eq!(world.view(missed).branches[0].output, Some(text("a")));
    assert_eq!(code(world.try_submit("asker", plain(three(Some(4))))), Code::Invalid);
}

#[test]
fn with_no_answer_it_fails_and_can_be_retried_whole() {
    let world = World::new();
    let id = world.submit(fanout(vec![branch("alpha")], None));
    world.work("alpha", final_failure());
    assert_eq!(summary(&world, id), expected("failed all_branches_failed", Status::Failed, &["failed broke"]));

    let successor = world.retry("asker", id).unwrap().0.id;
    world.work("alpha", output("now"));
    assert_eq!(summary(&world, successor), expected("completed", Status::Complete, &["completed"]));
}

#[test]
fn a_fallback_takes_over_with_the_branchs_input_inside_the_one_deadline() {
    let world = World::new();
    let hanging = Branch { input: Some(text("own")), deadline: seconds(4), ..with_fallback("alpha", "beta") };
    let id = world.submit(Request { deadline: seconds(6), ..fanout(vec![hanging], None) });
    world.claim("alpha", 1);
    world.pass(4.0);

    let second = world.view(world.work("beta", output("instead")));
    assert_eq!((second.input, second.task.deadline_at), (text("own"), world.task(id).deadline_at));
    assert_eq!(summary(&world, id), expected("completed", Status::Complete, &["completed"]));
    assert!(world.view(id).branches[0].task.branch.as_ref().unwrap().is_fallback);
}

#[test]
fn a_retry_that_would_come_after_the_deadline_gives_way_to_the_fallback() {
    let world = World::new();
    let id = world.submit(Request { deadline: seconds(3), ..fanout(vec![with_fallback("alpha", "beta")], None) });
    world.work("alpha", failure());
    world.pass(1.3);
    assert_eq!(world.claim("beta", 1), []);
    world.work("alpha", failure());
    world.work("beta", output("in time"));
    assert_eq!(world.fate(id), "completed");
}

#[test]
fn a_mistyped_fallback_refuses_the_whole_fan_out() {
    let world = World::new();
    let request = fanout(vec![branch("alpha"), with_fallback("beta", "nobody")], None);
    assert_eq!(code(world.try_submit("asker", plain(request))), Code::UnknownAgent);
    assert_eq!(world.claim("alpha", 1), []);
}

#[test]
fn branches_questions_show_on_the_fan_out_one_after_another() {
    let world = World::new();
    let id = world.submit(fanout(vec![branch("alpha"), branch("beta")], None));
    world.work("beta", Report::Question(text("b?")));
    world.work("alpha", Report::Question(text("a?")));
    assert_eq!(code(world.reply("asker", id, "fenced", Some(1))), Code::Invalid);
    for (agent, question) in [("beta", "b?"), ("alpha", "a?")] {
        assert_eq!((world.fate(id).as_str(), world.view(id).question), ("input_required", Some(text(question))));
        world.reply("asker", id, agent, None).unwrap();
        assert_eq!(world.view(world.work(agent, output("done"))).history[0].reply, text(agent));
    }
    assert_eq!(world.fate(id), "completed");
}

#[test]
fn cancelling_keeps_finished_results_and_a_branchs_worker_sees_only_its_branch() {
    let world = World::new();
    let id = world.submit(fanout(vec![branch("alpha"), with_fallback("beta", "alpha")], None));
    let first = world.work("alpha", output("kept"));
    assert_eq!(code(world.view_as("alpha", id)), Code::NotFound);
    assert_eq!(code(world.view_as("beta", first)), Code::NotFound);

    world.cancel("asker", id).unwrap();
    assert_eq!(
        summary(&world, id),
        expected("canceled canceled", Status::Partial, &["completed", "canceled canceled"])
    );
    assert_eq!(world.view(id).branches[0].output, Some(text("kept")));
}
