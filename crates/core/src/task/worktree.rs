//! What a task is told of the files to start from, and what its worker says that it has changed. The hub reads no repository.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Artifact, AttemptOutcome};
use crate::event::Event;
use crate::{Caller, FileId, Json, Result, Step, TaskId, is_default};

const PATCH: &str = "patch";

/// The files that a caller sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub repository: String,
    pub commit: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub folder: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartedFrom {
    Caller,
    Parent,
    Steps,
    Agent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub branch: String,
    pub base: String,
    pub commit: String,
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
}

/// The worktree of an attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub started_from: StartedFrom,
    pub folder: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Option<Changes>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub patch: Option<FileId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub check_passed: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub left_out: Vec<String>,
    /// The commits of the earlier steps' changes that it began with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub merged: Vec<String>,
    /// The commits by which another clone knows the project.
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: Vec<String>,
}

impl Worktree {
    pub(super) fn bytes(&self) -> u64 {
        let commits = self.merged.len() + self.history.len();
        (512 + self.folder.len() + 64 * commits + self.left_out.iter().map(String::len).sum::<usize>()) as u64
    }

    /// It is made when the task is read. A stored one would pile up with each report, and stay when the changes are undone.
    pub(super) fn patch_artifact(&self) -> Option<Artifact> {
        let file = self.patch?;
        let part = json!({ "file": file, "name": "changes.patch", "media_type": "text/x-diff" });
        Some(Artifact { id: PATCH.into(), name: Some(PATCH.into()), parts: vec![Json::from(part)], last_chunk: true })
    }
}

/// A worker can save its work only after its attempt was stopped, or after it has started again. So a late report is taken,
/// unless the attempt has completed the task.
pub fn report_worktree(
    step: &mut Step<'_>,
    caller: &Caller,
    (id, attempt): (TaskId, u32),
    worktree: &Worktree,
) -> Result<()> {
    let mut task = caller.attempted_task(step.tx, id, attempt)?;
    if task.worktree.as_deref() == Some(worktree) {
        return Ok(());
    }
    if task.attempt.as_ref().is_some_and(|latest| latest.outcome == Some(AttemptOutcome::Completed)) {
        return task.stale(attempt).into();
    }
    worktree.patch.map(|patch| caller.file(step.tx, patch)).transpose()?;
    task.worktree = Some(Box::new(worktree.clone()));
    task.share_files(step)?;
    step.tx.save_task(&task)?;
    // The task may have ended, and those who are pushed its changes have then had their last word.
    let data = json!({ "attempt": attempt, "files": worktree.changes.as_ref().map_or(0, |changes| changes.files) });
    step.emit(Event::about_task("task.worktree", step.now.wall, &task, data.into()))
}
