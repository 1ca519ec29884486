//! Checkouts and worktrees.

use errandry_api as api;
use errandry_core::task::{Changes, Checkout, StartedFrom, Task, Worktree};

pub(super) fn checkout(checkout: &Checkout) -> api::Checkout {
    let Checkout { repository, commit, folder } = checkout.clone();
    api::Checkout { repository, commit, folder }
}

pub(super) fn started_from(worktree: &Worktree) -> api::StartedFrom {
    match worktree.started_from {
        StartedFrom::Caller => api::StartedFrom::Caller,
        StartedFrom::Parent => api::StartedFrom::Parent,
        StartedFrom::Steps => api::StartedFrom::Steps,
        StartedFrom::Agent => api::StartedFrom::Agent,
    }
}

pub(super) fn worktree(worktree: &Worktree) -> api::Worktree {
    let Worktree { folder, check_passed, left_out, merged, history, .. } = worktree.clone();
    api::Worktree { folder, check_passed, left_out, merged, history }
}

pub(super) fn changes(task: &Task) -> Option<api::Changes> {
    task.worktree.as_ref()?.changes.clone().map(own_changes)
}

pub(super) fn own_changes(changes: Changes) -> api::Changes {
    api::Changes {
        branch: changes.branch,
        base: changes.base,
        commit: changes.commit,
        files: changes.files,
        insertions: changes.insertions,
        deletions: changes.deletions,
    }
}
