//! Merging the changes of a plan's steps: for the step that comes after them, and for the caller who takes them all.
//!
//! A step's changes include those that it began with, and its commit descends from theirs. So git finds the base of two
//! steps by their ancestry. A commit that is made from a patch, in another clone, is given the ancestry that the hub tells of.

use std::fmt;

use anyhow::{Context, Result, ensure};
use errandry_client::Client;
use errandry_client::api::{Changes, EarlierChanges, StartedFrom, is_commit_id, limits, log_kind};
use errandry_text::clip;

use crate::git::Git;
use crate::objects::{Conflict, Merge};
use crate::opening::Opener;
use crate::record::{AppliedChanges, Record};
use crate::{LocalCheckout, Repository, download_patch};

/// How many files in conflict are named.
const NAMED_FILES: usize = 50;
const FROM_A_PATCH: &str = "An earlier step's changes";
const FIXED_TIME: &str = "2000-01-01T00:00:00Z";

#[derive(Debug)]
pub struct StepConflict {
    /// The last is the one that did not merge.
    pub steps: Vec<String>,
    pub files: Vec<String>,
}

impl StepConflict {
    fn new(steps: Vec<String>, files: Vec<String>) -> Self {
        Self { steps, files: files.iter().take(NAMED_FILES).map(|file| clip(file, 300)).collect() }
    }
}

impl fmt::Display for StepConflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (steps, files) = (clip(&self.steps.join(", "), 1000), self.files.join(", "));
        match self.steps.len() {
            1 => write!(f, "the changes of the step {steps} conflict with the files to start from, in {files}"),
            _ => write!(f, "the changes of the steps {steps} conflict in {files}"),
        }
    }
}

impl std::error::Error for StepConflict {}

impl Git {
    async fn is_shallow(&self) -> Result<bool> {
        Ok(self.call("rev-parse --is-shallow-repository").text().await? == "true")
    }

    /// The last commits up to `start`, which a shallow clone may have, and the very first.
    pub async fn history(&self, start: &str) -> Result<Vec<String>> {
        let last = self.call("rev-list --first-parent -n").args([&(limits::HISTORY - 1).to_string(), start]);
        let first = self.call("rev-list --first-parent --max-parents=0").arg(start);
        let (last, first, is_shallow) = tokio::try_join!(last.text(), first.text(), self.is_shallow())?;
        let first = if is_shallow { "0".repeat(first.len()) } else { first };
        Ok(last.lines().filter(|commit| *commit != first).chain([&*first]).map(Into::into).collect())
    }

    async fn is_project_of(&self, step: &EarlierChanges) -> Result<bool> {
        for commit in [&step.changes.base].into_iter().chain(step.history.iter().rev()) {
            if self.has_commit(commit).await? {
                return Ok(true);
            }
        }
        let lacks_first = step.history.last().is_some_and(|first| first.bytes().all(|digit| digit == b'0'));
        ensure!(
            !lacks_first && !self.is_shallow().await?,
            "cannot tell whether the changes of the step {} are for this project, because {} clone is shallow. Run `git fetch --unshallow` there",
            step.step,
            if lacks_first { "its" } else { "this" }
        );
        Ok(false)
    }

    /// A commit with the changes of all these steps on top of `start`. The error may be a [`StepConflict`].
    pub async fn combine(&self, start: &str, steps: &[(String, Changes)]) -> Result<String> {
        let mut tip = start.to_owned();
        for (place, (name, changes)) in steps.iter().enumerate() {
            let clean = |merge, first: usize| match merge {
                Merge::Clean(tree) => Ok(tree),
                Merge::Conflict(files) => {
                    Err(StepConflict::new(steps[first..=place].iter().map(|(name, _)| name.clone()).collect(), files))
                }
            };
            let message = format!("The changes of the step {name}");
            // This leaves out what that step's `setup` had changed.
            let tree = clean(self.merge(&changes.base, start, &changes.commit).await?, place)?;
            let own = self.commit(&tree, &[&changes.commit, start], &message).await?;
            let tree =
                if place == 0 { tree } else { clean(self.merge_commits(&[tip.clone(), own.clone()]).await?, 0)? };
            tip = self.commit(&tree, &[&tip, &own], &message).await?;
        }
        Ok(tip)
    }
}

impl Repository {
    /// The changes of these steps as one. `None` if this repository does not have them all.
    pub async fn combine(&self, steps: &[(String, Changes)]) -> Result<Option<Changes>> {
        let Some((_, first)) = steps.first() else { return Ok(None) };
        for (_, changes) in steps {
            if !self.git.has_commits_of(changes).await? {
                return Ok(None);
            }
        }
        let (tip, branches) = (self.git.combine(&first.base, steps).await?, steps.iter().map(|(_, own)| &*own.branch));
        self.git.changes(&branches.collect::<Vec<_>>().join(" and "), &first.base, &tip).await.map(Some)
    }

    /// Notes that a checkout has the changes of each of these steps that are a part of `applied`, so that clean-up may
    /// remove their branches.
    pub async fn note_steps_applied(&self, steps: &[&Changes], applied: &Changes) -> Result<()> {
        for record in self.records() {
            if let Some(own) = steps.iter().find(|own| own.branch == record.branch())
                && self.git.has_commit(&own.commit).await?
                && self.git.has_commit(&applied.commit).await?
                && self.git.is_ancestor(&own.commit, &applied.commit).await?
                && is_commit_id(&own.base)
            {
                self.note_applied(&record, &AppliedChanges { base: own.base.clone(), commit: own.commit.clone() })?;
            }
        }
        Ok(())
    }
}

impl Opener<'_> {
    /// The record of an earlier step, whose files a plan with no `checkout` goes on from although `HEAD` has moved since.
    pub fn earlier_step(&self) -> Option<Record> {
        let earlier = &self.task().earlier_changes;
        let records = if earlier.is_empty() { Vec::new() } else { self.settings.checkout.repository.records() };
        records.into_iter().find(|record| earlier.iter().any(|step| step.changes.branch == record.branch()))
    }

    /// Puts the earlier steps' changes into a record that has just been given its start.
    pub async fn add_earlier_changes(&self, record: &mut Record) -> Result<()> {
        let (checkout, mut here) = (&self.settings.checkout, Vec::new());
        for earlier in &self.task().earlier_changes {
            if checkout.repository.git.is_project_of(earlier).await? {
                here.push(earlier.clone());
            } else {
                let notice = format!("The changes of the step {} are in another project's repository.", earlier.step);
                self.claim.log_line(log_kind::NOTICE, &notice);
                self.claim.say(notice);
            }
        }
        record.merged = here.iter().map(|earlier| earlier.changes.commit.clone()).collect();
        record.builds_on_withheld = here.iter().any(|earlier| earlier.patch.is_none());
        if !here.is_empty() {
            let tip = checkout.merge_steps(&self.settings.client, &record.start, &here).await?;
            (record.turn_start, record.tip, record.work) = (tip.clone(), tip.clone(), Some(tip));
            record.started_from = StartedFrom::Steps;
        }
        Ok(())
    }
}

impl LocalCheckout {
    /// As one, the changes of the steps on which no other of these builds. `None` if some are in another project.
    pub async fn combine_from_patches(&self, client: &Client, steps: &[EarlierChanges]) -> Result<Option<Changes>> {
        let git = &self.repository.git;
        for step in steps {
            if !git.is_project_of(step).await? {
                return Ok(None);
            }
        }
        let Some(EarlierChanges { changes: last, .. }) = steps.last() else { return Ok(None) };
        let start = match git.has_commit(&last.base).await? {
            true => last.base.clone(),
            false => self.git.commit_named("HEAD").await?.context("this checkout has no commit")?,
        };
        git.changes(&last.branch, &start, &self.merge_steps(client, &start, steps).await?).await.map(Some)
    }

    /// A commit with their changes on top of `start`. Each comes after those that it builds on.
    async fn merge_steps(&self, client: &Client, start: &str, steps: &[EarlierChanges]) -> Result<String> {
        let (git, mut here) = (&self.repository.git, Vec::<(&EarlierChanges, Changes)>::new());
        for step in steps {
            let own = self.commits_of(client, start, step).await?;
            let bases = here.iter().filter(|(base, _)| step.builds_on.contains(&base.changes.commit));
            let after: Vec<_> = [&*own.commit].into_iter().chain(bases.map(|(_, base)| &*base.commit)).collect();
            let commit = git.commit(&git.tree_of(&own.commit).await?, &after, FROM_A_PATCH).await?;
            here.push((step, Changes { commit, ..own }));
        }
        here.retain(|(own, _)| !steps.iter().any(|later| later.builds_on.contains(&own.changes.commit)));
        git.combine(start, &here.into_iter().map(|(step, own)| (step.step.clone(), own)).collect::<Vec<_>>()).await
    }

    /// Another clone makes the commit from the patch. If it lacks the base too, it puts the patch on `start`.
    async fn commits_of(&self, client: &Client, start: &str, earlier: &EarlierChanges) -> Result<Changes> {
        let (git, EarlierChanges { step, changes, patch, .. }) = (&self.repository.git, earlier);
        let has_base = git.has_commit(&changes.base).await?;
        if has_base && git.has_commit(&changes.commit).await? {
            return Ok(changes.clone());
        }
        let id = patch.clone().with_context(|| format!("the hub does not have the patch of the step {step}"))?;
        let folder = tempfile::tempdir()?;
        let file =
            download_patch(client, id, folder.path()).await.context("cannot download an earlier step's patch")?;
        let base = if has_base { &changes.base } else { start };
        let merging = async {
            let sides = self.sides(changes, &file, base).await?;
            anyhow::Ok(git.merge(&sides.base, base, &sides.theirs).await?.tree()?)
        };
        let tree = merging.await.map_err(|error| match error.downcast() {
            Ok(Conflict(files)) => StepConflict::new(vec![step.clone()], files).into(),
            Err(error) => error,
        })?;
        // Each step that makes it gets the same commit, which is then their base.
        let git = git.clone().with("GIT_AUTHOR_DATE", FIXED_TIME).with("GIT_COMMITTER_DATE", FIXED_TIME);
        Ok(Changes { base: base.into(), commit: git.commit(&tree, &[base], FROM_A_PATCH).await?, ..changes.clone() })
    }
}
