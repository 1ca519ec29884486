//! Choosing the files that a task begins with.

use std::path::PathBuf;

use anyhow::{Context, Result};
use errandry_client::api::{Checkout, StartedFrom, is_commit_id, log_kind};
use errandry_files::{read_value, write_value};

use crate::opening::Opener;
use crate::record::Record;
use crate::snapshot::ScratchIndex;
use crate::submission::commit_files;

/// The files that a task is to begin with.
pub struct Start {
    pub from: StartedFrom,
    pub commit: String,
    pub subfolder: PathBuf,
}

impl Opener<'_> {
    /// The files of the caller or the parent, if they are in this agent's repository.
    pub async fn given_start(&self) -> Result<Option<Start>> {
        let (task, repository) = (self.task(), &self.settings.checkout.repository);
        let is_usable = |checkout: &&Checkout| {
            checkout.repository == repository.id()
                && is_commit_id(&checkout.commit)
                && Checkout::is_inside(&checkout.folder)
        };
        if let Some(checkout) = task.checkout.as_ref().filter(is_usable) {
            if let Some(commit) = repository.git.commit_named(&checkout.commit).await? {
                let from = if task.parent_worktree.is_some() { StartedFrom::Parent } else { StartedFrom::Caller };
                return Ok(Some(Start { from, commit, subfolder: checkout.folder.clone().into() }));
            }
            self.claim.log_line(log_kind::NOTICE, "The caller's files are not in this agent's repository.");
        }
        let Some(parent) = &task.parent_worktree else { return Ok(None) };
        let Some(record) = repository.records().into_iter().rfind(|record| record.task == *parent) else {
            return Ok(None);
        };
        let commit = self.parents_files(&record).await.context("cannot record the files of the parent's worktree")?;
        Ok(Some(Start { from: StartedFrom::Parent, commit, subfolder: record.subfolder }))
    }

    /// For a child that was submitted with no checkout. The first branch of a fan-out to begin records them for all.
    async fn parents_files(&self, parent: &Record) -> Result<String> {
        let (task, repository) = (self.task(), &self.settings.checkout.repository);
        let group =
            task.parent.as_ref().map(|above| &above.id).filter(|above| **above != parent.task).unwrap_or(&task.id);
        let note = repository.state().join(&parent.name).join(format!("start-{}", hex::encode(group)));
        let _turn = repository.lock("children").await?;
        if let Some(commit) = read_value(&note)? {
            return Ok(commit);
        }
        let commit = match parent.has_folder() {
            true => commit_files(&repository.git_in(parent), &repository.admin(parent).join("index")).await?,
            false => parent.latest().into(),
        };
        write_value(&note, &commit)?;
        Ok(commit)
    }

    pub async fn own_start(&self) -> Result<Start> {
        let (git, subfolder) = (&self.settings.checkout.git, self.settings.checkout.subfolder.clone());
        let commit = match git.commit_named("HEAD").await? {
            Some(head) => head,
            None => git.commit(&ScratchIndex::empty(git)?.write_tree().await?, &[], "Start with no files").await?,
        };
        Ok(Start { from: StartedFrom::Agent, commit, subfolder })
    }
}
