//! What applying a plan has done to a checkout. The plan's retry replaces that, since it may have dropped some of the work.

use std::path::{Path, PathBuf};

use anyhow::Result;
use errandry_client::api::Changes;
use errandry_files::read_value;
use serde::{Deserialize, Serialize};

use crate::apply::Sides;
use crate::git::Git;
use crate::snapshot::ScratchIndex;
use crate::{LocalCheckout, record};

/// Its log keeps the commits for 30 days.
const APPLIED: &str = "refs/errandry/applied";
const PLANS: usize = 100;

/// The plan whose changes are applied.
pub struct PlanIds {
    pub own: String,
    /// The plans of which it is a retry.
    pub retried: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AppliedPlan {
    plan: String,
    /// The base of the plan's changes.
    base: String,
    /// The commits with the checkout's files.
    pub before: String,
    pub after: String,
    /// Whether the checkout still has all of that.
    #[serde(skip)]
    pub is_whole: bool,
}

impl AppliedPlan {
    /// `base`, with this plan's version of those of `files` in which the user had no edits before.
    pub async fn base_for(&self, git: &Git, base: &str, files: &[String]) -> Result<String> {
        let edited = git.differing_files(base, &self.before).await?;
        let files: Vec<_> = files.iter().filter(|file| !edited.contains(Path::new(file))).collect();
        let index = ScratchIndex::empty(git)?;
        index.git.call("read-tree").arg(base).run().await?;
        if !files.is_empty() {
            let taking = "--literal-pathspecs reset -q --no-refresh --pathspec-from-file=- --pathspec-file-nul";
            index.git.call(taking).arg(&self.after).reading_paths(files).run().await?;
        }
        index.write_tree().await
    }

    /// The files that it has changed, and that `merged` does not have as its retry has them.
    pub async fn left_in(&self, git: &Git, merged: &str, retry: &Sides) -> Result<Vec<String>> {
        let (own, of_retry, unlike_retry, unlike_before) = tokio::try_join!(
            git.differing_files(&self.before, &self.after),
            git.differing_files(&retry.base, &retry.theirs),
            git.differing_files(merged, &retry.theirs),
            git.differing_files(merged, &self.before),
        )?;
        let is_left =
            |file: &&PathBuf| if of_retry.contains(*file) { &unlike_retry } else { &unlike_before }.contains(*file);
        Ok(own.iter().filter(is_left).map(|file| file.display().to_string()).collect())
    }
}

impl LocalCheckout {
    fn plans_file(&self) -> PathBuf {
        self.index.with_file_name("errandry-plans.json")
    }

    fn applied_plans(&self) -> Result<Vec<AppliedPlan>> {
        Ok(read_value(&self.plans_file())?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// The latest of the retried plans that the files `ours` have whole, or else the latest that was applied. One that the
    /// retry has begun with does not count.
    pub(crate) async fn applied_before(
        &self,
        plan: &PlanIds,
        changes: Option<&Changes>,
        ours: &str,
    ) -> Result<Option<AppliedPlan>> {
        let (git, mut latest) = (&self.repository.git, None);
        let start = match changes {
            Some(changes) => changes.base.clone(),
            None => self.git.commit_named("HEAD").await?.unwrap_or_default(),
        };
        for earlier in self.applied_plans()?.into_iter().rev().filter(|earlier| plan.retried.contains(&earlier.plan)) {
            if !git.has_commit(&earlier.after).await? {
                continue;
            }
            let has_start = git.has_commit(&start).await?;
            if has_start && git.includes(&earlier.before, &start, &earlier.after).await? {
                continue;
            }
            if (has_start || start == earlier.base) && git.includes(&earlier.before, ours, &earlier.after).await? {
                return Ok(Some(AppliedPlan { is_whole: true, ..earlier }));
            }
            latest.get_or_insert(earlier);
        }
        Ok(latest)
    }

    /// `before` and `after` are the trees without and with the plan's changes.
    pub(crate) async fn note_plan(&self, plan: &str, base: &str, [before, after]: [&str; 2]) -> Result<()> {
        let (git, mut plans) = (&self.repository.git, self.applied_plans()?);
        if before == after || plans.iter().any(|noted| noted.plan == plan) {
            return Ok(());
        }
        let before = git.commit(before, &[], "The files before a plan was applied").await?;
        let after = git.commit(after, &[&before], "The files after a plan was applied").await?;
        git.call("update-ref --create-reflog").args([APPLIED, &after]).run().await?;
        plans.push(AppliedPlan { plan: plan.into(), base: base.into(), before, after, is_whole: true });
        let latest = &plans[plans.len().saturating_sub(PLANS)..];
        record::write(&self.plans_file(), &latest)
    }
}
