//! Merging a task's patch into a checkout. The merge is worked out apart, so a conflict changes no file.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use errandry_client::api::{Changes, is_commit_id};

use crate::backup::Backup;
use crate::git::{Call, text_of};
use crate::objects::Merge;
use crate::record::AppliedChanges;
use crate::snapshot::{HiddenEdits, ScratchIndex, Snapshot};
use crate::{LocalCheckout, StepConflict};

#[derive(Debug, PartialEq, Eq)]
pub enum Applied {
    /// With the files that have changed, each after git's letter for how: `A`, `D`, `M` or `T`.
    Done(Vec<(String, String)>),
    /// The checkout has all of it already.
    Already,
    /// With the files. Nothing has changed.
    Conflict(Vec<String>),
}

/// The trees before and after a patch.
pub(crate) struct Sides {
    pub base: String,
    pub theirs: String,
}

/// What a checkout may have got from a plan before that was retried.
#[derive(Default)]
pub struct BeforeRetry<'a> {
    /// The changes of the earlier plans, with their patches. The first that the checkout has is replaced.
    pub plans: Vec<(&'a Changes, &'a Path)>,
    /// Those of the steps that were kept, for when the hub no longer has those plans.
    pub kept: Vec<&'a Changes>,
}

impl ScratchIndex {
    /// The call that puts a patch into it.
    fn applying(&self) -> Call {
        self.git.call("apply --cached --allow-empty --whitespace=nowarn --no-ignore-whitespace")
    }
}

impl LocalCheckout {
    /// It changes files alone, and leaves the index and `HEAD` as they are.
    pub async fn apply(&self, changes: &Changes, patch: &Path, before: &BeforeRetry<'_>) -> Result<Applied> {
        self.check_version()?;
        let (git, _turn) = (&self.repository.git, self.repository.lock("applying").await?);
        let mut ours = Snapshot::take(&self.git, &self.index, HiddenEdits::Taken, &[]).await?;
        let replaced = self.replaced_by(changes, &before.plans, &ours.tree).await?;
        let mut onto = ours.tree.clone();
        if let Some(Sides { base, theirs }) = &replaced {
            self.add_what_is_in_the_way(&mut ours, theirs, base).await?;
            onto = match git.merge(theirs, &ours.tree, base).await? {
                Merge::Clean(tree) => tree,
                Merge::Conflict(files) => return Ok(Applied::Conflict(files)),
            };
        }
        let Sides { mut base, theirs } = match self.sides(changes, patch, &onto).await? {
            Ok(sides) => sides,
            Err(files) => return Ok(Applied::Conflict(files)),
        };
        let without_obstacles = ours.tree.clone();
        self.add_what_is_in_the_way(&mut ours, &base, &theirs).await?;
        let onto = match git.merge(&without_obstacles, &onto, &ours.tree).await? {
            Merge::Clean(tree) => tree,
            Merge::Conflict(files) => return Ok(Applied::Conflict(files)),
        };
        let records = self.repository.records();
        let noted = records.iter().filter_map(|record| self.repository.applied(record)).collect();
        // Clean-up removes a note with its branch.
        let kept = |step: &&Changes| AppliedChanges { base: step.base.clone(), commit: step.commit.clone() };
        for earlier in [noted, before.kept.iter().map(kept).collect()] {
            if let Some(later) = self.base_after(earlier, changes, &onto).await? {
                base = later;
                break;
            }
        }
        // Outside the checkout no merge driver applies. One could drop a change, or add it a second time.
        let merged = match git.merge(&base, &onto, &theirs).await? {
            Merge::Clean(tree) => tree,
            Merge::Conflict(files) => return Ok(Applied::Conflict(files)),
        };
        let files = self.write(&ours, &merged).await?;
        let record = records.into_iter().find(|record| record.branch() == changes.branch);
        if let Some(record) = record.filter(|_| is_commit_id(&changes.base) && is_commit_id(&changes.commit)) {
            let applied = AppliedChanges { base: changes.base.clone(), commit: changes.commit.clone() };
            self.repository.note_applied(&record, &applied)?;
        }
        Ok(if files.is_empty() { Applied::Already } else { Applied::Done(files) })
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

    /// The earlier changes that `ours` has, unless `changes` have started from files that have them too.
    async fn replaced_by(&self, changes: &Changes, earlier: &[(&Changes, &Path)], ours: &str) -> Result<Option<Sides>> {
        let git = &self.repository.git;
        for (own, patch) in earlier {
            let Ok(sides) = self.sides(own, patch, ours).await? else { continue };
            let is_in = async |files: &str| {
                anyhow::Ok(
                    git.merge(&sides.base, files, &sides.theirs).await?.clean() == Some(git.tree_of(files).await?),
                )
            };
            let is_beside =
                own.base == changes.base || git.has_commit(&changes.base).await? && !is_in(&changes.base).await?;
            if is_beside && is_in(ours).await? {
                return Ok(Some(sides));
            }
        }
        Ok(None)
    }

    /// The base is the task's own commit, or else the files that the patch names. A clone that has neither tries the patch
    /// on the files `ours`, and the error names those that it does not fit.
    pub(crate) async fn sides(
        &self,
        changes: &Changes,
        patch: &Path,
        ours: &str,
    ) -> Result<Result<Sides, Vec<String>>> {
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
                    return Ok(Ok(Sides { base: files.write_tree().await?, theirs: ours.into() }));
                }
                scratch = files;
            }
        }
        let base = scratch.write_tree().await?;
        let applied = scratch.applying().arg(patch).output().await?;
        if applied.status.success() {
            return Ok(Ok(Sides { base, theirs: scratch.write_tree().await? }));
        }
        let words = text_of(&applied.stderr);
        let files = refused_files(&words);
        anyhow::ensure!(
            !has_base && !files.is_empty(),
            "git does not take the patch: {}",
            errandry_text::clip(&words, 2000)
        );
        Ok(Err(files))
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
    /// that are among `earlier`, this is the base from which only the rest is merged.
    async fn base_after(
        &self,
        mut earlier: Vec<AppliedChanges>,
        changes: &Changes,
        ours: &str,
    ) -> Result<Option<String>> {
        let git = &self.repository.git;
        if earlier.is_empty() || !git.has_commit(&changes.base).await? || !git.has_commit(&changes.commit).await? {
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
        let has_them = git.merge(&changes.base, ours, &base).await?.clean().is_some_and(|tree| tree == ours);
        Ok(has_them.then_some(base))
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
