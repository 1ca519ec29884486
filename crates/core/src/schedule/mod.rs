//! Schedules: a task or a plan that the hub submits for the operator, at set times.
//!
//! A firing locks its schedule and moves it on in the same command, so any number of hubs fire it once. Its task also has
//! the planned time in its key, in case the clock comes to that time twice.

mod fire;
mod manage;
mod timing;

pub(crate) use fire::run_ended;
pub use fire::{fire, run_now};
pub use manage::{Update, follow_clock, get, list, put, remove};
pub(crate) use manage::{adopt, retire, retire_if_outdated};
use serde::{Deserialize, Serialize};
pub use timing::Timing;

use crate::declaration::Source;
use crate::task::{Request, State, TaskError};
use crate::{Json, Name, Result, Step, TaskId, Time, Wake, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub name: Name,
    pub timing: Timing,
    pub work: Work,
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    /// Set if the hub has paused it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pause_reason: Option<String>,
    /// The settings file that has it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared_by: Option<Source>,
    /// Whether it has left that file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retired: bool,
    /// `None` while it is paused or retired, and after its last time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next_at: Option<Time>,
    /// When `next_at` was worked out.
    pub planned_on: Time,
    /// When it got its timing. An interval counts from then.
    pub timed_at: Time,
    /// In a row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failures: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub running: Option<TaskId>,
    /// The latest, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runs: Vec<Run>,
    pub created_at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub request: Request,
    pub input: Json,
    /// As the operator gave it.
    pub shown: Json,
}

/// What came of a planned time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub planned_at: Time,
    /// Set if it stands for all the times from `planned_at` to this one, which were skipped for one reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub through: Option<Time>,
    /// `None` if it was skipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<TaskId>,
    /// Set once the task has ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: Option<State>,
    /// Why it was skipped, or has not completed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<TaskError>,
}

impl Schedule {
    /// Sets its next time to the first after now.
    fn plan_next(&mut self, step: &mut Step<'_>) -> Result<()> {
        let now = step.now.wall;
        self.next_at = if self.paused || self.retired { None } else { self.timing.times(self.timed_at)?.after(now) };
        self.planned_on = now;
        self.next_at.into_iter().for_each(|time| step.wake(Wake::Schedule(time)));
        Ok(())
    }
}
