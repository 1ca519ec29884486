//! What retention removes, and what it leaves.

use errandry_core::event::EventFilter;
use errandry_core::task::{Request, Submission};
use errandry_core::{Code, file, retention};
use errandry_simulation::world::*;

const DAY: f64 = 86_400.0;

fn prune(world: &World) {
    while world.write(retention::prune).unwrap() {}
}

#[test]
fn a_finished_tree_goes_whole_after_thirty_days_and_leaves_no_row_behind() {
    let world = World::new();
    let files = vec![world.upload("asker", "a.txt", "contents")];
    let request = Request { labels: vec!["l".into()], files, ..to("alpha") };
    let root = world.try_submit("asker", Submission { key: Some("k".into()), ..plain(request) }).unwrap().0.id;
    world.claim("alpha", 1);
    let below = world.try_submit("alpha", child(root, 1, fanout(vec![branch("beta")], None))).unwrap().0.id;
    world.work("beta", output("early"));

    world.jump(40.0 * DAY);
    prune(&world);
    assert_eq!((world.view(below).branches[0].output.clone(), world.view(root).files.len()), (Some(text("early")), 1));
    world.cancel("asker", root).unwrap();
    world.jump(29.0 * DAY);
    prune(&world);
    assert_eq!(world.fate(below), "completed");

    world.jump(2.0 * DAY);
    prune(&world);
    let kept = ["agent_capabilities", "agent_profiles", "agents", "events", "hub", "totals"];
    assert_eq!(
        world.tables_in_use().into_iter().filter(|table| !kept.contains(&table.as_str())).collect::<Vec<_>>(),
        [""; 0]
    );
    assert_eq!(world.events(EventFilter::default()).unwrap(), []);
}

#[test]
fn a_cursor_from_before_the_kept_events_is_refused_and_positions_are_never_reused() {
    let world = World::new();
    let after = |position| world.events(EventFilter { after: Some(position), ..EventFilter::default() });
    let (last, _) = world.events(EventFilter::default()).unwrap().pop().unwrap();
    world.jump(31.0 * DAY);
    prune(&world);
    world.submit(to("alpha"));

    assert_eq!(code(after(last - 1)), Code::CursorExpired);
    assert_eq!(after(last).unwrap().iter().map(|(position, _)| *position).collect::<Vec<_>>(), [last + 1]);
    assert_eq!(code(after(last + 2)), Code::CursorExpired);
}

#[test]
fn an_upload_that_broke_off_cannot_be_named_and_goes_after_an_hour() {
    let world = World::new();
    let id = world.write(|step| file::begin(step, &caller("asker"), "big", "text/plain")).unwrap();
    for _ in 0..40 {
        world.write(move |step| file::append(step, id, b"chunk", None)).unwrap();
    }
    assert_eq!(code(world.try_submit("asker", plain(Request { files: vec![id], ..to("alpha") }))), Code::NotFound);
    world.jump(3601.0);
    prune(&world);
    assert!(!world.tables_in_use().iter().any(|table| table.starts_with("file")));
}
