//! Schedules and `not_before`, on virtual time. The world's clock starts at 08:00 UTC on 15 January 2027.

use errandry_core::event::EventFilter;
use errandry_core::schedule::{self, Update};
use errandry_core::task::Request;
use errandry_core::{Code, Span};
use errandry_simulation::world::*;

const DAY: f64 = 86_400.0;

fn every_minute(world: &World) {
    world.put_schedule("s", Update { every: seconds(60), work: work(to("alpha")), ..Update::default() }).unwrap();
}

fn nightly(world: &World, pattern: &str) {
    let (cron, zone) = (Some(pattern.into()), Some("Europe/Helsinki".into()));
    world.put_schedule("s", Update { cron, zone, work: work(to("alpha")), ..Update::default() }).unwrap();
}

fn after(world: &World, seconds: f64) {
    world.jump(seconds);
    world.run_timers();
}

/// Each as its planned times, and the reason if it was skipped.
fn record(world: &World) -> Vec<String> {
    let line = |run: schedule::Run| {
        let reason = run.error.filter(|_| run.task.is_none()).map(|reason| reason.code);
        [Some(run.planned_at.in_utc()), run.through.map(|time| time.in_utc()), reason]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ")
    };
    world.schedule("s").runs.into_iter().map(line).collect()
}

#[test]
fn a_time_is_skipped_while_the_last_run_is_unfinished() {
    let world = World::new();
    every_minute(&world);
    (0..3).for_each(|_| after(&world, 60.0));
    let run = world.work("alpha", output("done"));
    assert_eq!((world.view(run).request.labels, world.claim("alpha", 9)), (vec!["schedule:s".to_owned()], vec![]));
    after(&world, 60.0);
    let skipped = "2027-01-15T08:02:00Z 2027-01-15T08:03:00Z overlap";
    assert_eq!(record(&world), ["2027-01-15T08:01:00Z", skipped, "2027-01-15T08:04:00Z"]);
    let skips = world.events(EventFilter { kind: Some("hub.schedule_skipped".into()), ..EventFilter::default() });
    assert_eq!(skips.unwrap().len(), 2);
}

#[test]
fn after_an_outage_only_the_latest_time_runs_even_if_the_schedule_is_set_again() {
    let mut world = World::new();
    nightly(&world, "0 2 * * *");
    world.jump(4.0 * DAY);
    world.restart();
    nightly(&world, "0 2 * * *");
    world.run_timers();
    assert_eq!(record(&world), ["2027-01-16T00:00:00Z 2027-01-18T00:00:00Z missed", "2027-01-19T00:00:00Z"]);
    assert_eq!(world.claim("alpha", 9).len(), 1);
}

#[test]
fn a_fixed_time_runs_once_on_both_nights_of_a_clock_change() {
    for (days, expected) in [(71.0, "2027-03-28T01:00:00Z"), (288.0, "2027-10-31T00:30:00Z")] {
        let world = World::new();
        world.jump(days * DAY);
        nightly(&world, "30 3 * * *");
        for _ in 0..24 * 6 {
            after(&world, 600.0);
            world.claim("alpha", 1).into_iter().for_each(|id| drop(world.report("alpha", id, 1, output("done"))));
        }
        assert_eq!(record(&world), [expected]);
    }
}

#[test]
fn a_time_that_the_clock_comes_to_twice_runs_once() {
    let world = World::new();
    every_minute(&world);
    after(&world, 60.0);
    world.work("alpha", output("done"));
    world.jump(-30.0);
    world.write(|step| schedule::follow_clock(step, None)).unwrap();
    after(&world, 30.0);
    assert_eq!(record(&world), ["2027-01-15T08:01:00Z", "2027-01-15T08:01:00Z repeated"]);
}

#[test]
fn five_failures_in_a_row_pause_it_with_an_alert() {
    let world = World::new();
    every_minute(&world);
    for succeeds in [false, false, true, false, false, false, false] {
        after(&world, 60.0);
        world.work("alpha", if succeeds { output("done") } else { final_failure() });
    }
    assert!(!world.schedule("s").paused);
    // A run that cannot start has failed too.
    world.remove("alpha").unwrap();
    after(&world, 60.0);
    assert_eq!((world.schedule("s").next_at, world.schedule("s").paused), (None, true));
    let alerts = world.events(EventFilter { kind: Some("alert".into()), ..EventFilter::default() }).unwrap();
    assert!(matches!(&alerts[..], [(_, alert)] if alert.data.text().contains("there is no agent named alpha")));

    world.jump(600.0);
    let resumed = world.put_schedule("s", Update { paused: Some(false), ..Update::default() }).unwrap();
    assert_eq!((resumed.failures, resumed.next_at), (0, Some(world.now() + Span::seconds(60))));
}

#[test]
fn only_the_operator_sets_one_and_only_a_sound_one() {
    let world = World::new();
    let update = |cron: &str, zone: &str, agent| Update {
        cron: Some(cron.into()),
        zone: Some(zone.into()),
        work: work(to(agent)),
        ..Update::default()
    };
    let sound = update("@daily", "UTC", "alpha");
    assert_eq!(
        code(world.write(move |step| schedule::put(step, &caller("asker"), &name("s"), &sound))),
        Code::Forbidden
    );
    assert_eq!(code(world.put_schedule("s", update("@daily", "UTC", "nobody"))), Code::UnknownAgent);
    for (cron, zone) in
        [("61 * * * *", "UTC"), ("0 0 30 2 *", "UTC"), ("@daily", "Mars/Olympus"), ("@daily", "../../etc/passwd")]
    {
        assert_eq!(code(world.put_schedule("s", update(cron, zone, "alpha"))), Code::Invalid, "{cron} {zone}");
    }
}

#[test]
fn a_task_for_later_takes_its_place_in_line_and_its_deadline_from_then() {
    let world = World::new();
    let start = world.now() + Span::seconds(10);
    let thread = || Some("t".to_owned());
    let later =
        world.submit(Request { not_before: Some(start), deadline: seconds(5), thread: thread(), ..to("alpha") });
    // It does not hold up its conversation meanwhile.
    let turn = world.submit(Request { thread: thread(), ..to("alpha") });
    assert_eq!(world.claim_turns("alpha"), [turn]);
    world.report("alpha", turn, 1, output("done")).unwrap();
    let [before, by_capability] = [to("alpha"), can(&["review"])].map(|request| world.submit(request));
    world.pass(11.0);
    let behind = world.submit(to("alpha"));
    assert_eq!(world.claim("alpha", 9), [before, by_capability, later, behind]);
    assert_eq!(world.task(later).deadline_at, Some(start + Span::seconds(5)));
}

#[test]
fn a_time_is_skipped_while_the_retry_of_a_run_is_unfinished() {
    let world = World::new();
    every_minute(&world);
    after(&world, 60.0);
    world.retry("operator", world.work("alpha", final_failure())).unwrap();
    after(&world, 60.0);
    world.work("alpha", output("done"));
    after(&world, 60.0);
    assert_eq!(record(&world), ["2027-01-15T08:01:00Z", "2027-01-15T08:02:00Z overlap", "2027-01-15T08:03:00Z"]);
}
