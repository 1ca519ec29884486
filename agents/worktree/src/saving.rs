//! Committing what is in a worktree, and keeping its base in step with the caller.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use errandry_client::api::Changes;

use crate::objects::Merge;
use crate::record::{Phase, Record, Worktree};
use crate::snapshot::{HiddenEdits, ScratchIndex, Snapshot};
use crate::submodules;

impl Worktree {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let (record, admin) = (&self.record, self.admin());
        ensure!(admin.is_dir(), "git no longer knows the worktree {}, so it is left as it is", record.folder.display());
        let mut snapshot =
            Snapshot::take(&self.git(), &admin.join("index"), HiddenEdits::Taken, &record.prepared).await?;
        snapshot.keep_to_work(&record.base, &record.prepared).await?;
        Ok(snapshot)
    }

    /// Commits the folder's files to the branch, after any commits of the agent's own.
    pub async fn save(&mut self) -> Result<()> {
        if !self.record.has_folder() {
            return Ok(());
        }
        let commit = self.commit_files().await?;
        (self.record.tip, self.record.pending) = (commit, None);
        self.move_branch().await?;
        self.enter(Phase::Saved)
    }

    /// The same for an agent that waits for an answer, perhaps to run `git commit` itself. Nothing that it sees changes.
    pub async fn save_aside(&mut self) -> Result<()> {
        let commit = self.commit_files().await?;
        self.record.pending = Some(commit).filter(|commit| *commit != self.record.tip);
        if let Some(pending) = &self.record.pending {
            self.objects().set_ref(&self.record.aside_ref(), pending).await?;
        }
        self.enter(Phase::Asking)
    }

    async fn commit_files(&mut self) -> Result<String> {
        let (git, snapshot) = (self.git(), self.snapshot().await?);
        let (head, branch) = (git.commit_named("HEAD").await?, git.commit_named(&self.record.branch_ref()).await?);
        if let Some(head) = &head {
            self.move_base_to_fork(head, &snapshot.tree).await?;
        }
        self.give_up_setups_edits(&snapshot.tree).await?;

        let record = &self.record;
        let has_committed = head.iter().chain(&branch).any(|own| *own != record.tip);
        let commit = match &record.pending {
            Some(pending) if !has_committed && git.tree_of(pending).await? == snapshot.tree => pending.clone(),
            _ => {
                let after = [head.as_deref(), branch.as_deref(), Some(&record.tip), Some(&record.base)];
                let message = format!("Work of {} on task {}", record.agent, record.task);
                git.commit(&snapshot.tree, &after.into_iter().flatten().collect::<Vec<_>>(), &message).await?
            }
        };
        if has_committed || git.tree_of(&record.tip).await? != snapshot.tree {
            self.record.work = Some(commit.clone());
        }
        let inner = submodules::changed(&git, &snapshot.tree).await?;
        let repositories = snapshot.repositories.iter().chain(&inner).map(|path| path.display().to_string());
        let left_out: BTreeSet<_> = repositories.chain(self.ignored_work().await?.into_keys()).collect();
        self.record.left_out = left_out.into_iter().collect();
        Ok(commit)
    }

    /// An agent that branches from an older commit, or resets to one, leaves the caller's later files behind. Measured
    /// from the base, its work would delete those.
    async fn move_base_to_fork(&mut self, head: &str, tree: &str) -> Result<()> {
        let (git, record) = (self.objects(), &mut self.record);
        if head == record.tip || git.is_ancestor(&record.start, head).await? {
            return Ok(());
        }
        let Some(fork) = git.call("merge-base").args([head, &record.start]).answer().await? else { return Ok(()) };
        // After an amend or a rebase it still has them.
        if !git.includes(&fork, tree, &record.start).await? {
            record.before_fork.get_or_insert_with(|| (record.start.clone(), record.base.clone()));
            (record.start, record.base) = (fork.clone(), fork);
        }
        Ok(())
    }

    /// Where the agent's edits rest on those of `setup`, as in a lock file, they cannot be applied without these.
    async fn give_up_setups_edits(&mut self, tree: &str) -> Result<()> {
        let (git, Record { start, base, .. }) = (self.git(), &self.record);
        if start != base
            && let Merge::Conflict(files) = self.objects().merge(base, start, tree).await?
        {
            let index = ScratchIndex::empty(&git)?;
            index.git.call("read-tree").arg(base).run().await?;
            index.reset(&files, start).await?;
            let message = "Leave to the agent the files that it has changed after the setup";
            self.record.base = git.commit(&index.write_tree().await?, &[base], message).await?;
        }
        Ok(())
    }

    /// Takes up where a process that has died left off.
    pub async fn recover(&mut self) -> Result<()> {
        if matches!(self.record.phase, Phase::Working | Phase::Restoring) {
            self.end_processes().await?;
        }
        match self.record.phase {
            Phase::Absent => Ok(()),
            _ if !self.record.has_folder() => self.remove_folder().await,
            Phase::Restoring => self.restore(true).await,
            Phase::Working => self.save().await,
            Phase::Asking | Phase::Saved => Ok(()),
        }
    }

    /// All of the agent's work that has not been applied, as it was last saved.
    ///
    /// A step that has undone all that it began with has changes of no files. Without them, a merge would bring that back.
    pub async fn changes(&self) -> Result<Option<Changes>> {
        let record = &self.record;
        if record.base == record.latest() {
            return Ok(None);
        }
        let changes = self.objects().changes(&record.branch(), &record.base, record.latest()).await?;
        Ok(Some(changes).filter(|changes| changes.files > 0 || !record.merged.is_empty()))
    }

    /// Makes the changes that `task apply` has taken a part of the base.
    pub async fn take_account_of_applied(&mut self) -> Result<()> {
        let (git, record) = (self.objects(), &self.record);
        let applied = self.repository.applied(record);
        let Some(applied) = applied.filter(|applied| record.noted_applied.as_ref() != Some(&applied.commit)) else {
            return Ok(());
        };
        let message = "The caller's files, with the changes that it has applied";
        let with_applied = async |commit: &str| git.merge(&applied.base, commit, &applied.commit).await;
        if let Some((start, base)) =
            with_applied(&record.start).await?.clean().zip(with_applied(&record.base).await?.clean())
        {
            let start = git.commit(&start, &[&record.start, &applied.commit], message).await?;
            self.record.base = git.commit(&base, &[&start, &record.base], message).await?;
            self.record.start = start;
        }
        self.record.noted_applied = Some(applied.commit);
        Ok(())
    }

    /// Puts the agent's work on top of the caller's new files. Returns false, and changes nothing, if the two conflict.
    pub async fn follow(&mut self, start: &str) -> Result<bool> {
        let git = self.objects();
        let Some(base) = git.merge(&self.record.start, &self.record.base, start).await?.clean() else {
            return Ok(false);
        };
        let base = git.commit(&base, &[start], "What the worktree's setup has changed").await?;
        let has_followed = self.rebase(base, "Take in the caller's files").await?;
        if has_followed {
            self.record.start = start.into();
        }
        Ok(has_followed)
    }

    /// Puts the agent's work on another base. Returns false, and changes nothing, if the two conflict.
    pub async fn rebase(&mut self, base: String, message: &str) -> Result<bool> {
        let (git, record) = (self.objects(), &self.record);
        if base == record.base {
            return Ok(true);
        }
        let Some(tree) = git.merge(&record.base, &record.tip, &base).await?.clean() else { return Ok(false) };
        self.record.tip = match record.work {
            Some(_) => git.commit(&tree, &[&record.tip, &base], message).await?,
            None => git.commit(&tree, &[&base], message).await?,
        };
        self.record.base = base;
        Ok(true)
    }
}
