//! A server's connections, one a caller, so that no two callers meet in a session. Also the calls that await an answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use errandry_api::code;
use errandry_outbound::{CallError, Peer, Reach, traced};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::connection::Connection;
use super::exchange::Exchange;
use super::stdio::Launch;
use super::{Failure, before_the_call, handshake};
use crate::wire::Object;

/// The caller that lists the tools and checks the health. No agent can have this name.
pub const HUB: &str = "";
/// The most connections, and the most held calls. Beyond that the one that was used longest ago goes.
const KEPT: usize = 256;
const IDLE: Duration = Duration::from_secs(3600);
const HANDSHAKE: Duration = Duration::from_secs(10);
/// A command such as `npx` may first fetch its server.
const START: Duration = Duration::from_secs(120);
const QUESTION: Duration = Duration::from_secs(30);

type Slot = Arc<tokio::sync::Mutex<Option<Arc<Connection>>>>;
type Shelf<T> = Mutex<HashMap<String, (T, Instant)>>;

/// Where a server is.
pub enum Origin {
    Http(Peer),
    /// Its one process serves all callers.
    Stdio(Arc<Launch>),
}

pub struct Connections {
    pub origin: Origin,
    ignores_discovery: AtomicBool,
    by_caller: Shelf<Slot>,
    /// By task. A server of an older revision asks its question in the middle of a call, which outlasts the attempt.
    held: Shelf<(Arc<Connection>, Exchange)>,
}

impl Connections {
    pub fn new(origin: Origin) -> Self {
        Self { origin, ignores_discovery: false.into(), by_caller: Shelf::default(), held: Shelf::default() }
    }

    pub async fn get(&self, caller: &str) -> Result<Arc<Connection>, CallError> {
        let (caller, time) = match self.origin {
            Origin::Http(_) => (caller, HANDSHAKE),
            Origin::Stdio(_) => (HUB, START),
        };
        let slot = {
            let (mut slots, caller) = (self.by_caller.lock(), caller.to_ascii_lowercase());
            let slot = slots.remove(&caller).map(|(slot, _)| slot).unwrap_or_default();
            shelve(&mut slots, caller, Arc::clone(&slot));
            slot
        };
        let opening = async {
            let mut slot = slot.lock().await;
            match slot.as_ref().filter(|connection| connection.is_usable()) {
                Some(connection) => Ok(Arc::clone(connection)),
                None => Ok(Arc::clone(slot.insert(Arc::new(self.open().await?)))),
            }
        };
        // A connection outlives the task that opens it, and so is no part of that task's trace.
        timeout(time, traced(None, opening))
            .await
            .unwrap_or_else(|_| Err(silence("the handshake", time)))
            .map_err(before_the_call)
    }

    async fn open(&self) -> Result<Connection, CallError> {
        match &self.origin {
            Origin::Http(peer) => handshake::over_http(peer, &self.ignores_discovery).await,
            Origin::Stdio(launch) => handshake::on_stdio(launch.start()?).await,
        }
    }

    /// Makes a request that is safe to repeat, on a new connection if the server has forgotten the old one.
    pub async fn ask(&self, caller: &str, method: &str, params: Object) -> Result<Object, Failure> {
        let once = async || {
            let connection = self.get(caller).await?;
            let mut exchange = Exchange::new();
            let asking = timeout(QUESTION, exchange.ask(&connection, method, params.clone()));
            let answer = asking.await.unwrap_or_else(|_| Err(silence(method, QUESTION).into()));
            // Some servers say with an error of their own that a session is unknown.
            if answer.is_err() && (caller == HUB || matches!(answer, Err(Failure::Error(_)))) {
                connection.retire();
            }
            answer
        };
        match once().await {
            Err(Failure::Stale(_)) => once().await,
            answer => answer,
        }
    }

    pub fn forget(&self, caller: &str) {
        self.by_caller.lock().remove(caller);
    }

    pub fn hold(&self, task: &str, connection: Arc<Connection>, exchange: Exchange) {
        shelve(&mut self.held.lock(), task.into(), (connection, exchange));
    }

    pub fn release(&self, task: &str) -> Option<(Arc<Connection>, Exchange)> {
        self.held.lock().remove(task).map(|(call, _)| call)
    }

    pub fn tidy(&self) {
        self.by_caller.lock().retain(|_, (_, used_at)| used_at.elapsed() < IDLE);
        self.drop_old_questions();
    }

    pub fn drop_old_questions(&self) {
        self.held.lock().retain(|_, (_, held_at)| held_at.elapsed() < IDLE);
    }
}

fn shelve<T>(shelf: &mut HashMap<String, (T, Instant)>, key: String, value: T) {
    if shelf.len() >= KEPT
        && let Some(oldest) = shelf.iter().min_by_key(|(_, (_, used_at))| *used_at).map(|(key, _)| key.clone())
    {
        shelf.remove(&oldest);
    }
    shelf.insert(key, (value, Instant::now()));
}

fn silence(what: &str, time: Duration) -> CallError {
    let cause = format!("the remote agent did not answer {what} in {} s", time.as_secs());
    CallError::new(Reach::NotYet, code::REMOTE_UNREACHABLE, cause)
}
