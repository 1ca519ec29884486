//! The SQLite store: one writer thread that commits in groups, and readers on connections of their own.

mod agents;
mod auto_repair;
mod bridge;
pub(crate) mod events;
mod files;
pub(crate) mod layout;
mod leases;
mod levels;
mod mail;
pub(crate) mod mark;
pub(crate) mod migrate;
mod notices;
mod outbox;
mod queues;
mod readers;
mod schedules;
mod tasks;
mod totals;
pub(crate) mod transaction;
mod verify;
mod watch;
mod writer;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use auto_repair::AutoRepair;
use errandry_core::tx::Snapshot;
use errandry_core::{Error, Step, StoreError, StoreResult};
use errandry_sqlite as _;
pub(crate) use migrate::check_version;
use readers::Readers;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::{mpsc, oneshot};
pub(crate) use transaction::failure;
pub(crate) use verify::verify;
pub(crate) use writer::Writer;
use writer::{Message, Status};

use crate::{OpenError, Options, closed, command};

/// A command that finds this many waiting waits to join them.
const BACKLOG: usize = 16_384;

pub(crate) struct Sqlite {
    writer: mpsc::Sender<Message>,
    status: Arc<Status>,
    readers: Arc<Readers>,
    auto_repair: Arc<AutoRepair>,
}

impl Sqlite {
    pub fn open(path: &Path, options: Options) -> Result<Self, OpenError> {
        if !verify(path)? {
            create(path)?;
        }
        let status = Arc::<Status>::default();
        let writer = Writer::open(path, options, Arc::clone(&status))?;
        let (sender, receiver) = mpsc::channel(BACKLOG);
        let thread = std::thread::Builder::new().name("writer".into());
        thread.spawn(move || writer.run(receiver)).map_err(|error| unavailable(path, &error))?;
        let readers = Readers::new(path, Arc::clone(&status));
        Ok(Self { auto_repair: AutoRepair::new(path, &sender, Arc::clone(&readers)), writer: sender, status, readers })
    }

    /// A rule that meets damage runs again once that is repaired.
    pub async fn write<T: Send + 'static>(
        &self,
        mut rule: impl FnMut(&mut Step<'_>) -> errandry_core::Result<T> + Send + 'static,
    ) -> errandry_core::Result<T> {
        loop {
            let (repairs, (command, outcome)) = (self.auto_repair.repairs(), command::new(rule));
            // A command that cannot be sent is dropped, which ends the wait for it.
            let _ = self.writer.send(Message::Command(command)).await;
            let (result, returned) = outcome.await.map_err(|_| closed())?;
            match result {
                Err(Error::Store(error @ StoreError::Broken(_))) => self.put_right(error, repairs).await?,
                result => return result,
            }
            rule = returned;
        }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut dyn Snapshot) -> errandry_core::Result<T> + Send + 'static,
        is_brief: bool,
    ) -> errandry_core::Result<T> {
        let repairs = self.auto_repair.repairs();
        let result = if is_brief { self.readers.glance(query).await } else { self.readers.read(query).await };
        let Err(Error::Store(error)) = result else { return result };
        self.put_right(error, repairs).await?;
        Err(StoreError::Unavailable("the database was damaged, and has just been repaired".into()).into())
    }

    /// Succeeds if the cause of `error` was damage that is now repaired. Otherwise it gives the cause as far as it knows.
    async fn put_right(&self, error: StoreError, repairs: u64) -> StoreResult<()> {
        if self.have_files_changed()
            && let Some(cause @ StoreError::Unavailable(_)) = self.probe().await
        {
            return Err(cause);
        }
        if matches!(error, StoreError::Broken(_)) && self.auto_repair.mend(repairs).await { Ok(()) } else { Err(error) }
    }

    pub fn backlog(&self) -> usize {
        BACKLOG - self.writer.capacity()
    }

    pub async fn fault(&self) -> Option<StoreError> {
        if let Some(fault) = self.auto_repair.fault() {
            // A hub that fails its health check may get no other request.
            self.auto_repair.resume();
            return Some(fault);
        }
        let is_in_doubt = self.have_files_changed() || self.status.fault.lock().is_some();
        if is_in_doubt { self.probe().await } else { None }
    }

    fn have_files_changed(&self) -> bool {
        self.status.watch.lock().as_ref().is_some_and(|watch| watch.has_changed())
    }

    /// Has the writer write something, and returns why it cannot.
    async fn probe(&self) -> Option<StoreError> {
        let (done, probed) = oneshot::channel();
        let _ = self.writer.send(Message::Probe(done)).await;
        let _ = probed.await;
        self.status.fault.lock().clone()
    }

    pub async fn close(&self) {
        // The last connection to close folds the log into the database, and only the writer's can.
        self.readers.close();
        let (done, stopped) = oneshot::channel();
        let _ = self.writer.send(Message::Stop(done)).await;
        let _ = stopped.await;
    }
}

/// A database gets its name only once it has its tables, so one without them has lost them.
fn create(path: &Path) -> Result<(), OpenError> {
    let draft = layout::beside(path, "-new");
    // A start that was cut short may have left one.
    let _ = fs::remove_file(&draft);
    let folded = open_migrated(&draft)?.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    folded.map_err(|error| OpenError::Failed { place: path.display().to_string(), cause: failure(error) })?;
    rename_durably(&draft, path).map_err(|error| unavailable(path, &error))
}

pub(crate) fn rename_durably(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    File::open(std::path::absolute(to)?.parent().unwrap_or(Path::new("/")))?.sync_all()
}

fn unavailable(path: &Path, error: &io::Error) -> OpenError {
    OpenError::Failed { place: path.display().to_string(), cause: StoreError::Unavailable(error.to_string()) }
}

/// A connection that may write, to a database that has this version's schema.
pub(crate) fn open_migrated(path: &Path) -> Result<Connection, OpenError> {
    open_at_version(path, migrate::KNOWN)
}

/// The same for the schema of an earlier version.
pub(crate) fn open_at_version(path: &Path, version: u32) -> Result<Connection, OpenError> {
    let failed = |cause| OpenError::Failed { place: path.display().to_string(), cause };
    // SQLite would make the file readable by every user, and gives its side files the same mode.
    if !path.exists() {
        let created = File::options().append(true).create(true).mode(0o600).open(path);
        created.map_err(|error| unavailable(path, &error))?;
    }
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(failed)?;
    migrate::run_up_to(&connection, path, version)?;
    Ok(connection)
}

pub(crate) fn connect(path: &Path, flags: OpenFlags) -> StoreResult<Connection> {
    let open = || {
        let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(Duration::from_secs(2))?;
        // On macOS a plain sync stops at the drive's cache. Elsewhere this changes nothing.
        connection.pragma_update(None, "fullfsync", true)?;
        connection.set_prepared_statement_cache_capacity(192);
        // Without this SQLite plans a statement again whenever a bound value, such as a limit, might change the plan.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(connection)
    };
    open().map_err(failure)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_sqlite_that_is_linked_has_the_hubs_options() {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        let has =
            |option| connection.query_row("SELECT sqlite_compileoption_used(?)", [option], |row| row.get::<_, bool>(0));
        assert!(has("DEFAULT_MEMSTATUS=0").unwrap() && !has("ENABLE_FTS5").unwrap());
    }
}
