//! Getting the changes of a task or a plan as one patch.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use errandry_client::Client;
use errandry_client::api::{Changes, EarlierChanges, StepResult, Task, TaskState};
use errandry_local::ErrorKind;
use errandry_text::escape;
use errandry_worktree::{LocalCheckout, StepConflict, download_patch};
use tempfile::TempDir;

/// A task's changes, with their patch in a file.
pub struct Patch {
    pub changes: Changes,
    pub file: PathBuf,
    _folder: TempDir,
}

/// The hub's patch, which is the one that the console shows. Only this machine's repository has one that was kept from
/// the hub, or that the worker has not sent yet.
pub async fn patch_of(client: &Client, task: &Task, here: Option<&LocalCheckout>) -> Result<Option<Patch>> {
    let mut changes = task.changes.clone();
    if let (Some(here), TaskState::Failed | TaskState::Canceled) = (here, task.state) {
        changes = here.repository.changes_of_stopped(&task.id, task.attempt).await?.or(changes);
    }
    if task.last_steps.len() > 1 {
        changes = Some(of_last_steps(client, task, here).await?);
    }
    let Some(changes) = changes else { return Ok(None) };
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut file = folder.path().join("patch");
    if let Some(id) = task.patch().filter(|_| task.changes.as_ref() == Some(&changes)) {
        file = download_patch(client, id, folder.path()).await.context("cannot download the patch")?;
    } else if !match here {
        Some(here) => here.repository.write_patch(&changes, &file).await?,
        None => false,
    } {
        let advice = format!("Run this in the agent's repository, which has the branch {}.", changes.branch);
        return Err(ErrorKind::Failed.because(
            "the patch or the work that it builds on holds a secret or is larger than the hub stores, so the hub does not have it",
            advice,
        ));
    }
    Ok(Some(Patch { changes, file, _folder: folder }))
}

/// The hub reads no repository, so the changes of several last steps are merged here.
async fn of_last_steps(client: &Client, plan: &Task, here: Option<&LocalCheckout>) -> Result<Changes> {
    let Some(here) = here else {
        let fault = "the plan has several last steps, whose changes are merged with git";
        return Err(ErrorKind::Failed.because(fault, "Run this in a checkout of their project."));
    };
    let last = || plan.steps.iter().filter(|step| plan.last_steps.contains(&step.name));
    let steps: Vec<_> = last().filter_map(|step| Some((step.name.clone(), step.changes.clone()?))).collect();
    let combined = match here.repository.combine(&steps).await {
        Ok(None) => here.combine_from_patches(client, &with_earlier_steps(client, plan, &steps).await?).await,
        combined => combined,
    };
    let (fault, advice) = match combined {
        Ok(Some(changes)) => return Ok(changes),
        Ok(None) => (
            "the plan's last steps have not all changed this project".into(),
            "Take each in a checkout of its own project",
        ),
        Err(error) => (format!("{}, so nothing is changed", error.downcast::<StepConflict>()?), "Take one of them"),
    };
    let line = |step: &StepResult| {
        Some(format!("\nerrandry task apply {}   # {}", step.task.as_ref()?, escape::line(&step.name, 80)))
    };
    Err(ErrorKind::Failed.because(fault, format!("{advice}:{}", last().filter_map(line).collect::<String>())))
}

/// The changes of these steps and of all that they build on, each after those.
async fn with_earlier_steps(client: &Client, plan: &Task, last: &[(String, Changes)]) -> Result<Vec<EarlierChanges>> {
    let mut pending: Vec<_> = last.iter().map(|(_, changes)| changes.commit.clone()).collect();
    let mut found = BTreeMap::new();
    while let Some(commit) = pending.pop() {
        if found.contains_key(&commit) {
            continue;
        }
        // A step that changes nothing has the commit of the one before it.
        for step in plan.steps.iter().filter(|step| step.changes.as_ref().is_some_and(|own| own.commit == commit)) {
            let Some((id, changes)) = step.task.as_ref().zip(step.changes.clone()) else { continue };
            let task = client.task(id).await?;
            let (patch, worktree) = (task.patch(), task.worktree.unwrap_or_default());
            let (step, history) = (step.name.clone(), worktree.history);
            let own = EarlierChanges { step, changes, patch, history, builds_on: Vec::new() };
            let builds_on = &mut found.entry(commit.clone()).or_insert(own).builds_on;
            builds_on.extend(worktree.merged.into_iter().filter(|earlier| *earlier != commit));
            pending.extend_from_slice(builds_on);
        }
    }
    let mut ordered = Vec::new();
    while let Some(next) = found.values().find(|own| !own.builds_on.iter().any(|earlier| found.contains_key(earlier))) {
        ordered.extend(found.remove(&next.changes.commit.clone()));
    }
    Ok(ordered.into_iter().chain(found.into_values()).collect())
}
