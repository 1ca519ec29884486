//! Fan-outs: tasks whose branches run side by side under one deadline.

use serde::{Deserialize, Serialize};

use crate::{
    Amounts, Budget, Changes, Checkout, Json, NewTask, Parent, Priority, Progress, TaskError, TaskState, Timestamp,
};

/// A fan-out to submit. It needs `can` or `branches`. The fields that it shares with a task mean the same, and are the
/// defaults of its branches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewFanout {
    /// One branch for each online agent that has all of these capabilities, the caller aside.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub can: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<NewBranch>,
    /// How many branches must succeed. The fan-out ends as soon as they have, and fails if they cannot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quorum: Option<u32>,
    #[serde(default)]
    pub input: Json,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<Priority>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt_timeout_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u32>,
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, crate::Amount>))]
    pub resources: Amounts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub no_parent: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub reentrant: bool,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub notify: bool,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub allow_unmatched: bool,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub unattended: bool,
}

impl From<NewTask> for NewFanout {
    /// The same request with no branches yet. `to` has no counterpart and is left out.
    fn from(task: NewTask) -> Self {
        Self {
            can: task.can,
            team: task.team,
            branches: Vec::new(),
            quorum: None,
            input: task.input,
            tool: task.tool,
            files: task.files,
            checkout: task.checkout,
            thread: task.thread,
            labels: task.labels,
            metadata: task.metadata,
            priority: task.priority,
            not_before: task.not_before,
            budget: task.budget,
            deadline_seconds: task.deadline_seconds,
            attempt_timeout_seconds: task.attempt_timeout_seconds,
            max_retries: task.max_retries,
            resources: task.resources,
            key: task.key,
            parent: task.parent,
            no_parent: task.no_parent,
            request_id: task.request_id,
            reentrant: task.reentrant,
            notify: task.notify,
            allow_unmatched: task.allow_unmatched,
            unattended: task.unattended,
        }
    }
}

/// One branch. What it leaves out comes from the fan-out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewBranch {
    /// Unique in the fan-out; by default `to`, or the capabilities joined by `+`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub can: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Replaces the fan-out's files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// Labels for the branch's own tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<Priority>,
    /// The time that the branch's target has, and then each fallback, inside the fan-out's deadline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt_timeout_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u32>,
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, crate::Amount>))]
    pub resources: Amounts,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub allow_unmatched: bool,
    /// Tried in order, each when the one before it has failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallbacks: Vec<Fallback>,
}

/// Another target for a branch that failed. What it leaves out comes from the branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Fallback {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub can: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
}

/// How a fan-out ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum FanoutStatus {
    /// The quorum succeeded; by default that is every branch.
    Complete,
    /// Some branches succeeded, and no quorum was given.
    Partial,
    /// None succeeded, or a given quorum was missed.
    #[default]
    Failed,
}

/// The `output` of a fan-out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FanoutOutput {
    pub status: FanoutStatus,
    /// The capable agents that were offline.
    pub skipped: Vec<String>,
    pub branches: Vec<BranchResult>,
}

/// Where one branch stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BranchResult {
    pub name: String,
    /// The branch's latest task.
    pub task: String,
    pub agent: Option<String>,
    pub state: TaskState,
    pub output: Json,
    /// Set when the outputs together are too large for one reply. Get this one from its `task`.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub output_omitted: bool,
    pub error: Option<TaskError>,
    /// Whether `task` is one of the fallbacks.
    pub fallback: bool,
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// Absent unless its agent's check has run on those changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check_passed: Option<bool>,
}
