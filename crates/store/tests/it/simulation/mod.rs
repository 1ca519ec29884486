//! A seeded simulation: random commands, time jumps and restarts, with every invariant checked after each step.
//!
//! `ERRANDRY_SEEDS=100..200` runs other seeds than the usual ones.

mod commands;
mod invariants;

use std::collections::BTreeSet;
use std::ops::Range;

use errandry_core::{Policy, Span};

use self::commands::Driver;
use self::invariants::Checker;
use crate::world::World;

const STEPS: usize = 400;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("ERRANDRY_SEEDS") else { return 0..12 };
    let (first, end) = range.split_once("..").expect("ERRANDRY_SEEDS reads like 100..200");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Says where a failing run was, so that it can be repeated.
struct Position(u64, usize);

impl Drop for Position {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the simulation failed at step {} of ERRANDRY_SEEDS={}..{}", self.1, self.0, self.0 + 1);
        }
    }
}

fn run(seed: u64, steps: usize) -> Checker {
    let policy =
        Policy { claim: Span::seconds(2), retention: Span::seconds(40), queue_length: 12, ..Policy::default() };
    let mut driver = Driver::new(World::with(policy, seed), seed);
    let (mut checker, mut position) = (Checker::default(), Position(seed, 0));
    for step in 0..steps {
        position.1 = step;
        let told = driver.step(&checker);
        checker.check(&driver.world, told);
    }
    // Whatever has happened, willing workers bring every task to an outcome.
    for _ in 0..200 {
        if checker.open_tasks().next().is_none() {
            return checker;
        }
        let told = driver.drain(&checker);
        checker.check(&driver.world, told);
    }
    panic!("these tasks never ended: {:#?}", checker.open_tasks().collect::<Vec<_>>());
}

#[test]
fn invariants_hold_under_random_commands_time_jumps_and_restarts() {
    let reached: BTreeSet<String> = seeds().flat_map(|seed| run(seed, STEPS).reached).collect();
    if seeds().count() < 10 {
        return;
    }
    // A simulation that never gets to the hard cases proves nothing about them.
    let hard_cases = "task.resumed task.deferred task.replied agent.removed worker_lost attempt_timed_out deadline_exceeded \
        parent_ended agent_removed quorum_reached quorum_missed output_too_large fallback dead successor pruned";
    let missed: Vec<_> = hard_cases.split_whitespace().filter(|case| !reached.contains(*case)).collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
fn a_seed_repeats_its_run_exactly() {
    assert_eq!(run(99, 120).tasks, run(99, 120).tasks);
}
