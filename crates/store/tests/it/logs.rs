//! A task's log is bounded, takes an attempt's last words, and goes with its task.

use errandry_core::policy::{LOG_END_BYTES, LOG_START_BYTES};
use errandry_core::task::{self, LogEntry, NewLogEntry, Notes, ProgressReport};
use errandry_core::{Caller, TaskId};
use errandry_simulation::world::*;

fn notes(line: &str) -> Notes {
    Notes {
        usage: Some(text(&line[..4])),
        log: vec![NewLogEntry { kind: "text".into(), text: line.into() }],
        ..Notes::default()
    }
}

fn read(world: &World, id: TaskId) -> Vec<LogEntry> {
    world
        .read(move |snapshot| Ok(Caller::operator().task(snapshot, id)?.read_log(snapshot, None, false, 10_000)?.0))
        .unwrap()
}

#[test]
fn a_long_log_keeps_its_start_and_its_end_and_makes_no_events() {
    let world = World::new();
    let id = world.submit(to("alpha"));
    world.claim("alpha", 1);
    let events = world.events(Default::default()).unwrap().len();
    for batch in [0, 0].into_iter().chain(1..60) {
        let line = format!("{batch:04}{}", "é\0".repeat(20_000));
        let report = ProgressReport { notes: notes(&line), key: Some(batch.to_string()), ..ProgressReport::default() };
        world.write(move |step| task::progress(step, &caller("alpha"), id, 1, &report)).unwrap();
    }
    let log = read(&world, id);
    let all: String = log.iter().map(|entry| entry.text.as_str()).collect();
    assert_eq!(["0000", "0001", "0010", "0059", "left out"].map(|part| all.matches(part).count()), [1, 1, 0, 1, 1]);
    assert!((all.len() as u64).abs_diff(LOG_START_BYTES + LOG_END_BYTES) < 80 << 10);
    assert_eq!(world.events(Default::default()).unwrap().len(), events);

    world.cancel("asker", id).unwrap();
    world.jump(40.0 * 86_400.0);
    while world.write(errandry_core::retention::prune).unwrap() {}
    assert!(!world.tables_in_use().contains(&"task_logs".into()));
}

#[test]
fn only_the_stopped_attempts_own_agent_may_add_to_it_and_only_for_a_minute() {
    let world = World::new();
    let id = world.submit(to("alpha"));
    world.claim("alpha", 1);
    world.cancel("asker", id).unwrap();
    for (agent, attempt, line) in
        [("alpha", 1, "kept"), ("beta", 1, "foreign"), ("alpha", 2, "unknown"), ("alpha", 1, "late")]
    {
        world.write(move |step| task::add_late_notes(step, &caller(agent), (id, attempt), &notes(line), None)).unwrap();
        world.pass(21.0);
    }
    assert_eq!(read(&world, id).into_iter().map(|entry| entry.text).collect::<Vec<_>>(), ["kept"]);
    assert_eq!(world.task(id).attempt.unwrap().usage, Some(text("kept")));
}
