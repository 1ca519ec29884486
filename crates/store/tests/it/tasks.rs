//! A task from its submission to its outcome.

use errandry_core::agent::{Tool, Update};
use errandry_core::task::{
    self, Artifact, Chunk, Priority, ProgressReport, Report, Request, Routing, Target, TaskError, Verdict,
};
use errandry_core::{Code, Policy, Span, TaskId};
use errandry_simulation::world::*;

#[test]
fn capabilities_must_all_match_and_a_team_narrows_them() {
    let world = World::new();
    world.set("beta", Update { capabilities: Some(parsed(&["Review", "lint"])), ..Update::default() });
    world.set("alpha", Update { team: Some(Some("red".parse().unwrap())), ..Update::default() });
    let both = world.submit(can(&["review", "LINT"]));
    let red = world.submit(Request::new(Routing::One(Target::Can {
        all: parsed(&["review"]),
        team: Some("Red".parse().unwrap()),
    })));

    assert_eq!(world.claim("asker", 9), []);
    assert_eq!(world.claim("alpha", 9), [red]);
    assert_eq!(world.claim("beta", 9), [both]);
}

#[test]
fn an_unknown_target_is_refused_with_the_nearest_unless_it_may_be_unmatched() {
    let world = World::new();
    let tools = vec![Tool { name: "summarise".into(), description: None, input_schema: None, idempotent: false }];
    world.set("beta", Update { tools: Some(tools), ..Update::default() });
    let misspelt_tool = Request { tool: Some("sumarise".into()), ..to("beta") };
    for (request, code, nearest) in [
        (to("alhpa"), Code::UnknownAgent, "`alpha`"),
        (can(&["reveiw"]), Code::UnknownAgent, "`review`"),
        (misspelt_tool, Code::UnknownTool, "`summarise`"),
    ] {
        let refusal = refusal(world.try_submit("asker", plain(request)));
        assert_eq!(refusal.code, code);
        assert!(refusal.suggestion.unwrap().contains(nearest));
    }

    let early = world.submit(Request { allow_unmatched: true, ..to("gamma") });
    world.set("Gamma", Update::default());
    assert_eq!(world.claim("gamma", 1), [early]);
}

#[test]
fn urgent_tasks_go_first_and_every_tenth_claim_takes_the_oldest() {
    let world = World::new();
    let with = |priority, request| world.submit(Request { priority: Some(priority), ..request });
    let low = [with(Priority::Low, can(&["review"])), with(Priority::Low, to("alpha"))];
    let high: Vec<_> = (0..20).map(|_| with(Priority::High, to("alpha"))).collect();
    let critical = with(Priority::Critical, can(&["review"]));

    let mut order: Vec<_> = (0..5).flat_map(|_| world.claim("alpha", 1)).collect();
    order.extend(world.claim("alpha", 100));
    assert_eq!(order, [&[critical], &high[..8], &low[..1], &high[8..17], &low[1..], &high[17..]].concat());
}

#[test]
fn failures_retry_after_one_two_and_four_seconds_and_then_make_a_dead_letter() {
    let world = World::new();
    let id = world.submit(to("alpha"));
    for wait in [1.0, 2.0, 4.0] {
        world.work("alpha", failure());
        world.pass(wait - 0.01);
        assert_eq!(world.claim("alpha", 1), []);
        world.pass(wait * 0.2 + 0.02);
    }
    world.work("alpha", failure());

    let view = world.view(id);
    assert_eq!((fate(&view.task).as_str(), view.task.dead), ("failed broke", true));
    assert_eq!(view.earlier_attempts.iter().map(|attempt| attempt.number).collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn a_final_failure_is_not_retried_and_a_worker_may_name_the_wait() {
    let world = World::new();
    let hopeless = world.submit(to("alpha"));
    world.work("alpha", final_failure());
    assert_eq!((world.fate(hopeless).as_str(), world.task(hopeless).dead), ("failed broke", false));

    let later = world.submit(to("alpha"));
    world.work("alpha", Report::Error(TaskError { retry_after: seconds(10), ..error() }));
    assert_eq!(world.task(later).not_before, Some(world.now() + Span::seconds(10)));
}

#[test]
fn an_oversized_output_fails_once() {
    let world = World::new();
    let id = world.submit(to("alpha"));
    world.claim("alpha", 1);
    let verdict = world.report("alpha", id, 1, Report::Oversized("too big".into())).unwrap();
    assert!(matches!(verdict, Verdict::Unusable(refusal) if refusal.code == Code::OutputTooLarge));
    assert_eq!(world.fate(id), "failed output_too_large");
}

#[test]
fn a_deadline_ends_a_task_in_every_state_and_says_what_it_was_doing() {
    let world = World::new();
    let submit = |agent| world.submit(Request { deadline: seconds(5), ..to(agent) });
    let (asking, working, queued) = (submit("alpha"), submit("alpha"), submit("beta"));
    world.work("alpha", Report::Question(text("which?")));
    world.claim("alpha", 1);
    world.pass(4.99);
    assert_eq!(world.fate(working), "working");
    world.pass(0.02);

    for (id, moment) in
        [(asking, "waited for a reply"), (working, "alpha was working"), (queued, "before beta claimed")]
    {
        assert_eq!(world.fate(id), "failed deadline_exceeded");
        assert!(world.task(id).error.unwrap().message.contains(moment));
    }
    assert_eq!(world.revocations("alpha").len(), 1);
}

#[test]
fn a_deadline_holds_through_an_outage_even_before_the_timers_run() {
    let world = World::new();
    let (held, queued) = [(); 2].map(|()| world.submit(Request { deadline: seconds(5), ..to("alpha") })).into();
    let patient = world.submit(to("alpha"));
    world.claim("alpha", 1);
    world.jump(60.0);

    assert_eq!(code(world.report("alpha", held, 1, output("late"))), Code::StaleAttempt);
    assert_eq!(world.claim("alpha", 1), [patient]);
    assert_eq!(world.fate(queued), "failed deadline_exceeded");
}

#[test]
fn a_reply_goes_to_the_agent_that_asked_with_the_history_and_uses_no_retry() {
    let world = World::new();
    let id = world.submit(Request { max_retries: Some(0), ..can(&["review"]) });
    world.work("alpha", Report::Question(text("which?")));
    assert_eq!(world.view(id).question, Some(text("which?")));
    assert_eq!(code(world.reply("alpha", id, "mine", None)), Code::Forbidden);

    world.reply("asker", id, "this", Some(1)).unwrap();
    assert_eq!(world.claim("beta", 1), []);
    world.work("alpha", Report::Question(text("sure?")));
    // The first reply, sent again, must not answer the second question.
    world.reply("asker", id, "this", Some(1)).unwrap();
    assert_eq!(world.fate(id), "input_required");
    world.reply("asker", id, "yes", None).unwrap();
    world.work("alpha", output("done"));

    let view = world.view(id);
    let history: Vec<_> =
        view.history.iter().map(|exchange| (exchange.question.text(), exchange.reply.text())).collect();
    assert_eq!(history, [("\"which?\"", "\"this\""), ("\"sure?\"", "\"yes\"")]);
    assert_eq!((view.output, view.question), (Some(text("done")), None));
    assert_eq!(code(world.reply("asker", id, "more", None)), Code::WrongState);
}

fn add_chunk(world: &World, id: TaskId, (artifact, part): (&str, &str), append: bool, key: Option<&str>) {
    let artifact = Artifact { id: artifact.into(), name: None, parts: vec![text(part)], last_chunk: false };
    let chunk = Chunk { artifact, append, files: Vec::new() };
    let report = ProgressReport { artifact: Some(chunk), key: key.map(Into::into), ..ProgressReport::default() };
    let attempt = world.task(id).attempt_number();
    world.write(move |step| task::progress(step, &caller("alpha"), id, attempt, &report)).unwrap();
}

#[test]
fn artifacts_grow_by_chunks_outlive_a_question_and_are_replaced_by_a_retry() {
    let world = World::new();
    let id = world.submit(to("alpha"));
    let artifacts =
        || world.view(id).artifacts.into_iter().map(|artifact| (artifact.id, artifact.parts)).collect::<Vec<_>>();
    world.claim("alpha", 1);
    add_chunk(&world, id, ("plan", "draft"), false, None);
    add_chunk(&world, id, ("plan", "a"), false, None);
    add_chunk(&world, id, ("plan", "b"), true, Some("once"));
    add_chunk(&world, id, ("plan", "b"), true, Some("once"));
    world.report("alpha", id, 1, Report::Question(text("go on?"))).unwrap();
    world.reply("asker", id, "yes", None).unwrap();
    world.claim("alpha", 1);
    add_chunk(&world, id, ("result", "half"), false, None);
    let plan = ("plan".to_owned(), vec![text("a"), text("b")]);
    assert_eq!(artifacts(), [plan.clone(), ("result".into(), vec![text("half")])]);

    world.report("alpha", id, 2, failure()).unwrap();
    world.pass(1.3);
    world.claim("alpha", 1);
    assert_eq!(artifacts(), [plan]);
}

#[test]
fn cancelling_is_the_callers_and_tells_the_worker() {
    let world = World::new();
    let id = world.submit(to("alpha"));
    world.claim("alpha", 1);
    assert_eq!(code(world.cancel("alpha", id)), Code::Forbidden);
    assert_eq!(code(world.cancel("beta", id)), Code::NotFound);

    assert_eq!(world.cancel("asker", id).unwrap(), world.cancel("asker", id).unwrap());
    assert_eq!(world.fate(id), "canceled canceled");
    assert_eq!(world.revocations("alpha"), [task::Revocation { task: id, attempt: 1 }]);
    assert_eq!(world.revocations("alpha"), []);
    assert_eq!(code(world.report("alpha", id, 1, output("late"))), Code::StaleAttempt);
}

#[test]
fn a_full_queue_refuses_new_work_and_spares_other_routes_and_retries() {
    let world = World::with(Policy { queue_length: 2, ..Policy::default() }, 1);
    let first = world.submit(to("alpha"));
    world.claim("alpha", 1);
    world.submit(to("alpha"));
    world.submit(Request { priority: Some(Priority::High), ..to("alpha") });

    let full = refusal(world.try_submit("asker", plain(to("ALPHA"))));
    assert_eq!((full.code, full.retry_after), (Code::QueueFull, seconds(1)));
    world.submit(to("beta"));
    world.report("alpha", first, 1, failure()).unwrap();
    assert_eq!(world.fate(first), "queued");
    world.claim("alpha", 2);
    world.submit(to("alpha"));
}

#[test]
fn a_task_remembers_its_latest_hundred_attempts() {
    let world = World::new();
    let id = world.submit(to("alpha"));
    for _ in 0..105 {
        world.work("alpha", deferral(Some(Span::ZERO)));
    }
    let view = world.view(id);
    assert_eq!(
        (view.earlier_attempts.len(), view.earlier_attempts[0].number, view.task.attempt_number()),
        (99, 6, 105)
    );
}
