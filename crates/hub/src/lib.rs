//! The running hub: it authenticates a caller, commits a rule, and then wakes whoever waits for the result.
//!
//! A protocol gets a [`Session`] for a credential and calls it with the types of `errandry-api`, which are the one
//! vocabulary that every protocol translates to.

mod background;
mod credentials;
mod parse;
mod presence;
mod render;
mod session;
mod wake;

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use errandry_api::{Health, Problem};
use errandry_core::agent::{self, TokenHash};
use errandry_core::{Caller, Name, Time};
pub use errandry_core::{Policy, Span};
pub use errandry_store::OpenError;
use errandry_store::{Options, Store, system_time};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
pub use parse::wait;
pub use session::{Feed, Session};
use tokio_util::sync::CancellationToken;

use crate::presence::Presence;
use crate::render::problem;
use crate::wake::Wakers;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub type Result<T> = std::result::Result<T, Problem>;

/// What the operator can set.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub policy: Policy,
    /// For each agent but the operator. Renewals and results do not count.
    pub requests_per_second: NonZeroU32,
    pub file_bytes: u64,
}

impl Default for Settings {
    fn default() -> Self {
        let requests_per_second = const { NonZeroU32::new(10_000).expect("it is not zero") };
        Self { policy: Policy::default(), requests_per_second, file_bytes: 2 << 30 }
    }
}

/// A handle to a running hub.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    store: Store,
    settings: Settings,
    wakers: Arc<Wakers>,
    presence: Presence,
    throttle: DefaultKeyedRateLimiter<Name>,
    stopping: CancellationToken,
    started_at: Time,
}

impl Hub {
    /// Opens a SQLite database, which no other hub may have open, and starts the timers.
    pub async fn open(database: &Path, settings: Settings) -> std::result::Result<Self, OpenError> {
        let wakers = Arc::new(Wakers::default());
        let listener = Arc::clone(&wakers);
        let options = Options::new(settings.policy.clone(), Arc::new(move |effects| listener.release(effects)));
        let store = Store::sqlite(database, options)?;
        if let Err(errandry_core::Error::Store(cause)) = store.write(agent::ensure_operator).await {
            return Err(OpenError::Failed { path: database.into(), cause });
        }
        let shared = Arc::new(Shared {
            store,
            wakers,
            presence: Presence::default(),
            throttle: RateLimiter::keyed(Quota::per_second(settings.requests_per_second)),
            stopping: CancellationToken::new(),
            started_at: system_time(),
            settings,
        });
        background::start(&shared);
        Ok(Self(shared))
    }

    /// The session of whoever holds this token.
    pub async fn authenticate(&self, secret: &str) -> Result<Session> {
        let hash = TokenHash::of(secret);
        let name = self.0.wakers.credentials.verify(&self.0.store, hash).await?;
        Ok(Session::new(&self.0, Caller(name), Some(hash)))
    }

    /// The operator's session, for code inside the hub's own process.
    pub fn operator(&self) -> Session {
        Session::new(&self.0, Caller::operator(), None)
    }

    /// An agent's session with no credential, for an in-hub worker or a hub that runs without authentication.
    pub async fn act_as(&self, name: &str) -> Result<Session> {
        let name: Name = parse::named("as", name)?;
        let found = self.0.store.read(move |snapshot| agent::get(snapshot, &Caller::operator(), &name)).await;
        Ok(Session::new(&self.0, Caller(found.map_err(problem)?.agent.name), None))
    }

    pub async fn health(&self) -> Health {
        let detail = match self.0.stopping.is_cancelled() {
            true => Some("the hub is stopping".into()),
            false => self.0.store.fault().await.map(|fault| fault.to_string()),
        };
        Health { status: if detail.is_some() { "unavailable" } else { "ok" }.into(), version: VERSION.into(), detail }
    }

    /// Ends every wait and stream, and the timers. Requests that are under way can still commit.
    pub fn stop(&self) {
        self.0.stopping.cancel();
    }

    /// Returns once the hub has been told to stop.
    pub async fn stopping(&self) {
        self.0.stopping.cancelled().await;
    }

    /// Stops, commits what is waiting, and closes the database.
    pub async fn close(&self) {
        self.stop();
        self.0.store.close().await;
    }
}
