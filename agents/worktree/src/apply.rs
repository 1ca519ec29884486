//! Merging a task's patch into a checkout. The merge is worked out apart, so a conflict changes no file.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use errandry_client::api::{Changes, is_commit_id};

use crate::applied_plans::{AppliedPlan, PlanIds};
use crate::backup::Backup;
use crate::git::{Call, text_of};
use crate::objects::{Conflict, Merge};
use crate::record::AppliedChanges;
use crate::snapshot::{HiddenEdits, ScratchIndex, Snapshot};
use crate::{LocalCheckout, StepConflict};

#[derive(Debug, Default)]
pub struct Applied {
    /// The files that have changed, each after git's letter for how: `A`, `D`, `M` or `T`.
    pub files: Vec<(String, String)>,
    /// The files that an earlier plan has changed and that are not as its retry has them, since the user has changed its work.
    pub left: Vec<String>,
}

/// The trees of a merge that has come out clean.
struct Merged {
    /// The checkout's files, without what is replaced.
    before: String,
    after: String,
    left: Vec<String>,
}

/// The trees before and after a patch.
pub(crate) struct Sides {
    pub base: String,
    pub theirs: String,
}

impl ScratchIndex {
    /// The call that puts a patch into it.
    fn applying(&self) -> Call {
        self.git.call("apply --cached --allow-empty --whitespace=nowarn --no-ignore-whitespace")
    }
}

impl LocalCheckout {
    /// It changes files alone, and leaves the index and `HEAD` as they are. A plan with no changes may still replace some.
    /// The error may be a [`Conflict`], and nothing has changed then.
    pub async fn apply(&self, patch: Option<(&Changes, &Path)>, plan: Option<&PlanIds>) -> Result<Applied> {
        if patch.is_none() && plan.is_none_or(|plan| plan.retried.is_empty()) {
            return Ok(Applied::default());
        }
        self.check_version()?;
        let _turn = self.repository.lock("applying").await?;
        let changes = patch.map(|(changes, _)| changes);
        let mut ours = Snapshot::take(&self.git, &self.index, HiddenEdits::Taken, &[]).await?;
        let earlier = match plan {
            Some(plan) => self.applied_before(plan, changes, &ours.tree).await?,
            None => None,
        };
        let Merged { before, after, left } = self.merged(&mut ours, earlier, patch).await?;
        let files = self.write(&ours, &after).await?;
        if let Some((plan, changes)) = plan.zip(changes) {
            self.note_plan(&plan.own, &changes.base, [&before, &after]).await?;
        }
        if let Some(Changes { branch, base, commit, .. }) = changes
            && let Some(record) = self.repository.records().iter().find(|record| record.branch() == *branch)
            && is_commit_id(base)
            && is_commit_id(commit)
        {
            self.repository.note_applied(record, &AppliedChanges { base: base.clone(), commit: commit.clone() })?;
        }
        Ok(Applied { files, left })
    }

    /// An earlier plan is undone only if it is whole. Otherwise, what is left of it cannot be told from the user's own work.
    async fn merged(
        &self,
        ours: &mut Snapshot,
        earlier: Option<AppliedPlan>,
        patch: Option<(&Changes, &Path)>,
    ) -> Result<Merged> {
        // Outside the checkout no merge driver applies. One could drop a change, or add it a second time.
        let git = &self.repository.git;
        let (whole, edited) = match earlier {
            Some(AppliedPlan { is_whole: true, .. }) => (earlier, None),
            _ => (None, earlier),
        };
        let near = self.without(ours, whole.as_ref()).await?;
        let sides = match patch {
            Some((changes, file)) => self.sides(changes, file, &near).await?,
            None => Sides { base: near.clone(), theirs: near },
        };
        // This may add to `ours`, so the plan is undone once more.
        self.add_what_is_in_the_way(ours, &sides.base, &sides.theirs).await?;
        let before = self.without(ours, whole.as_ref()).await?;
        let later = match patch {
            Some((changes, _)) => self.base_after_applied(changes, &before).await?,
            None => None,
        };
        let mut merge = git.merge(later.as_ref().unwrap_or(&sides.base), &before, &sides.theirs).await?;
        if let (Some(edited), Merge::Conflict(files)) = (&edited, &merge) {
            merge = git.merge(&edited.base_for(&self.git, &sides.base, files).await?, &before, &sides.theirs).await?;
        }
        let after = merge.tree()?;
        let left = match edited {
            Some(edited) => edited.left_in(git, &after, &sides).await?,
            None => Vec::new(),
        };
        Ok(Merged { before, after, left })
    }

    /// The tree of `ours`, with what this plan has brought undone.
    async fn without(&self, ours: &mut Snapshot, plan: Option<&AppliedPlan>) -> Result<String> {
        let Some(AppliedPlan { before, after, .. }) = plan else { return Ok(ours.tree.clone()) };
        self.add_what_is_in_the_way(ours, after, before).await?;
        Ok(self.repository.git.merge(after, &ours.tree, before).await?.tree()?)
    }

    /// Writes all of the files that differ in `merged`, or none.
    async fn write(&self, ours: &Snapshot, merged: &str) -> Result<Vec<(String, String)>> {
        let entries = self.git.call("diff-tree -r --name-status -z").args([&ours.tree, merged]).paths().await?;
        let entries = entries.as_chunks::<2>().0;
        let paths: Vec<_> = entries.iter().map(|[_, path]| path.clone()).collect();
        let backup = Backup::of(self.top(), &paths, &self.repository.state())?;
        // A second name changes a file's times, by which git would take it for edited.
        ours.index.git.call("update-index -q --refresh").run().await?;
        let writing = ours.index.git.call("-c core.sparseCheckout=false read-tree -m -u").args([&ours.tree, merged]);
        if let Err(error) = writing.run().await {
            backup.put_back().with_context(|| format!("{error:#}"))?;
            return Err(error.context("cannot write the merged files, so nothing is changed"));
        }
        Ok(entries.iter().map(|[letter, path]| (letter.display().to_string(), path.display().to_string())).collect())
    }

    /// The base is the task's own commit, or else the files that the patch names. A clone that has neither tries the patch
    /// on the files `ours`, and those that it does not fit are a [`Conflict`].
    pub(crate) async fn sides(&self, changes: &Changes, patch: &Path, ours: &str) -> Result<Sides> {
        let mut scratch = ScratchIndex::empty(&self.git)?;
        let succeeds = async |call: Call| anyhow::Ok(call.output().await?.status.success());
        let mut has_base =
            is_commit_id(&changes.base) && succeeds(scratch.git.call("read-tree").arg(&changes.base)).await?;
        if !has_base {
            let files = ScratchIndex::empty(&self.git)?;
            files.git.call("read-tree").arg(ours).run().await?;
            let flag = OsString::from_iter(["--build-fake-ancestor=".as_ref(), scratch.path.as_os_str()]);
            has_base = succeeds(files.git.call("apply").arg(flag).arg(patch)).await?
                && succeeds(scratch.git.call("write-tree")).await?;
            if !has_base {
                if succeeds(files.applying().arg("--reverse").arg(patch)).await? {
                    return Ok(Sides { base: files.write_tree().await?, theirs: ours.into() });
                }
                scratch = files;
            }
        }
        let base = scratch.write_tree().await?;
        let applied = scratch.applying().arg(patch).output().await?;
        if applied.status.success() {
            return Ok(Sides { base, theirs: scratch.write_tree().await? });
        }
        let words = text_of(&applied.stderr);
        let files = refused_files(&words);
        anyhow::ensure!(
            !has_base && !files.is_empty(),
            "git does not take the patch: {}",
            errandry_text::clip(&words, 2000)
        );
        Err(Conflict(files).into())
    }

    /// Git would write over an ignored file. As a part of `ours`, such a file is a conflict instead.
    async fn add_what_is_in_the_way(&self, ours: &mut Snapshot, base: &str, theirs: &str) -> Result<()> {
        let written = self.git.call("diff-tree -r --name-only --diff-filter=A -z").args([base, theirs]).paths().await?;
        let obstacle = |path: &PathBuf| {
            let mut steps: Vec<_> = path.ancestors().filter(|step| !step.as_os_str().is_empty()).collect();
            steps.reverse();
            let found =
                steps.into_iter().map_while(|step| Some((step, self.top().join(step).symlink_metadata().ok()?)));
            found.filter(|(step, found)| !found.is_dir() || step == path).map(|(step, _)| step.to_owned()).next()
        };
        let obstacles: BTreeSet<_> = written.iter().filter_map(obstacle).collect();
        if !obstacles.is_empty() {
            let adding = ours
                .index
                .git
                .call("--literal-pathspecs add --force --sparse --pathspec-from-file=- --pathspec-file-nul");
            adding.reading_paths(obstacles).run().await?;
            ours.tree = ours.index.write_tree().await?;
        }
        Ok(())
    }

    /// A turn's changes include those of the turns before it, and a step's those of the steps. If the checkout has the ones
    /// that were applied before, this is the base from which only the rest is merged.
    async fn base_after_applied(&self, changes: &Changes, ours: &str) -> Result<Option<String>> {
        let records = self.repository.records();
        let mut earlier: Vec<_> = records.iter().filter_map(|record| self.repository.applied(record)).collect();
        let git = &self.repository.git;
        if earlier.is_empty() || !git.has_commits_of(changes).await? {
            return Ok(None);
        }
        let included = git.call("rev-list").args([&changes.commit, "--not", &changes.base]).text().await?;
        let included: BTreeSet<_> = included.lines().collect();
        earlier.retain(|part| included.contains(&*part.commit));
        if earlier.is_empty() {
            return Ok(None);
        }
        let latest = git.call("merge-base --independent").args(earlier.iter().map(|part| &part.commit)).text().await?;
        let mut parts = Vec::new();
        for AppliedChanges { base, commit } in earlier {
            if latest.lines().any(|line| line == commit) && git.has_commit(&base).await? {
                parts.push((String::new(), Changes { base, commit, ..Changes::default() }));
            }
        }
        let base = match git.combine(&changes.base, &parts).await {
            Err(error) if error.is::<StepConflict>() => return Ok(None),
            base => base?,
        };
        Ok(git.includes(&changes.base, ours, &base).await?.then_some(base))
    }
}

/// The files about which `git apply` has complained.
fn refused_files(words: &str) -> Vec<String> {
    const COMPLAINTS: [&str; 3] = [": patch does not apply", ": does not exist in index", ": already exists in index"];
    let file = |line: &str| {
        COMPLAINTS.iter().find_map(|end| Some(line.strip_prefix("error: ")?.strip_suffix(end)?.to_owned()))
    };
    words.lines().filter_map(file).collect()
}
