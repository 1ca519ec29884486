//! Fan-outs: tasks that no agent holds, whose branches run side by side under one deadline.
//!
//! Each branch is a child task, and so is each fallback that it comes to. The fan-out only counts them. Its output is
//! put together from theirs when it is read, so no finished result can be left out of it.

mod settle;
mod start;

use serde::{Deserialize, Serialize};
pub(crate) use settle::{branch_changed, close, fall_back, save_or_close};
pub(crate) use start::{Layout, Leg, check_files, lay_out};

use crate::plan::StepStates;
use crate::task::TaskError;
use crate::{Name, TaskId, is_default};

/// How a fan-out's branches stand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub branches: u32,
    /// As the caller gave it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quorum: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub succeeded: u32,
    /// The branches that ended without success and have no fallback left.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: u32,
    /// The branch tasks that wait for a reply, in the order in which they asked. Requests for permission come last, since
    /// the caller could not get past one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asking: Vec<TaskId>,
    /// Those last ones.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asking_permission: Vec<TaskId>,
    /// The capable agents that were offline.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: Vec<Name>,
    /// Whether a reply to the fan-out has had a key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_reply_keys: bool,
    /// Set on a plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps: Option<StepStates>,
    /// Set once a budget has kept some of its work from starting.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shortage: Option<Box<TaskError>>,
}

/// The branch that a task works for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchSlot {
    pub index: u32,
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_fallback: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_fallback: bool,
    /// Whether other steps of its plan wait for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_next: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_approval: bool,
    /// Whether its task is a copy of one that had succeeded before its plan was retried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_kept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Complete,
    Partial,
    Failed,
}

impl Tally {
    /// The status if the fan-out ended now.
    pub fn status(&self) -> Status {
        if let Some(steps) = &self.steps {
            return if self.shortage.is_some() { Status::Failed } else { steps.status() };
        }
        match self.quorum {
            _ if self.succeeded >= self.quorum.unwrap_or(self.branches) => Status::Complete,
            None if self.succeeded > 0 => Status::Partial,
            _ => Status::Failed,
        }
    }

    /// Whether the branches that are left can no longer change the status.
    fn is_decided(&self) -> bool {
        if let Some(steps) = &self.steps {
            return steps.have_all_ended();
        }
        let out_of_reach = self.quorum.is_some_and(|quorum| self.branches - self.lost < quorum);
        self.status() == Status::Complete || out_of_reach || self.succeeded + self.lost == self.branches
    }
}
