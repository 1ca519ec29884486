//! What is known of each worktree. It is kept in the repository's `.git/errandry/NAME/`, beside the worktree's lock.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use errandry_client::api::{StartedFrom, Timestamp};
use errandry_files::{create_private, open_private, write_value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Repository;
use crate::git::Git;

const RECORD: &str = "record.json";
const APPLIED: &str = "applied.json";
/// A lock on a file has no signal that can be waited for and given up.
const LOCK_PAUSE: Duration = Duration::from_millis(20);

/// What the folder holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Nothing of value. It is gone, or half made, or half removed.
    #[default]
    Absent,
    /// Its files are to become those of `tip`, and what differs from them is no work of the agent's.
    Restoring,
    /// Work that no commit may have.
    Working,
    /// The files of `pending`. The agent waits for an answer, so its branch and index are as it has left them.
    Asking,
    /// The files of `tip`.
    Saved,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub name: String,
    pub agent: String,
    pub folder: PathBuf,
    pub phase: Phase,
    /// The hub's id for the session whose later turns go on in it.
    pub session: Option<String>,
    pub opened_at: Timestamp,
    pub idle_time: Duration,
    /// When clean-up next looks at it.
    pub kept_until: Timestamp,

    /// The latest task, and what is known of its turn.
    pub task: String,
    pub attempt: u32,
    pub previous_turn: Option<String>,
    pub started_from: StartedFrom,
    /// The commits of the earlier steps' changes that it began with.
    pub merged: Vec<String>,
    /// Whether the patch of one of those was kept from the hub.
    pub builds_on_withheld: bool,
    /// The commits by which another clone knows the project.
    pub history: Vec<String>,
    /// Where the agent starts, below the top.
    pub subfolder: PathBuf,
    /// How often a failed check has gone back to the agent.
    pub rounds: u32,
    /// Whether the hub has yet to hear what the attempt has changed.
    pub is_unreported: bool,
    pub patch: Option<UploadedPatch>,

    /// The commit with the caller's files.
    pub start: String,
    /// That, with what `setup` has changed. The agent's work is all that differs from it.
    pub base: String,
    /// What `tip` was as the turn began.
    pub turn_start: String,
    /// What `start` and `base` were then, if the agent has since gone back to an older commit.
    pub before_fork: Option<(String, String)>,
    /// Where the branch is, or is about to be.
    pub tip: String,
    pub pending: Option<String>,
    /// The latest commit with which the agent has changed anything.
    pub work: Option<String>,
    /// The applied commit that `start` and `base` take account of.
    pub noted_applied: Option<String>,
    /// The tree that was checked last, and whether it passed.
    pub checked: Option<(String, bool)>,

    /// The ignored paths that `copy` and `setup` have made.
    pub prepared: Vec<String>,
    /// Ignored paths that are no work of the agent's, for as long as they have these stamps.
    pub stamps: BTreeMap<String, String>,
    /// The work in the folder that no commit can hold.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UploadedPatch {
    pub base: String,
    pub commit: String,
    pub file: String,
}

/// The changes of a worktree that were last put into a checkout. It has a file of its own, as a task may hold the lock.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AppliedChanges {
    pub base: String,
    pub commit: String,
}

/// A worktree whose lock this process holds.
pub struct Worktree {
    pub repository: Repository,
    pub record: Record,
    pub lock: Arc<File>,
}

impl Record {
    pub fn branch(&self) -> String {
        format!("errandry/{}", self.name)
    }

    pub fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.branch())
    }

    /// Keeps `pending`, or whatever else was in the folder after a check or a crash.
    pub fn aside_ref(&self) -> String {
        format!("refs/errandry/aside/{}", self.name)
    }

    /// The commit with the folder's files, as they were last saved.
    pub fn latest(&self) -> &str {
        self.pending.as_ref().unwrap_or(&self.tip)
    }

    /// Whether the folder is there. A link in its place is not it.
    pub fn has_folder(&self) -> bool {
        self.phase != Phase::Absent && self.folder.symlink_metadata().is_ok_and(|found| found.is_dir())
    }
}

impl Repository {
    pub(crate) fn state(&self) -> PathBuf {
        self.common.join("errandry")
    }

    /// Git's own folder for a worktree.
    pub(crate) fn admin(&self, record: &Record) -> PathBuf {
        self.common.join("worktrees").join(&record.name)
    }

    /// Git in a worktree. The folder's `.git` is not asked, since the agent can change that.
    pub(crate) fn git_in(&self, record: &Record) -> Git {
        Git::at(&record.folder).with("GIT_DIR", self.admin(record)).with("GIT_WORK_TREE", &record.folder)
    }

    /// The one that was opened last comes last.
    pub(crate) fn records(&self) -> Vec<Record> {
        let entries = fs::read_dir(self.state()).into_iter().flatten().flatten();
        let mut records: Vec<_> = entries.filter_map(|entry| self.record(entry.file_name().to_str()?)).collect();
        records.sort_by_key(|record| record.opened_at);
        records
    }

    fn record(&self, name: &str) -> Option<Record> {
        read::<Record>(&self.state().join(name).join(RECORD)).filter(|record| record.name == name)
    }

    pub(crate) fn applied(&self, record: &Record) -> Option<AppliedChanges> {
        read(&self.state().join(&record.name).join(APPLIED))
    }

    pub(crate) fn note_applied(&self, record: &Record, changes: &AppliedChanges) -> Result<()> {
        write(&self.state().join(&record.name).join(APPLIED), changes)
    }

    /// Waits for the lock with this name, which the whole repository shares.
    pub(crate) async fn lock(&self, name: &str) -> Result<Arc<File>> {
        lock(&self.state().join(format!("{name}.lock"))).await
    }

    /// Waits for the worktree's lock. `None` if it was removed meanwhile.
    pub(crate) async fn open(&self, name: &str) -> Result<Option<Worktree>> {
        Ok(self.locked(name, lock(&self.state().join(name).join("lock")).await?))
    }

    /// The same, but also `None` if it is in use.
    pub(crate) fn try_open(&self, name: &str) -> Result<Option<Worktree>> {
        Ok(try_lock(&self.state().join(name).join("lock"))?.and_then(|lock| self.locked(name, lock)))
    }

    fn locked(&self, name: &str, lock: Arc<File>) -> Option<Worktree> {
        Some(Worktree { repository: self.clone(), record: self.record(name)?, lock })
    }

    /// Reserves `name`, or that with a number after it. The caller writes the record.
    pub(crate) async fn add(&self, name: &str, home: &Path, record: Record) -> Result<Worktree> {
        for number in 1_u32.. {
            let name = if number == 1 { name.into() } else { format!("{name}-{number}") };
            let Some(lock) = try_lock(&self.state().join(&name).join("lock"))? else { continue };
            let record = Record { folder: home.join(&name), name, ..record.clone() };
            let worktree = Worktree { repository: self.clone(), record, lock };
            let paths = [worktree.state().join(RECORD), worktree.record.folder.clone(), worktree.admin()];
            if paths.iter().all(|path| path.symlink_metadata().is_err())
                && self.git.commit_named(&worktree.record.branch_ref()).await?.is_none()
            {
                return Ok(worktree);
            }
        }
        anyhow::bail!("every name for a worktree is taken")
    }
}

impl Worktree {
    pub fn state(&self) -> PathBuf {
        self.repository.state().join(&self.record.name)
    }

    pub fn admin(&self) -> PathBuf {
        self.repository.admin(&self.record)
    }

    pub fn git(&self) -> Git {
        self.repository.git_in(&self.record).holding(&self.lock)
    }

    /// Git for commits and refs, which needs no folder.
    pub fn objects(&self) -> Git {
        self.repository.git.clone().holding(&self.lock)
    }

    pub fn write(&self) -> Result<()> {
        write(&self.state().join(RECORD), &self.record)
    }

    pub fn enter(&mut self, phase: Phase) -> Result<()> {
        self.record.phase = phase;
        self.write()
    }

    pub fn keep_for(&mut self, time: Duration) {
        self.record.kept_until = Timestamp::now().saturating_add(time).unwrap_or(Timestamp::MAX);
    }
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    write_value(path, &serde_json::to_string(value)?).with_context(|| format!("cannot write {}", path.display()))
}

async fn lock(path: &Path) -> Result<Arc<File>> {
    loop {
        match try_lock(path)? {
            Some(lock) => return Ok(lock),
            None => tokio::time::sleep(LOCK_PAUSE).await,
        }
    }
}

fn try_lock(path: &Path) -> Result<Option<Arc<File>>> {
    let locking = || {
        path.parent().map(create_private).transpose()?;
        let file = open_private(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Arc::new(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    };
    locking().with_context(|| format!("cannot lock {}", path.display()))
}
