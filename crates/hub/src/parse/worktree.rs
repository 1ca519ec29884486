//! Checkouts, and reports on worktrees. Other programs hand these values to git, so none may look like an option.

use errandry_api::{self as api, WorktreeReport, limits};
use errandry_core::policy::MERGED_STEPS;
use errandry_core::task::{Changes, Checkout, StartedFrom, Worktree};

use super::field::*;
use crate::Result;

const PATH_BYTES: usize = 1024;

pub(crate) fn checkout(checkout: api::Checkout) -> Result<Checkout> {
    let folder = path("checkout.folder", checkout.folder)?;
    if !api::Checkout::is_inside(&folder) {
        return Err(invalid("checkout.folder", format!("{} is not a folder inside a checkout", quoted(&folder))));
    }
    let repository = word("checkout.repository", checkout.repository)?;
    Ok(Checkout { repository, commit: commit("checkout.commit", checkout.commit)?, folder })
}

pub(crate) fn worktree(report: WorktreeReport) -> Result<Worktree> {
    if report.patch.is_some() && report.changes.is_none() {
        return Err(invalid("patch", "it goes with `changes`"));
    }
    Ok(Worktree {
        started_from: match report.started_from {
            api::StartedFrom::Caller => StartedFrom::Caller,
            api::StartedFrom::Parent => StartedFrom::Parent,
            api::StartedFrom::Steps => StartedFrom::Steps,
            api::StartedFrom::Agent => StartedFrom::Agent,
        },
        folder: path("worktree.folder", report.worktree.folder)?,
        changes: report.changes.map(changes).transpose()?,
        patch: report.patch.as_deref().map(file_id).transpose()?,
        check_passed: report.worktree.check_passed,
        left_out: list("worktree.left_out", report.worktree.left_out, limits::LEFT_OUT, path)?,
        merged: list("worktree.merged", report.worktree.merged, MERGED_STEPS, commit)?,
        history: list("worktree.history", report.worktree.history, limits::HISTORY, commit)?,
    })
}

fn changes(changes: api::Changes) -> Result<Changes> {
    Ok(Changes {
        branch: word("changes.branch", changes.branch)?,
        base: commit("changes.base", changes.base)?,
        commit: commit("changes.commit", changes.commit)?,
        files: changes.files,
        insertions: changes.insertions,
        deletions: changes.deletions,
    })
}

fn commit(field: &str, text: String) -> Result<String> {
    match api::is_commit_id(&text) {
        true => Ok(text),
        false => Err(invalid(field, format!("{} is not the whole id of a commit", quoted(&text)))),
    }
}

fn path(field: &str, text: String) -> Result<String> {
    sized(field, text.len(), PATH_BYTES).map(|()| text)
}
