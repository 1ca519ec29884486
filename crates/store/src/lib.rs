//! Durable storage behind core's traits.
//!
//! A [`Store`] runs a rule in a transaction, commits it, tells its listener of the effects, and only then returns.

mod command;
mod mint;
mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use errandry_core::tx::Snapshot;
use errandry_core::{Effects, Policy, Result, Step, StoreError, Time};

/// Reads the wall clock.
pub type Wall = Arc<dyn Fn() -> Time + Send + Sync>;
/// Hears of each command's effects after its commit, also when the command's caller has gone.
pub type Listener = Arc<dyn Fn(Effects) + Send + Sync>;

/// What a store needs besides its address.
#[derive(Clone)]
pub struct Options {
    pub policy: Policy,
    pub listener: Listener,
    pub wall: Wall,
    /// Decides the random part of ids, and the jitter.
    pub seed: u64,
}

impl Options {
    /// On the system's clock, with a random seed.
    pub fn new(policy: Policy, listener: Listener) -> Self {
        Self { policy, listener, wall: Arc::new(system_time), seed: fastrand::u64(..) }
    }
}

pub fn system_time() -> Time {
    Time(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64))
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "the database {path} is too new: a newer errandry gave it schema version {found}, and this one knows up to \
         {known}. Upgrade errandry, or choose another folder with --data"
    )]
    TooNew { path: PathBuf, found: u32, known: u32 },
    #[error("{path} is not an errandry database. Move it away, or choose another folder with --data")]
    Foreign { path: PathBuf },
    #[error("cannot open the database {path}: {cause}")]
    Failed { path: PathBuf, cause: StoreError },
}

/// A handle to one database.
pub struct Store(sqlite::Sqlite);

impl Store {
    /// Opens or creates a SQLite database, and migrates it. No other process may write to it meanwhile.
    pub fn sqlite(path: &Path, options: Options) -> std::result::Result<Self, OpenError> {
        sqlite::Sqlite::open(path, options).map(Self)
    }

    /// Applies `rule` wholly or not at all, and returns once that is on disk. The rule may run more than once.
    pub async fn write<T: Send + 'static>(
        &self,
        rule: impl FnMut(&mut Step<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (command, outcome) = command::new(rule);
        self.0.send(command).await;
        outcome.await.unwrap_or_else(|_| Err(closed().into()))
    }

    /// Runs `query` on what is committed. It neither waits for writes nor holds them up.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut dyn Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.read(query).await
    }

    /// How many commands wait for their turn.
    pub fn backlog(&self) -> usize {
        self.0.backlog()
    }

    /// Tries a write if the last one failed, and returns why the store cannot write now.
    pub async fn fault(&self) -> Option<StoreError> {
        self.0.fault().await
    }

    /// Commits the commands that wait, and refuses those that come after.
    pub async fn close(&self) {
        self.0.close().await;
    }
}

fn closed() -> StoreError {
    StoreError::Unavailable("the hub is stopping".into())
}
