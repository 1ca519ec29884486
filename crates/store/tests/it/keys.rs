//! Keys, and the successors that take them over.

use errandry_core::task::{self, Request, Submission, TaskFilter};
use errandry_core::{Caller, Code, Json};
use errandry_simulation::world::*;

fn keyed(request: Request) -> Submission {
    Submission { key: Some("k".into()), ..plain(request) }
}

#[test]
fn a_repeated_key_returns_its_task_and_belongs_to_its_caller() {
    let world = World::new();
    let with_input = |input: &str, request| Submission { input: Json::trusted(input), ..keyed(request) };
    let (first, replayed) = world.try_submit("asker", with_input(r#"{"a":1,"b":2}"#, to("alpha"))).unwrap();
    assert!(!replayed);

    let same = with_input(r#"{"b": 2, "a": 1}"#, Request { deadline: seconds(9), ..to("ALPHA") });
    assert_eq!(world.try_submit("ASKER", same.clone()).unwrap(), (first.clone(), true));
    assert_ne!(world.try_submit("beta", same).unwrap().0.id, first.id);
}

#[test]
fn a_key_with_other_work_is_a_conflict_that_names_the_difference() {
    let world = World::new();
    let with_file = |contents| Request { files: vec![world.upload("asker", "a.txt", contents)], ..to("alpha") };
    world.try_submit("asker", keyed(with_file("one"))).unwrap();
    assert!(world.try_submit("asker", keyed(with_file("one"))).unwrap().1);

    for (submission, difference) in [
        (keyed(Request { routing: to("beta").routing, ..with_file("one") }), "target"),
        (keyed(Request { tool: Some("t".into()), ..with_file("one") }), "tool"),
        (Submission { input: text("other"), ..keyed(with_file("one")) }, "input"),
        (keyed(with_file("two")), "files"),
    ] {
        let refusal = refusal(world.try_submit("asker", submission));
        assert_eq!(refusal.code, Code::KeyConflict);
        assert!(refusal.detail.contains(difference), "{refusal}");
    }
}

#[test]
fn retry_makes_one_successor_which_takes_over_the_key_and_labels() {
    let world = World::new();
    let request = Request { labels: vec!["batch".into()], max_retries: Some(0), deadline: seconds(60), ..to("alpha") };
    let first = world.try_submit("asker", keyed(request.clone())).unwrap().0.id;
    assert_eq!(code(world.retry("asker", first)), Code::WrongState);
    world.work("alpha", failure());
    world.jump(100.0);

    let (successor, replayed) = world.retry("operator", first).unwrap();
    assert_eq!((successor.retry_of, replayed, &successor.from), (Some(first), false, &name("asker")));
    assert_eq!(successor.deadline_at, seconds(60).map(|span| world.now() + span));
    assert_eq!(world.retry("asker", first).unwrap(), (successor.clone(), true));
    assert_eq!(world.try_submit("asker", keyed(request)).unwrap(), (successor.clone(), true));
    assert_eq!((world.fate(first).as_str(), world.task(first).dead), ("failed broke", false));

    let filter = TaskFilter { label: Some("batch".into()), ..TaskFilter::default() };
    let (labelled, _) = world.read(|snapshot| task::list(snapshot, &Caller::operator(), filter, 9)).unwrap();
    assert_eq!(labelled.iter().map(|view| view.task.id).collect::<Vec<_>>(), [successor.id]);
    world.work("alpha", output("done"));
    assert_eq!(code(world.retry("asker", successor.id)), Code::WrongState);
}
