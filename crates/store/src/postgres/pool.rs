//! A bounded number of connections, made when they are needed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use errandry_core::{Result, StoreResult};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connection::{Connection, Target};
use crate::closed;

pub(super) struct Pool {
    target: Target,
    idle: Mutex<Vec<Connection>>,
    turns: Arc<Semaphore>,
    waiting: AtomicUsize,
    is_down: AtomicBool,
}

/// Counts one waiter for as long as it lasts.
struct Counted<'a>(&'a AtomicUsize);

impl Pool {
    pub fn new(target: Target, first: Connection) -> Self {
        let turns = Arc::new(Semaphore::new(target.address.pool_size));
        Self {
            target,
            idle: Mutex::new(vec![first]),
            turns,
            waiting: AtomicUsize::new(0),
            is_down: AtomicBool::new(false),
        }
    }

    pub fn schema(&self) -> &str {
        &self.target.schema
    }

    pub fn backlog(&self) -> usize {
        self.waiting.load(Ordering::Relaxed)
    }

    /// The right to use one connection.
    pub async fn turn(&self) -> StoreResult<OwnedSemaphorePermit> {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let _counted = Counted(&self.waiting);
        Arc::clone(&self.turns).acquire_owned().await.map_err(|_| closed())
    }

    /// Lends a connection to the holder of a turn. It blocks.
    pub fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find_map(Connection::if_open);
        let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
        let outcome = work(&mut connection);
        if !connection.broken {
            self.idle.lock().push(connection);
        }
        outcome
    }

    fn connect(&self) -> StoreResult<Connection> {
        let connected = self.target.connect();
        match (&connected, self.is_down.swap(connected.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => tracing::error!("requests are refused until this is put right: {error}"),
            (Ok(_), true) => tracing::info!("the database is back"),
            _ => {}
        }
        connected
    }

    /// Gives the commands that are under way a moment, since one that waits for a lock must not hold up the stop.
    pub async fn close(&self) {
        let all = self.turns.acquire_many(self.target.address.pool_size as u32);
        let _all = tokio::time::timeout(Duration::from_secs(2), all).await;
        self.turns.close();
        self.idle.lock().clear();
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
