//! Commits, trees and refs. Nothing here touches an index or a folder.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use errandry_client::api::{Changes, is_commit_id};
use errandry_text::counted;

use crate::git::{Git, checked, paths_in};

/// What two sides come to.
pub enum Merge {
    /// With the tree.
    Clean(String),
    /// With the files.
    Conflict(Vec<String>),
}

/// With the files.
#[derive(Debug)]
pub struct Conflict(pub Vec<String>);

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the changes conflict in {}", counted(self.0.len(), "file"))
    }
}

impl std::error::Error for Conflict {}

impl Merge {
    pub fn tree(self) -> Result<String, Conflict> {
        match self {
            Self::Clean(tree) => Ok(tree),
            Self::Conflict(files) => Err(Conflict(files)),
        }
    }

    pub fn clean(self) -> Option<String> {
        self.tree().ok()
    }
}

impl Git {
    /// The id of the commit that `name` stands for, if the repository has it.
    pub async fn commit_named(&self, name: &str) -> Result<Option<String>> {
        self.call("rev-parse --quiet --verify --end-of-options").arg(format!("{name}^{{commit}}")).answer().await
    }

    pub async fn has_commit(&self, id: &str) -> Result<bool> {
        Ok(is_commit_id(id) && self.commit_named(id).await?.is_some())
    }

    /// Whether the base and the commit of these changes are both here.
    pub async fn has_commits_of(&self, changes: &Changes) -> Result<bool> {
        Ok(self.has_commit(&changes.base).await? && self.has_commit(&changes.commit).await?)
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.call("rev-parse --verify --end-of-options").arg(format!("{commit}^{{tree}}")).text().await
    }

    pub async fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool> {
        Ok(self.call("merge-base --is-ancestor").args([earlier, later]).answer().await?.is_some())
    }

    /// A commit with this tree that descends from all of `after`. That is one of them, if one will do.
    pub async fn commit(&self, tree: &str, after: &[&str], message: &str) -> Result<String> {
        let mut parents = after.to_vec();
        parents.dedup();
        if parents.len() > 1 {
            let independent = self.call("merge-base --independent").args(&parents).text().await?;
            parents = independent.lines().filter_map(|id| after.iter().copied().find(|own| *own == id)).collect();
        }
        match parents[..] {
            [only] if self.tree_of(only).await? == tree => Ok(only.into()),
            _ => self.new_commit(tree, &parents, message).await,
        }
    }

    async fn new_commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        self.call("commit-tree --no-gpg-sign").args(parents).args(["-m", message, tree]).text().await
    }

    pub async fn set_ref(&self, name: &str, commit: &str) -> Result<()> {
        self.call("update-ref --no-deref").args([name, commit]).run().await.map(drop)
    }

    /// `ours` with all that was changed from `base` to `theirs`. Each is a tree or a commit.
    pub async fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<Merge> {
        let (base, ours, theirs) = tokio::try_join!(self.tree_of(base), self.tree_of(ours), self.tree_of(theirs))?;
        if base == theirs || ours == theirs {
            return Ok(Merge::Clean(ours));
        }
        if base == ours {
            return Ok(Merge::Clean(theirs));
        }
        // Before git 2.40, only ancestry can name the base.
        let base = self.new_commit(&base, &[], "base").await?;
        let sides =
            [self.new_commit(&ours, &[&base], "ours").await?, self.new_commit(&theirs, &[&base], "theirs").await?];
        self.merge_commits(&sides).await
    }

    /// Whether `ours` already has all that was changed from `base` to `theirs`.
    pub async fn includes(&self, base: &str, ours: &str, theirs: &str) -> Result<bool> {
        Ok(self.merge(base, ours, theirs).await?.clean() == Some(self.tree_of(ours).await?))
    }

    /// With the base that their ancestry gives.
    pub async fn merge_commits(&self, sides: &[String; 2]) -> Result<Merge> {
        let output = self.call("merge-tree --write-tree --name-only --no-messages -z").args(sides).output().await?;
        let has_conflict = output.status.code() == Some(1) && !output.stdout.is_empty();
        let listed = if has_conflict { output.stdout } else { checked("merge-tree", output)? };
        let mut words = paths_in(&listed).map(|word| word.display().to_string());
        let tree = words.next().context("git merge-tree has named no tree")?;
        // A file that is in a folder's way is listed with its side after its name.
        let plain = |file: String| sides.iter().fold(file, |file, side| file.replace(&format!("~{side}"), ""));
        Ok(if has_conflict { Merge::Conflict(words.map(plain).collect()) } else { Merge::Clean(tree) })
    }

    pub async fn differing_files(&self, one: &str, other: &str) -> Result<BTreeSet<PathBuf>> {
        Ok(self.call("diff-tree -r --name-only -z").args([one, other]).paths().await?.into_iter().collect())
    }

    pub async fn changes(&self, branch: &str, base: &str, commit: &str) -> Result<Changes> {
        let line = self.call("diff-tree -r -M --ignore-submodules=all --shortstat").args([base, commit]).text().await?;
        let count = |noun: &str| {
            let parts = line.split(", ").filter_map(|part| part.split_once(' '));
            parts.filter(|(_, words)| words.starts_with(noun)).find_map(|(number, _)| number.parse().ok()).unwrap_or(0)
        };
        Ok(Changes {
            branch: branch.into(),
            base: base.into(),
            commit: commit.into(),
            files: count("file"),
            insertions: count("insertion"),
            deletions: count("deletion"),
        })
    }

    /// No setting of the user's changes its form.
    pub async fn write_patch(&self, changes: &Changes, file: &Path) -> Result<()> {
        let call =
            self.call("diff-tree -r -M --ignore-submodules=all --patch --binary --full-index --output").arg(file);
        call.args(["--end-of-options", &changes.base, &changes.commit]).run().await.map(drop)
    }
}
