//! Plans: fan-outs whose steps wait for each other.

use serde::{Deserialize, Serialize};

use crate::{
    Amounts, BranchResult, Budget, Changes, Checkout, Fallback, FanoutStatus, Json, NewBranch, NewFanout, NewTask,
    Parent, Priority, Progress, Spent, TaskError, TaskState, Timestamp,
};

/// A plan to submit. The fields that it shares with a task mean the same, and are the defaults of its steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewPlan {
    pub steps: Vec<NewStep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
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

impl NewPlan {
    /// With the fields of `task`, other than its target.
    pub fn new(steps: Vec<NewStep>, task: NewTask) -> Self {
        Self {
            steps,
            team: task.team,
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

    /// The steps, and all else as a fan-out with no branches.
    pub fn into_parts(self) -> (Vec<NewStep>, NewFanout) {
        let fanout = NewFanout {
            can: Vec::new(),
            branches: Vec::new(),
            quorum: None,
            team: self.team,
            input: self.input,
            tool: self.tool,
            files: self.files,
            checkout: self.checkout,
            thread: self.thread,
            labels: self.labels,
            metadata: self.metadata,
            priority: self.priority,
            not_before: self.not_before,
            budget: self.budget,
            deadline_seconds: self.deadline_seconds,
            attempt_timeout_seconds: self.attempt_timeout_seconds,
            max_retries: self.max_retries,
            resources: self.resources,
            key: self.key,
            parent: self.parent,
            no_parent: self.no_parent,
            request_id: self.request_id,
            reentrant: self.reentrant,
            notify: self.notify,
            allow_unmatched: self.allow_unmatched,
            unattended: self.unattended,
        };
        (self.steps, fanout)
    }
}

/// One step. It needs `to`, `can` or `approval`. What it leaves out comes from the plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewStep {
    /// The steps that must end first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<When>,
    /// Puts its input to the operator. It succeeds on `yes`, and otherwise fails with `declined`.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub approval: bool,
    /// Unique in the plan; by default `to`, or the capabilities joined by `+`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub can: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    /// In its strings, `{{input}}` is the plan's input, and `{{steps.NAME.output}}` and `{{steps.NAME.error}}` are an
    /// earlier step's. Without it, the step gets the plan's input, its one predecessor's output, or their outputs by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Replaces the plan's files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// Labels for the step's own tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<Priority>,
    /// The time that its target has from its release, and then each fallback, inside the plan's deadline.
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

impl From<NewStep> for NewBranch {
    /// Without what only a step has.
    fn from(step: NewStep) -> Self {
        Self {
            name: step.name,
            to: step.to,
            can: step.can,
            team: step.team,
            input: step.input,
            tool: step.tool,
            files: step.files,
            labels: step.labels,
            metadata: step.metadata,
            priority: step.priority,
            deadline_seconds: step.deadline_seconds,
            attempt_timeout_seconds: step.attempt_timeout_seconds,
            max_retries: step.max_retries,
            resources: step.resources,
            allow_unmatched: step.allow_unmatched,
            fallbacks: step.fallbacks,
        }
    }
}

/// How the steps in `after` must have ended for a step to run. Otherwise it is skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum When {
    /// All of them.
    #[default]
    Succeeded,
    /// At least one.
    Failed,
    /// In any way, also by being skipped.
    Ended,
}

/// The `output` of a plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PlanOutput {
    /// `partial` if a step has failed and another has dealt with that.
    pub status: FanoutStatus,
    /// In the plan's order.
    pub steps: Vec<StepResult>,
}

/// Where one step stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct StepResult {
    pub name: String,
    /// Its latest task; `null` unless it has started.
    pub task: Option<String>,
    pub agent: Option<String>,
    /// `queued` also while it waits for other steps, and `canceled` if it is skipped.
    pub state: TaskState,
    /// Whether it has not started, and never will.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub skipped: bool,
    pub output: Json,
    /// Set when the outputs together are too large for one reply. Get this one from its `task`.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub output_omitted: bool,
    pub error: Option<TaskError>,
    /// They include those that it started from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check_passed: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(default)]
    pub when: When,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub approval: bool,
    /// Whether `task` is one of the fallbacks.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub fallback: bool,
    /// Whether it had succeeded before the plan was retried, and so has not run again.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub kept: bool,
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// By the attempts of its own tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spent: Option<Spent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub released_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
}

impl StepResult {
    /// Whether it has started, and ended without a result.
    pub fn has_failed(&self) -> bool {
        !self.skipped && matches!(self.state, TaskState::Failed | TaskState::Canceled)
    }

    /// `None` unless it has started.
    pub fn as_branch(&self) -> Option<BranchResult> {
        let Self {
            name,
            task,
            agent,
            state,
            output,
            output_omitted,
            error,
            fallback,
            attempt,
            progress,
            changes,
            check_passed,
            ..
        } = self.clone();
        Some(BranchResult {
            name,
            task: task?,
            agent,
            state,
            output,
            output_omitted,
            error,
            fallback,
            attempt,
            progress,
            changes,
            check_passed,
        })
    }

    /// Its state in a word or two, which tell a step that waits for others from one in a queue.
    pub fn standing(&self) -> String {
        match self.state {
            _ if self.skipped => "skipped".into(),
            _ if self.task.is_none() => "waiting".into(),
            TaskState::Completed if self.kept => "kept".into(),
            TaskState::InputRequired if self.approval => "needs approval".into(),
            TaskState::InputRequired => "needs input".into(),
            state => state.to_string(),
        }
    }
}

/// What an earlier step of a plan has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EarlierChanges {
    pub step: String,
    pub changes: Changes,
    /// The id of a file that holds them as a patch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// The commits of those before it in the same list that it has gone on from. Its changes include theirs, and they are
    /// listed as the bases for a merge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub builds_on: Vec<String>,
    /// As the step's `worktree` has it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<String>,
}
