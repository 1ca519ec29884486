//! Plans: fan-outs whose branches wait for each other.
//!
//! A step becomes a task only when it is released, in the command that ends its last predecessor. Until then it is a part
//! of the plan. The plan's own record has one letter for each step, so a step's end costs the same in a plan of any size.

mod begin;
mod changes;
mod graph;
mod input;
mod release;
mod template;

pub(crate) use begin::begin;
pub use changes::EarlierChanges;
pub(crate) use changes::last_changes;
use errandry_codes as code;
pub use graph::Graph;
pub(crate) use release::{can_hold, is_whole, step_ended};
use serde::{Deserialize, Serialize};
pub use template::has_references;

use crate::fanout::Status;
use crate::task::{Task, TaskError, all_children};
use crate::{Result, Step, is_default};

/// How many steps an error names.
const NAMED_STEPS: usize = 5;

/// How a step's predecessors must have ended for it to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    #[default]
    Succeeded,
    Failed,
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum StepState {
    Waiting = b'.',
    Started = b'r',
    Succeeded = b's',
    Failed = b'f',
    /// It has failed, and a step that runs in that case has started.
    DealtWith = b'd',
    Skipped = b'x',
}

impl StepState {
    const ALL: [Self; 6] =
        [Self::Waiting, Self::Started, Self::Succeeded, Self::Failed, Self::DealtWith, Self::Skipped];

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Waiting | Self::Started)
    }

    fn has_failed(self) -> bool {
        matches!(self, Self::Failed | Self::DealtWith)
    }
}

/// How a plan's steps stand. It no longer changes once the plan has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepStates {
    letters: String,
    /// How many parts the plan has for its steps.
    #[serde(default, skip_serializing_if = "is_default")]
    parts: u32,
    /// Whether a step that others wait for has ended with changes.
    #[serde(default, skip_serializing_if = "is_default")]
    has_changes: bool,
}

impl StepStates {
    pub(crate) fn new(count: usize) -> Self {
        Self { letters: char::from(StepState::Waiting as u8).to_string().repeat(count), parts: 0, has_changes: false }
    }

    pub fn of(&self, index: u32) -> StepState {
        let letter = self.letters.as_bytes().get(index as usize).copied();
        StepState::ALL.into_iter().find(|state| Some(*state as u8) == letter).unwrap_or(StepState::Waiting)
    }

    fn set(&mut self, index: u32, state: StepState) {
        let place = index as usize..index as usize + 1;
        if self.letters.get(place.clone()).is_some() {
            self.letters.replace_range(place, char::from(state as u8).encode_utf8(&mut [0]));
        }
    }

    fn any(&self, state: StepState) -> bool {
        self.letters.as_bytes().contains(&(state as u8))
    }

    pub(crate) fn have_all_ended(&self) -> bool {
        !self.any(StepState::Waiting) && !self.any(StepState::Started)
    }

    pub(crate) fn status(&self) -> Status {
        match () {
            () if !self.have_all_ended() || self.any(StepState::Failed) => Status::Failed,
            () if self.any(StepState::DealtWith) => Status::Partial,
            () => Status::Complete,
        }
    }

    /// Why the plan fails, when its status says so.
    pub(crate) fn failure(&self, step: &mut Step<'_>, plan: &Task) -> Result<TaskError> {
        if plan.is_overdue(step.now.wall) {
            let done = self.letters.bytes().filter(|letter| *letter == StepState::Succeeded as u8).count();
            let message = format!("the deadline passed: {done} of {} steps succeeded", self.letters.len());
            return Ok(TaskError::new(code::DEADLINE_EXCEEDED, message));
        }
        // A fallback comes after the task that it stands in for.
        let mut reasons = std::collections::BTreeMap::new();
        all_children(step.tx, plan.id, |child| {
            if let (Some(slot), Some(error)) = (child.branch, child.error)
                && self.of(slot.index) == StepState::Failed
            {
                let cause = errandry_text::clip(&error.message, 300);
                reasons.insert(slot.index, format!("step {} failed with {}: {cause}", slot.name, error.code));
            }
            ((), 0)
        })?;
        let more =
            reasons.len().checked_sub(NAMED_STEPS).filter(|more| *more > 0).map(|more| format!("and {more} more"));
        let reasons: Vec<_> = reasons.into_values().take(NAMED_STEPS).chain(more).collect();
        Ok(TaskError::new(code::STEP_FAILED, reasons.join("; ")))
    }
}
