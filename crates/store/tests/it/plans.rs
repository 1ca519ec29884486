//! Plans: the order of steps, their conditions and inputs, approvals, and retries.

use errandry_core::fanout::Status;
use errandry_core::plan::When;
use errandry_core::task::{Branch, Fallback, Report, Request, Target};
use errandry_core::{Code, Json, TaskId, retention};
use errandry_simulation::world::*;

/// The plan's fate, and that of each step that has a task.
fn summary(world: &World, id: TaskId) -> (String, Vec<String>) {
    let view = world.view(id);
    let step = |task: &errandry_core::task::Task| format!("{} {}", task.branch.as_ref().unwrap().name, fate(task));
    (fate(&view.task), view.branches.iter().map(|branch| step(&branch.task)).collect())
}

fn with_input(input: &str, step: Branch) -> Branch {
    Branch { input: Some(Json::trusted(input)), ..step }
}

fn input_of(world: &World, id: TaskId) -> String {
    world.view(id).input.text().into()
}

#[test]
fn a_step_is_released_by_the_end_of_its_last_predecessor_with_their_outputs() {
    let world = World::new();
    let last =
        with_input(r#"["{{steps.a.output}}", "<{{input}} {{steps.join.output}}>"]"#, step("last", "beta", &["join"]));
    let id = world.submit(plan(vec![
        last,
        step("a", "alpha", &[]),
        step("b", "beta", &["a"]),
        step("c", "alpha", &["a"]),
        step("join", "alpha", &["b", "c"]),
    ]));
    assert_eq!(world.claim("beta", 9), []);
    let number =
        Report::Output { output: Json::trusted("100000000000000000000001"), as_message: false, markdown: false };
    assert_eq!(input_of(&world, world.work("alpha", number)), r#""input""#);
    assert_eq!(input_of(&world, world.work("alpha", output("C"))), "100000000000000000000001");
    assert_eq!(world.claim("alpha", 9), []);
    world.work("beta", output("B"));
    assert_eq!(input_of(&world, world.work("alpha", output("{{input}}"))), r#"{"b":"B","c":"C"}"#);
    assert_eq!(input_of(&world, world.work("beta", output("Z"))), r#"[100000000000000000000001, "<input {{input}}>"]"#);
    assert_eq!(world.fate(id), "completed");
}

#[test]
fn a_failure_skips_what_needs_it_and_fails_the_plan_unless_a_step_deals_with_it() {
    let run = |more: Vec<Branch>| {
        let world = World::new();
        let first = vec![step("a", "alpha", &[]), step("b", "beta", &["a"]), step("apart", "asker", &[])];
        let id = world.submit(plan([first, more].concat()));
        world.work("alpha", final_failure());
        world.work("asker", output("kept"));
        let inputs: Vec<_> = world
            .claim("beta", 9)
            .into_iter()
            .map(|step| {
                world.report("beta", step, 1, output("done")).unwrap();
                input_of(&world, step)
            })
            .collect();
        (world.fate(id), world.task(id).tally.unwrap().status(), inputs)
    };
    assert_eq!(run(vec![]), ("failed step_failed".into(), Status::Failed, vec![]));
    // b is skipped, and that is no failure.
    assert_eq!(run(vec![step_when(When::Failed, "c", "beta", &["b"])]).0, "failed step_failed");
    let mend = with_input(r#""why: {{steps.a.error}}""#, step_when(When::Failed, "c", "beta", &["a"]));
    assert_eq!(run(vec![mend]), ("completed".into(), Status::Partial, vec![r#""why: broke: it broke""#.into()]));
    assert_eq!(
        run(vec![step_when(When::Ended, "c", "beta", &["b"])]),
        ("completed".into(), Status::Partial, vec!["null".into()])
    );
}

#[test]
fn a_long_chain_is_skipped_in_one_command() {
    let world = World::new();
    let names: Vec<_> = (0..1000).map(|index| index.to_string()).collect();
    let later = names.windows(2).map(|pair| step(&pair[1], "alpha", &[&pair[0]]));
    let id = world.submit(plan([step("0", "alpha", &[])].into_iter().chain(later).collect()));
    world.work("alpha", final_failure());
    assert_eq!(summary(&world, id), ("failed step_failed".into(), vec!["0 failed broke".into()]));
}

#[test]
fn mistakes_are_refused_with_their_place() {
    let world = World::new();
    let refused = |steps| refusal(world.try_submit("asker", plain(plan(steps)))).detail;
    let cycle = vec![step("x", "alpha", &["a"]), step("a", "alpha", &["b"]), step("b", "alpha", &["a"])];
    assert_eq!(refused(cycle), "steps[1].after: these steps are a cycle: a after b after a");
    assert_eq!(refused(vec![step("a", "alpha", &["z"])]), r#"steps[0].after: there is no step named "z""#);
    assert_eq!(
        refused(vec![step("a", "alpha", &[]), step("b", "nobody", &["a"])]),
        "steps[1]: there is no agent named nobody"
    );
    let beside = with_input(r#""{{steps.a.output}}""#, step("b", "beta", &[]));
    assert!(refused(vec![step("a", "alpha", &[]), beside]).starts_with(r#"steps[1].input: it uses the step "a""#));
    assert_eq!(world.claim("alpha", 9), []);
}

#[test]
fn only_the_operators_yes_approves() {
    let world = World::new();
    let submit = || world.submit(plan(vec![approval("ask", &[]), step("do", "alpha", &["ask"])]));
    let id = submit();
    assert_eq!(
        (world.fate(id), code(world.reply("asker", id, "yes", None))),
        ("input_required".into(), Code::Forbidden)
    );
    world.reply("operator", id, "yes, but not today", None).unwrap();
    assert_eq!(summary(&world, id), ("failed step_failed".into(), vec!["ask failed declined".into()]));

    let id = submit();
    world.reply("operator", id, " Yes\n", None).unwrap();
    world.work("alpha", output("done"));
    assert_eq!(world.fate(id), "completed");
}

#[test]
fn a_step_whose_agent_has_gone_goes_to_its_fallback_with_the_same_input() {
    let world = World::new();
    let second = Branch { fallbacks: vec![Fallback::new(Target::To(name("alpha")))], ..step("b", "beta", &["a"]) };
    let id = world.submit(plan(vec![step("a", "alpha", &[]), second]));
    world.remove("beta").unwrap();
    world.work("alpha", output("A"));
    assert_eq!(input_of(&world, world.work("alpha", output("B"))), r#""A""#);
    assert_eq!(world.fate(id), "completed");
}

#[test]
fn a_step_that_its_fallback_takes_over_is_no_dead_letter() {
    let world = World::new();
    let only = Branch { fallbacks: vec![Fallback::new(Target::To(name("beta")))], ..step("a", "alpha", &[]) };
    world.submit(Request { max_retries: Some(0), ..plan(vec![only]) });
    assert_eq!(["alpha", "beta"].map(|agent| world.task(world.work(agent, failure())).dead), [false, true]);
}

#[test]
fn an_input_that_grows_too_large_fails_its_step() {
    let world = World::new();
    let twice = with_input(r#""{{steps.a.output}}{{steps.a.output}}""#, step("b", "beta", &["a"]));
    let id = world.submit(plan(vec![step("a", "alpha", &[]), twice]));
    world.work("alpha", output(&"x".repeat(6 << 20)));
    assert_eq!(summary(&world, id).1, ["a completed", "b failed limit_exceeded"]);
}

#[test]
fn the_deadline_keeps_what_has_finished_and_starts_nothing() {
    let world = World::new();
    let steps = vec![step("a", "alpha", &[]), step("b", "beta", &["a"]), step_when(When::Ended, "c", "alpha", &["b"])];
    let id = world.submit(Request { deadline: seconds(5), ..plan(steps) });
    world.work("alpha", output("A"));
    world.pass(5.0);
    let steps = ["a completed", "b failed deadline_exceeded"].map(String::from).into();
    assert_eq!(summary(&world, id), ("failed deadline_exceeded".into(), steps));
    assert_eq!(world.view(id).branches[0].output, Some(text("A")));
}

#[test]
fn a_retry_runs_only_what_has_not_succeeded_even_after_the_first_plan_is_gone() {
    let world = World::new();
    let last = with_input(r#""{{steps.a.output}}{{steps.b.output}}""#, step("c", "alpha", &["b"]));
    let first = world.submit(plan(vec![step("a", "alpha", &[]), step("b", "beta", &["a"]), last]));
    world.work("alpha", output("A"));
    world.work("beta", final_failure());
    let second = world.retry("asker", first).unwrap().0.id;
    world.jump(31.0 * 86_400.0);
    while world.write(retention::prune).unwrap() {}
    assert_eq!((code(world.view_as("asker", first)), world.claim("alpha", 9)), (Code::NotFound, vec![]));

    assert_eq!(input_of(&world, world.work("beta", output("B"))), r#""A""#);
    assert_eq!(input_of(&world, world.work("alpha", output("C"))), r#""AB""#);
    let outputs: Vec<_> = world.view(second).branches.into_iter().map(|step| step.output.unwrap()).collect();
    assert_eq!((world.fate(second), outputs), ("completed".into(), ["A", "B", "C"].map(text).into()));
}

#[test]
fn a_retry_keeps_nothing_that_was_done_about_a_failure_that_is_gone() {
    let world = World::new();
    let id = world.submit(plan(vec![
        step("build", "alpha", &[]),
        Branch { when: When::Failed, ..step("undo", "beta", &["build"]) },
        Branch { when: When::Ended, ..step("report", "alpha", &["build"]) },
    ]));
    world.work("alpha", final_failure());
    world.work("beta", output("undone"));
    world.work("alpha", output("it failed"));
    let second = world.retry("asker", id).unwrap().0.id;
    world.work("alpha", output("built"));
    assert_eq!(input_of(&world, world.work("alpha", output("it works"))), r#""built""#);
    let steps = ["build completed", "report completed"].map(String::from).into();
    assert_eq!((summary(&world, second), world.claim("beta", 9)), (("completed".into(), steps), vec![]));
}

#[test]
fn a_retry_asks_again_for_an_approval_of_work_that_runs_again() {
    let world = World::new();
    let id = world.submit(plan(vec![step("a", "alpha", &[]), Branch { when: When::Ended, ..approval("ask", &["a"]) }]));
    world.work("alpha", final_failure());
    world.reply("operator", id, "yes", None).unwrap();
    let second = world.retry("asker", id).unwrap().0.id;
    world.work("alpha", output("A"));
    assert_eq!(world.fate(second), "input_required");
}

#[test]
fn retrying_a_step_retries_its_plan_and_leaves_no_dead_letter() {
    let world = World::new();
    let steps = vec![step("a", "alpha", &[]), step("beside", "beta", &[]), step("b", "beta", &["a"])];
    let id = world.submit(Request { max_retries: Some(0), ..plan(steps) });
    let failed = world.work("alpha", failure());
    assert_eq!((world.task(failed).dead, code(world.retry("asker", failed))), (true, Code::WrongState));
    let succeeded = world.work("beta", output("kept"));
    assert_eq!(code(world.retry("asker", succeeded)), Code::WrongState);

    let second = world.retry("asker", failed).unwrap().0;
    assert_eq!((second.retry_of, world.task(failed).dead), (Some(id), false));
    assert_eq!([failed, id].map(|id| world.retry("asker", id).unwrap().0.id), [second.id; 2]);
    world.work("alpha", output("A"));
    world.work("beta", output("B"));
    assert_eq!((world.fate(second.id), world.claim("alpha", 9)), ("completed".into(), vec![]));
}
