//! What a caller asks for.

use serde::{Deserialize, Serialize};

use super::{Checkout, Priority, Route, Trace};
use crate::budget::Limits;
use crate::lease::Amounts;
use crate::plan::{EarlierChanges, When};
use crate::{Capability, FileId, Json, Name, Span, TaskId, Team, Time, is_default};

/// A request as it arrives.
#[derive(Clone, Debug)]
pub struct Submission {
    pub request: Request,
    pub input: Json,
    pub key: Option<String>,
    /// The parent, and the attempt at it that submits this.
    pub parent: Option<(TaskId, Option<u32>)>,
    /// Whether it stands alone even if its caller is at work on a task.
    pub no_parent: bool,
    /// For a child with no key: the same on a request that is sent again.
    pub request_id: Option<String>,
    /// The caller's trace, or a new one for a task that turns out to be in no other.
    pub trace: Option<Trace>,
}

/// A request as it is kept. `None` stands for the default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    #[serde(rename = "plan")]
    pub routing: Routing,
    /// It must be among the labels too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: Option<String>,
    /// The capable agents whose schema for the tool does not take the input.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unfit: Vec<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<FileId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub checkout: Option<Checkout>,
    /// The parent, or that of its fan-out, if it had a worktree when it made this request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent_worktree: Option<TaskId>,
    /// On a step's task, what the steps before it have changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub earlier_changes: Vec<EarlierChanges>,
    /// The schedule that has started it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub schedule: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_before: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub budget: Option<Limits>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub thread: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub metadata: Option<Json>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Option<Priority>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deadline: Option<Span>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt_timeout: Option<Span>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_retries: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resources: Amounts,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reentrant: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub notify: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_unmatched: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unattended: bool,
    /// What a bridge needs to tell the caller of the task.
    #[serde(default, skip_serializing_if = "is_default")]
    pub return_to: Option<Json>,
    /// On a branch's task, the fallbacks that are left, each with its route.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fallbacks: Vec<(Fallback, Route)>,
}

impl Request {
    pub fn new(routing: Routing) -> Self {
        Self {
            routing,
            name: None,
            tool: None,
            unfit: Vec::new(),
            files: Vec::new(),
            checkout: None,
            parent_worktree: None,
            earlier_changes: Vec::new(),
            schedule: None,
            not_before: None,
            budget: None,
            thread: None,
            labels: Vec::new(),
            metadata: None,
            priority: None,
            deadline: None,
            attempt_timeout: None,
            max_retries: None,
            resources: Amounts::new(),
            reentrant: false,
            notify: false,
            allow_unmatched: false,
            unattended: false,
            return_to: None,
            fallbacks: Vec::new(),
        }
    }
}

/// Who is to do the work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Routing {
    One(Target),
    /// A fan-out to every capable agent that is online.
    Each {
        can: Vec<Capability>,
        team: Option<Team>,
        quorum: Option<u32>,
    },
    Branches {
        branches: Vec<Branch>,
        quorum: Option<u32>,
    },
    /// A plan.
    Steps(Vec<Branch>),
}

impl Routing {
    pub fn branches(&self) -> &[Branch] {
        match self {
            Self::Branches { branches, .. } | Self::Steps(branches) => branches,
            Self::One(_) | Self::Each { .. } => &[],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    To(Name),
    Can { all: Vec<Capability>, team: Option<Team> },
}

/// A branch of a fan-out, or a step of a plan. What it leaves out comes from that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    pub target: Target,
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Option<Json>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: Option<String>,
    /// As in a [`Request`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub unfit: Vec<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Option<Vec<FileId>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub metadata: Option<Json>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Option<Priority>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deadline: Option<Span>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt_timeout: Option<Span>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_retries: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resources: Amounts,
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_unmatched: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fallbacks: Vec<Fallback>,
    /// The names of the steps that it waits for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: When,
    /// Its target is then the operator.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approval: bool,
}

impl Branch {
    pub fn new(name: String, target: Target) -> Self {
        Self {
            name,
            target,
            input: None,
            tool: None,
            unfit: Vec::new(),
            files: None,
            labels: Vec::new(),
            metadata: None,
            priority: None,
            deadline: None,
            attempt_timeout: None,
            max_retries: None,
            resources: Amounts::new(),
            allow_unmatched: false,
            fallbacks: Vec::new(),
            after: Vec::new(),
            when: When::default(),
            approval: false,
        }
    }
}

/// What it leaves out comes from the branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fallback {
    pub target: Target,
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Option<Json>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: Option<String>,
    /// As in a [`Request`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub unfit: Vec<Name>,
}

impl Fallback {
    pub fn new(target: Target) -> Self {
        Self { target, input: None, tool: None, unfit: Vec::new() }
    }
}
