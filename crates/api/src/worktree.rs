//! Work in a git worktree: where a task starts, and what it has changed.

use std::fmt;

use errandry_text::counted;
use serde::{Deserialize, Serialize};

use crate::Task;

/// The files that a caller sees. An agent that makes its worktrees in the same repository starts from them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Checkout {
    /// As an agent shows its `repository`.
    pub repository: String,
    /// The whole id of a commit that holds the files.
    pub commit: String,
    /// The caller's folder below the top of its checkout, such as `src/cart`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub folder: String,
}

impl Checkout {
    /// Whether a `folder` stays below the top, and out of git's own files.
    pub fn is_inside(folder: &str) -> bool {
        let is_plain = |name: &str| !matches!(name, "" | "." | "..") && !name.eq_ignore_ascii_case(".git");
        folder.is_empty() || !folder.contains('\0') && folder.split('/').all(is_plain)
    }
}

/// Whether it is a whole SHA-1 or SHA-256, and so cannot be an option or a name to git.
pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whose files a task's worktree began with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum StartedFrom {
    /// The task's `checkout`.
    Caller,
    /// The worktree of the task that submitted it.
    Parent,
    /// The changes of the steps before it in its plan.
    Steps,
    /// The `HEAD` of the agent's own checkout.
    #[default]
    Agent,
}

impl fmt::Display for StartedFrom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The agent's work, which is the difference between two commits in its repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Changes {
    pub branch: String,
    pub base: String,
    pub commit: String,
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} changed, +{} -{}", counted(self.files as usize, "file"), self.insertions, self.deletions)
    }
}

/// The worktree of a task's latest attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Worktree {
    /// On the agent's machine.
    pub folder: String,
    /// Absent unless the agent's check has run on these changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check_passed: Option<bool>,
    /// Work that is only in that folder, since no patch can hold it: ignored files, and changes inside another repository.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The commits of the task's `earlier_changes` that it began with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<String>,
    /// For a plan's step, the last commits before its work and the very first. A repository that has any of them is a clone
    /// of the same project. A shallow clone gives zeros for the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<String>,
}

/// How an attempt's worktree stands. It replaces the report before it, and does not renew the claim.
///
/// It is also taken after the attempt has been stopped, until another begins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct WorktreeReport {
    pub attempt: u32,
    pub started_from: StartedFrom,
    pub worktree: Worktree,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// The id of an uploaded file that holds the changes as a patch. It becomes the artifact `patch`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

impl Task {
    /// The name of the artifact that holds its `changes`.
    pub const PATCH: &str = "patch";

    /// The id of that artifact's file.
    pub fn patch(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Part {
            file: String,
        }
        let artifact = self.artifacts.iter().find(|artifact| artifact.id == Self::PATCH && self.changes.is_some())?;
        Some(artifact.parts.first()?.decode::<Part>().ok()?.file)
    }

    pub fn check_passed(&self) -> Option<bool> {
        self.worktree.as_ref()?.check_passed
    }
}
