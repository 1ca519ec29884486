//! The SQLite store: one writer thread that commits in groups, and readers on connections of their own.

mod agents;
mod bridge;
mod events;
mod files;
mod leases;
mod levels;
mod mail;
mod migrate;
mod notices;
mod outbox;
mod queues;
mod readers;
mod session;
mod tasks;
mod writer;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use errandry_core::{StoreError, StoreResult};
pub(crate) use migrate::check_version;
use parking_lot::Mutex;
use readers::Readers;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
pub(crate) use session::failure;
use tokio::sync::{mpsc, oneshot};
use writer::{Message, Writer};

use crate::command::Command;
use crate::{OpenError, Options};

/// A command that finds this many waiting waits to join them.
const BACKLOG: usize = 16_384;

pub(crate) struct Sqlite {
    writer: mpsc::Sender<Message>,
    fault: Arc<Mutex<Option<StoreError>>>,
    pub readers: Arc<Readers>,
}

impl Sqlite {
    pub fn open(path: &Path, options: Options) -> Result<Self, OpenError> {
        let failed = |cause| OpenError::Failed { place: path.display().to_string(), cause };
        let connection = open_migrated(path)?;
        let fault = Arc::default();
        let writer = Writer::new(connection, options, Arc::clone(&fault)).map_err(failed)?;
        let (sender, receiver) = mpsc::channel(BACKLOG);
        std::thread::Builder::new()
            .name("writer".into())
            .spawn(move || writer.run(receiver))
            .map_err(|error| failed(StoreError::Unavailable(error.to_string())))?;
        Ok(Self { writer: sender, fault, readers: Readers::new(path) })
    }

    /// A command that cannot be sent is dropped, which its caller hears.
    pub async fn send(&self, command: Box<dyn Command>) {
        let _ = self.writer.send(Message::Command(command)).await;
    }

    pub fn backlog(&self) -> usize {
        BACKLOG - self.writer.capacity()
    }

    pub async fn fault(&self) -> Option<StoreError> {
        if self.fault.lock().is_some() {
            let (done, probed) = oneshot::channel();
            let _ = self.writer.send(Message::Probe(done)).await;
            let _ = probed.await;
        }
        self.fault.lock().clone()
    }

    pub async fn close(&self) {
        // The last connection to close folds the log into the database, and only the writer's can.
        self.readers.close();
        let (done, stopped) = oneshot::channel();
        let _ = self.writer.send(Message::Stop(done)).await;
        let _ = stopped.await;
    }
}

/// A connection that may write, to a database that has this version's schema.
pub(crate) fn open_migrated(path: &Path) -> Result<Connection, OpenError> {
    let failed = |cause| OpenError::Failed { place: path.display().to_string(), cause };
    // SQLite would make the file readable by every user, and gives its side files the same mode.
    if !path.exists() {
        let created = File::options().append(true).create(true).mode(0o600).open(path);
        created.map_err(|error| failed(StoreError::Unavailable(error.to_string())))?;
    }
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(failed)?;
    migrate::run(&connection, path)?;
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
