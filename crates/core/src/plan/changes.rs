//! Which changes a step starts from, and which are the plan's own. A step's changes include those that it began with.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::policy::MERGED_STEPS;
use crate::task::{BranchView, Changes, State, Task};
use crate::{FileId, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierChanges {
    pub step: String,
    pub changes: Changes,
    #[serde(default, skip_serializing_if = "is_default")]
    pub patch: Option<FileId>,
}

impl EarlierChanges {
    pub(super) fn of(task: &Task) -> Option<Self> {
        let worktree = task.worktree.as_ref()?;
        Some(Self {
            step: task.branch.as_ref()?.name.clone(),
            changes: worktree.changes.clone()?,
            patch: worktree.patch,
        })
    }
}

/// Each commit once. It stops one past the limit.
pub(super) fn distinct<'a>(all: impl IntoIterator<Item = &'a EarlierChanges>) -> Vec<EarlierChanges> {
    let mut seen = BTreeSet::new();
    let distinct = all.into_iter().filter(|earlier| seen.insert(&earlier.changes.commit));
    distinct.take(MERGED_STEPS + 1).cloned().collect()
}

/// What a step that has ended hands on, given what was handed to it.
pub(super) fn handed_on(task: &Task, mut given: Vec<EarlierChanges>) -> Vec<EarlierChanges> {
    let own = EarlierChanges::of(task);
    // One that was cut short may not have reported its changes, and that must not lose those of the others.
    if let Some(worktree) = task.worktree.as_ref().filter(|_| own.is_some() || task.state == State::Completed) {
        given.retain(|earlier| !worktree.merged.contains(&earlier.changes.commit));
    }
    distinct(given.iter().chain(&own))
}

/// The places of the steps that have succeeded with changes that no other such step has gone on from.
pub(crate) fn last_changes(steps: &[BranchView]) -> Vec<usize> {
    fn commit(task: &Task) -> Option<&String> {
        Some(&task.worktree.as_ref()?.changes.as_ref()?.commit)
    }
    fn merged(task: &Task) -> impl Iterator<Item = &String> {
        task.worktree.iter().flat_map(|worktree| &worktree.merged).filter(|merged| Some(*merged) != commit(task))
    }
    let tasks = || steps.iter().map(|step| &step.task);
    let mut pending: Vec<_> = tasks().filter(|task| task.state == State::Completed).flat_map(merged).collect();
    let mut covered = BTreeSet::new();
    while let Some(earlier) = pending.pop() {
        if covered.insert(earlier) {
            pending.extend(tasks().filter(|task| commit(task) == Some(earlier)).flat_map(merged));
        }
    }
    let succeeded = tasks().enumerate().filter(|(_, task)| task.state == State::Completed);
    succeeded.filter(|(_, task)| commit(task).is_some_and(|own| covered.insert(own))).map(|(place, _)| place).collect()
}
