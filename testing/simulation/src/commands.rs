//! The random commands. Many are wrong on purpose: stale attempts, strangers' tasks, reused keys.

use errandry_core::agent::{Rate, Update};
use errandry_core::budget::{Allowance, Limits};
use errandry_core::plan::When;
use errandry_core::task::{
    Branch, Claim, Fallback, Priority, Report, Request, Routing, State, Submission, Target, Task,
};
use errandry_core::{Error, Result, Span, TaskId, retention, schedule};
use fastrand::Rng;

use crate::invariants::{Checker, INTERVAL, RATE, Told};
use crate::world::*;

/// alpha has a limit on concurrency, beta a rate, and gamma has a budget and comes and goes. All but beta keep sessions.
const WORKERS: [&str; 3] = ["alpha", "beta", "gamma"];

pub struct Driver {
    pub world: World,
    random: Rng,
    /// Every claim that was ever handed out, the newest last.
    claims: Vec<(&'static str, TaskId, u32)>,
}

/// A refusal is an answer. A store's failure is a fault.
pub fn answered<T>(result: Result<T>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(Error::Refused(_)) => None,
        Err(Error::Store(error)) => panic!("{error}"),
    }
}

impl Driver {
    pub fn new(world: World, seed: u64) -> Self {
        world.set("alpha", Update { max_concurrent: Some(Some(2)), ..Update::default() });
        world.set("beta", Update { rate: Some(Some(Rate { tasks: RATE.0, per: RATE.1 })), ..Update::default() });
        let driver = Self { world, random: Rng::with_seed(seed), claims: Vec::new() };
        driver.add_gamma();
        let nightly =
            Request { deadline: seconds(6), ..plan(vec![step("a", "alpha", &[]), step("b", "beta", &["a"])]) };
        let update = schedule::Update { every: Some(INTERVAL), work: work(nightly), ..Default::default() };
        driver.world.put_schedule("tidy", update).unwrap();
        driver
    }

    pub fn step(&mut self, known: &Checker) -> Vec<Told> {
        let mut told = Vec::new();
        match self.random.u8(..100) {
            0..16 => told.extend(self.submit(None)),
            16..26 => told.extend(self.recent_claim().and_then(|parent| self.submit(Some(parent)))),
            26..48 => {
                let (worker, max) = (self.worker(), self.random.u32(0..4));
                told.extend(self.claim(worker, max));
            }
            48..66 => told.extend(self.recent_claim().and_then(|claim| self.report(claim))),
            66..69 => drop(self.recent_claim().map(|(by, id, attempt)| answered(self.world.renew(by, id, attempt)))),
            69..72 => {
                let claim = self.recent_claim();
                answered(claim.map(|(by, id, attempt)| self.world.spend(by, (id, attempt), 60, None)).transpose());
            }
            72..80 => told.extend(self.steer(known)),
            80..93 => {
                self.world.pass(self.random.f64() * 2.0 + 0.01);
                told.push(Told::TimersRan);
            }
            93..95 => self.world.jump(self.random.f64() * 30.0),
            95..97 => {
                self.world.jump(self.random.f64() * 5.0);
                self.world.restart();
            }
            97 => drop(self.world.write(retention::prune).unwrap()),
            98 => {
                let (worker, paused) = (self.worker(), self.random.u8(..3) == 0);
                self.world.set(worker, Update { paused: Some(paused), ..Update::default() });
                self.world
                    .put_schedule("tidy", schedule::Update { paused: Some(paused), ..Default::default() })
                    .unwrap();
            }
            _ => {
                if answered(self.world.remove("gamma")).is_none() {
                    self.add_gamma();
                }
            }
        }
        told
    }

    /// One round in which every worker is there and completes what it can, and every question is answered.
    pub fn drain(&mut self, known: &Checker) -> Vec<Told> {
        self.add_gamma();
        self.world.put_schedule("tidy", schedule::Update { paused: Some(true), ..Default::default() }).unwrap();
        let mut told = Vec::new();
        for task in known.open_tasks().filter(|task| task.state == State::InputRequired) {
            answered(self.world.reply("operator", task.id, "go on", None));
        }
        for worker in WORKERS {
            self.world.set(worker, Update { paused: Some(false), ..Update::default() });
            let first = self.claims.len();
            told.extend(self.claim(worker, 9));
            for (by, id, attempt) in self.claims.split_off(first) {
                answered(self.world.report(by, id, attempt, output("drained")));
            }
        }
        self.world.pass(1.0);
        told.push(Told::TimersRan);
        told
    }

    fn add_gamma(&self) {
        let budget =
            Some(Some(Allowance { limits: Limits { runs: Some(6), tokens: Some(150), cost: None }, per: Span(3000) }));
        self.world
            .set("gamma", Update { capabilities: Some(parsed(&["review", "lint"])), budget, ..Update::default() });
    }

    fn worker(&mut self) -> &'static str {
        WORKERS[self.random.usize(..3)]
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.random.u8(..times) == 0
    }

    fn maybe_span(&mut self, times: u8) -> Option<Span> {
        self.one_in(times).then(|| Span(self.random.i64(100..8000)))
    }

    fn recent_claim(&mut self) -> Option<(&'static str, TaskId, u32)> {
        let reach = if self.one_in(4) { 20 } else { 3 };
        self.claims.iter().rev().nth(self.random.usize(..reach)).copied()
    }

    fn target(&mut self) -> Target {
        match self.random.u8(..5) {
            0 => Target::Can { all: parsed(&["lint", "review"]), team: None },
            1 | 2 => Target::Can { all: parsed(&["review"]), team: None },
            _ => Target::To(name(self.worker())),
        }
    }

    fn step_of_plan(&mut self, index: u8) -> Branch {
        let after: Vec<_> = (0..index).filter(|_| self.one_in(2)).map(|earlier| earlier.to_string()).collect();
        let when = self.random.choice([When::Succeeded, When::Succeeded, When::Failed, When::Ended]);
        let input =
            after.first().filter(|_| self.one_in(2)).map(|name| text(&format!("from {{{{steps.{name}.output}}}}")));
        let step = match self.one_in(8) {
            true => approval(&index.to_string(), &[]),
            false => Branch {
                fallbacks: (0..self.random.u8(..2)).map(|_| Fallback::new(self.target())).collect(),
                ..Branch::new(index.to_string(), self.target())
            },
        };
        Branch { when: when.filter(|_| !after.is_empty()).unwrap_or_default(), after, input, ..step }
    }

    fn routing(&mut self) -> Routing {
        let quorum = self.one_in(2).then(|| self.random.u32(1..3));
        let mut branch = |index: u8| Branch {
            deadline: self.maybe_span(4),
            fallbacks: (0..self.random.u8(..3)).map(|_| Fallback::new(self.target())).collect(),
            ..Branch::new(index.to_string(), self.target())
        };
        let branches = (0..3).map(&mut branch).collect();
        match self.random.u8(..8) {
            0 => Routing::Branches { branches, quorum },
            1 => Routing::Each { can: parsed(&["review"]), team: None, quorum },
            2 | 3 => Routing::Steps((0..4).map(|index| self.step_of_plan(index)).collect()),
            _ => Routing::One(self.target()),
        }
    }

    fn submit(&mut self, parent: Option<(&'static str, TaskId, u32)>) -> Option<Told> {
        let request = Request {
            priority: self.random.choice(Priority::ALL),
            deadline: self.maybe_span(3),
            attempt_timeout: self.maybe_span(4),
            max_retries: Some(self.random.u32(..3)),
            reentrant: self.one_in(4),
            resources: if self.one_in(5) { cpu(self.random.u64(1..4)) } else { Default::default() },
            labels: vec!["simulated".into()],
            thread: self.one_in(3).then(|| self.random.u8(..2).to_string()),
            budget: match self.random.u8(..8) {
                0 => runs(self.random.i64(1..4)),
                1 => tokens(self.random.i64(20..200)),
                _ => None,
            },
            not_before: self.maybe_span(10).map(|span| self.world.now() + span),
            ..Request::new(self.routing())
        };
        let key = self.one_in(3).then(|| self.random.u8(..30).to_string());
        let by = parent.map_or("asker", |(by, ..)| by);
        let submission =
            Submission { key, parent: parent.map(|(_, id, attempt)| (id, Some(attempt))), ..plain(request) };
        let (task, _) = answered(self.world.try_submit(by, submission.clone()))?;
        if submission.key.is_some() {
            assert_eq!(self.world.try_submit(by, submission).unwrap(), (self.world.task(task.id), true));
        }
        Some(Told::Stored(task.id))
    }

    fn claim(&mut self, worker: &'static str, max: u32) -> Option<Told> {
        let taken = answered(self.world.take(worker, Claim { max, sessions: worker != "beta", ..Claim::default() }))?;
        let claims: Vec<_> = taken.tasks.iter().map(|view| (view.task.id, view.task.attempt_number())).collect();
        self.claims.extend(claims.iter().map(|(id, attempt)| (worker, *id, *attempt)));
        Some(Told::Claimed { worker, at: self.world.now(), claims })
    }

    fn report(&mut self, (by, id, attempt): (&'static str, TaskId, u32)) -> Option<Told> {
        let value = self.random.u32(..).to_string();
        let report = match self.random.u8(..20) {
            0..9 => output(&value),
            9..13 => failure(),
            13..15 => final_failure(),
            15 => Report::Question(text("which?")),
            16 => Report::Permission(text("may I?")),
            17 => deferral(self.maybe_span(2)),
            18 => deferral(Some(Span::ZERO)),
            _ => Report::Oversized("too large".into()),
        };
        answered(self.world.spend(by, (id, attempt), self.random.i64(60..100), Some(report.clone())))?;
        if let Report::Output { output, .. } = report { Some(Told::Accepted { id, attempt, output }) } else { None }
    }

    fn steer(&mut self, known: &Checker) -> Option<Told> {
        let action = self.random.u8(..4);
        let fits = |task: &&Task| match action {
            0 => !task.state.is_final(),
            1 => task.state.is_final(),
            _ => task.state == State::InputRequired,
        };
        let id = self.random.choice(known.tasks.values().filter(fits).collect::<Vec<_>>())?.id;
        let by = self.random.choice(["asker", "operator", "operator", "alpha"])?;
        let task = match action {
            0 => self.world.cancel(by, id),
            1 => self.world.retry(by, id).map(|(successor, _)| successor),
            _ => self.world.reply(by, id, if self.random.bool() { "yes" } else { "this one" }, None),
        };
        answered(task).map(|task| Told::Stored(task.id))
    }
}
