//! Short ways to use plans, budgets and schedules.

use errandry_core::budget::{Group, Limits, Spent, Totals, TotalsFilter};
use errandry_core::plan::When;
use errandry_core::schedule::{self, Schedule, Work};
use errandry_core::task::{self, Branch, Notes, Report, Request, Routing, Task, Verdict};
use errandry_core::{Caller, Json, Result, TaskId};

use super::{World, branch, caller, name, text};

impl World {
    /// Reports that the attempt has used this many tokens in all, and ends it if there is a `report`.
    pub fn spend(
        &self,
        agent: &str,
        (id, attempt): (TaskId, u32),
        tokens: i64,
        report: Option<Report>,
    ) -> Result<Task> {
        let usage = Some(serde_json::json!({ "total_tokens": tokens }).into());
        let (agent, notes) =
            (caller(agent), Notes { usage, spent: Spent { tokens, ..Spent::default() }, log: Vec::new() });
        self.write(move |step| match &report {
            Some(report) => match task::report(step, &agent, (id, attempt), report, &notes)? {
                Verdict::Accepted(task) => Ok(*task),
                Verdict::Unusable(_) => agent.task(step.tx, id),
            },
            None => {
                let progress = task::ProgressReport { notes: notes.clone(), ..Default::default() };
                task::progress(step, &agent, id, attempt, &progress)
            }
        })
    }

    pub fn totals(&self, by: Group) -> Vec<(String, Totals)> {
        self.read(move |snapshot| Ok(snapshot.totals(&TotalsFilter::by(by), 1000)?)).unwrap()
    }

    pub fn put_schedule(&self, schedule: &str, update: schedule::Update) -> Result<Schedule> {
        let schedule = name(schedule);
        self.write(move |step| schedule::put(step, &Caller::operator(), &schedule, &update))
    }

    pub fn schedule(&self, schedule: &str) -> Schedule {
        let schedule = name(schedule);
        self.read(move |snapshot| schedule::get(snapshot, &Caller::operator(), &schedule)).unwrap()
    }

    /// Each is fired twice, as two hubs would.
    pub fn fire_schedules(&self) {
        let next = self.read(|snapshot| Ok(snapshot.next_schedules(1000)?)).unwrap();
        for (_, schedule) in next.into_iter().filter(|(time, _)| *time <= self.now()) {
            for schedule in [schedule.clone(), schedule] {
                self.write(move |step| schedule::fire(step, &schedule)).unwrap();
            }
        }
    }
}

pub fn plan(steps: Vec<Branch>) -> Request {
    Request::new(Routing::Steps(steps))
}

pub fn step(own: &str, agent: &str, after: &[&str]) -> Branch {
    Branch { name: own.into(), after: after.iter().map(|name| (*name).into()).collect(), ..branch(agent) }
}

pub fn step_when(when: When, own: &str, agent: &str, after: &[&str]) -> Branch {
    Branch { when, ..step(own, agent, after) }
}

pub fn approval(own: &str, after: &[&str]) -> Branch {
    Branch { approval: true, ..step(own, "operator", after) }
}

pub fn runs(runs: i64) -> Option<Limits> {
    Some(Limits { runs: Some(runs), ..Limits::default() })
}

pub fn tokens(tokens: i64) -> Option<Limits> {
    Some(Limits { tokens: Some(tokens), ..Limits::default() })
}

pub fn work(request: Request) -> Option<Work> {
    Some(Work { request, input: text("input"), shown: Json::trusted("{}") })
}
