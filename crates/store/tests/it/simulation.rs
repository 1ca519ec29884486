//! A seeded simulation: random commands, time jumps and restarts, with every invariant checked after each step.
//!
//! `ERRANDRY_SEEDS=100..200` runs other seeds than the usual ones.

use std::collections::BTreeSet;
use std::ops::Range;

use errandry_simulation::run;
use errandry_simulation::world::database;

const STEPS: usize = 400;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("ERRANDRY_SEEDS") else { return 0..12 };
    let (first, end) = range.split_once("..").expect("ERRANDRY_SEEDS reads like 100..200");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn invariants_hold_under_random_commands_time_jumps_and_restarts() {
    let reached: BTreeSet<String> =
        seeds().flat_map(|seed| run(database().as_deref(), seed, STEPS).1.reached).collect();
    if seeds().count() < 10 {
        return;
    }
    // A simulation that never gets to the hard cases proves nothing about them.
    let hard_cases = "task.resumed task.deferred task.replied agent.removed worker_lost attempt_timed_out deadline_exceeded \
        parent_ended agent_removed quorum_reached quorum_missed output_too_large fallback dead successor pruned message.sent \
        lease.preempted lease.expired lease.released waits_for_turn reserved step_failed task.step_skipped declined kept \
        budget_exceeded hub.schedule_skipped";
    let missed: Vec<_> = hard_cases.split_whitespace().filter(|case| !reached.contains(*case)).collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
fn a_seed_repeats_its_run_exactly() {
    assert_eq!(run(None, 99, 120).1.tasks, run(None, 99, 120).1.tasks);
}
