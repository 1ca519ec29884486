//! Finding the repository and the checkout around a folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use errandry_client::api::Changes;
use sha2::{Digest, Sha256};

use crate::git::{Git, text_of};

/// The first with `merge-tree --write-tree`.
const OLDEST_GIT: (u32, u32) = (2, 38);

/// What all the checkouts and worktrees of one clone share.
#[derive(Clone, Debug)]
pub struct Repository {
    /// Its `.git`, with no link in the path.
    pub(crate) common: PathBuf,
    pub(crate) git: Git,
}

/// A checkout on this machine, as seen from one of its folders.
#[derive(Clone, Debug)]
pub struct LocalCheckout {
    pub repository: Repository,
    /// Git, at its top.
    pub(crate) git: Git,
    pub(crate) index: PathBuf,
    /// That folder, below the top.
    pub(crate) subfolder: PathBuf,
}

impl Repository {
    pub(crate) fn at(common: PathBuf) -> Self {
        Self { git: Git::at(&common).with("GIT_DIR", &common), common }
    }

    /// What its agents show as their `repository`. It does not give the path away.
    pub fn id(&self) -> String {
        hex::encode(&Sha256::digest(self.common.as_os_str().as_bytes())[..16])
    }

    /// The name by which its user knows it.
    pub(crate) fn name(&self) -> String {
        let named = self.common.ancestors().filter_map(Path::file_name).find(|name| *name != ".git");
        named.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Writes the changes as a patch. Returns false if their commits are not here.
    pub async fn write_patch(&self, changes: &Changes, file: &Path) -> Result<bool> {
        if !self.git.has_commits_of(changes).await? {
            return Ok(false);
        }
        self.git.write_patch(changes, file).await.map(|()| true)
    }
}

impl LocalCheckout {
    /// Whether the folder seems to be in one. This runs no git.
    pub fn is_around(folder: &Path) -> bool {
        folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|above| above.join(".git").exists()))
    }

    pub fn around(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().with_context(|| format!("cannot find {}", folder.display()))?;
        let call = Git::at(&folder).call("rev-parse --show-toplevel --git-common-dir --git-path index");
        let lines =
            call.run_blocking().with_context(|| format!("cannot use the git checkout at {}", folder.display()))?;
        let lines = lines.strip_suffix(b"\n").unwrap_or(&lines).split(|byte| *byte == b'\n');
        let paths: Vec<_> = lines.map(|line| folder.join(OsStr::from_bytes(line))).collect();
        let [top, common, index] =
            <[PathBuf; 3]>::try_from(paths).ok().context("the checkout's path has a line break")?;
        let (top, common) = (top.canonicalize()?, common.canonicalize()?);
        let subfolder = folder.strip_prefix(&top).context("the folder is outside its checkout")?.into();
        Ok(Self { repository: Repository::at(common), git: Git::at(&top), index, subfolder })
    }

    pub fn top(&self) -> &Path {
        self.git.folder()
    }

    /// Fails if this machine's git is too old for worktrees.
    pub fn check_version(&self) -> Result<()> {
        let line = text_of(&self.git.call("version").run_blocking()?);
        let mut numbers = line.split([' ', '.']).filter_map(|word| word.parse().ok());
        let (major, minor) = OLDEST_GIT;
        ensure!(
            numbers.next().zip(numbers.next()) >= Some(OLDEST_GIT),
            "this needs git {major}.{minor} or later, and here is {line}"
        );
        Ok(())
    }
}
