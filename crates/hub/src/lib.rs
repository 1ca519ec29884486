//! The running hub: it authenticates a caller, commits a rule, and then wakes whoever waits for the result.
//!
//! A protocol gets a [`Session`] for a credential and calls it with the types of `errandry-api`, which are the one
//! vocabulary that every protocol translates to.

mod background;
pub mod bridge;
mod budget;
mod credentials;
mod gist;
mod notification;
mod observe;
mod outbox;
mod owner;
mod parse;
mod presence;
mod remotes;
mod render;
mod schedules;
mod schemas;
mod session;
mod shedding;
mod timers;
mod wake;

use std::num::NonZeroU32;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

pub use budget::{Account, ConnectionCharge};
use errandry_api::{Health, Problem, bound_token};
use errandry_core::agent::{self, TokenHash};
use errandry_core::declaration::FileInUse;
use errandry_core::{Caller, Effects, Name, Time};
pub use errandry_core::{Policy, Span};
pub use errandry_store::{Address, Location, OpenError, Progress, TransferError, backup, damaged_copies, inspect};
use errandry_store::{Options, Store};
pub use gist::{GISTS, gist};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
pub use notification::{Notification, NotificationItem};
pub use outbox::{Delivery, Parcel, Push};
pub use owner::Requests;
pub use parse::{DecodeBounded, body_too_large, check_plan, check_values, count_values, read_body, wait};
pub use remotes::within_limits;
pub use session::{Changes, Feed, Happening, Session, Summary, SummaryQuery, TaskIndexEntry, TaskStream, Tree};
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use crate::observe::Observer;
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
    /// The memory that requests and replies may take together.
    pub bytes_in_flight: u64,
    /// How many requests may wait or stream at once. The server knows how many connections it can hold.
    pub long_requests: u64,
    /// The hosts to which push notifications may go.
    pub push_hosts: Vec<String>,
    /// Whether a settings file is to be declared. No schedule fires before that.
    pub awaits_declaration: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let requests_per_second = const { NonZeroU32::new(10_000).expect("it is not zero") };
        Self {
            policy: Policy::default(),
            requests_per_second,
            file_bytes: 2 << 30,
            bytes_in_flight: 384 << 20,
            long_requests: u32::MAX.into(),
            push_hosts: Vec::new(),
            awaits_declaration: false,
        }
    }
}

/// Loads a backup into a store that no hub has used.
pub async fn restore(
    file: &std::path::Path,
    into: &Location,
    progress: impl Fn(Progress) + Clone + Send + 'static,
) -> std::result::Result<(), TransferError> {
    errandry_store::restore(file, into, Options::new(Policy::default(), Arc::new(drop)), progress).await
}

/// Rebuilds a SQLite database that no hub has open, and says what was lost. `None` if it has no damage.
pub async fn repair(database: &std::path::Path) -> std::result::Result<Option<String>, TransferError> {
    errandry_store::repair(database, Options::new(Policy::default(), Arc::new(drop))).await
}

/// The address by which the caller of a request reaches the hub, or the agent whose route it is. It ends in a slash. The
/// server puts it into each request's extensions, for cards and links.
#[derive(Clone, Debug)]
pub struct BaseUrl(pub String);

/// A handle to a running hub.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    store: Store,
    settings: Settings,
    wakers: Arc<Wakers>,
    observer: Arc<Observer>,
    presence: Presence,
    throttle: DefaultKeyedRateLimiter<Name>,
    new_work: shedding::NewWork,
    /// The operator has asked for a stop, which whoever runs the hub carries out.
    dismissed: CancellationToken,
    stopping: CancellationToken,
    started_at: Time,
    /// Tells this hub from the others on its database.
    instance: u64,
    schemas: schemas::Schemas,
    budget: Arc<budget::Budget>,
    /// Weak, since the broker holds the hub.
    broker: OnceLock<Weak<dyn bridge::Broker>>,
    owner: owner::Owner,
    settings_file: SetOnce<FileInUse>,
    /// Whether it has somewhere to send notifications.
    can_notify: AtomicBool,
}

impl Shared {
    /// Whether other hubs may use its database.
    fn is_shared(&self) -> bool {
        self.store.poll_interval().is_some()
    }
}

impl Hub {
    /// Opens a database and starts the timers. No other hub may have a SQLite one open.
    pub async fn open(database: &Location, settings: Settings) -> std::result::Result<Self, OpenError> {
        let (wakers, observer) = (Arc::<Wakers>::default(), Arc::<Observer>::default());
        let (waking, observing) = (Arc::clone(&wakers), Arc::clone(&observer));
        let listener = move |effects: Effects| {
            observing.note(&effects.facts);
            waking.release(effects);
        };
        let traces_payloads = errandry_telemetry::tracer().is_some_and(|tracer| tracer.captures_payloads());
        let options = Options::new(Policy { traces_payloads, ..settings.policy.clone() }, Arc::new(listener));
        let asked = Arc::clone(&wakers);
        let options = Options { standbys: Arc::new(move |wake| asked.standby(wake)), ..options };
        let store = Store::open(database, options).await?;
        if let Err(errandry_core::Error::Store(cause)) = store.write(agent::ensure_operator).await {
            return Err(OpenError::Failed { place: database.to_string(), cause });
        }
        let shared = Arc::new(Shared {
            wakers,
            observer,
            presence: Presence::new(Arc::clone(store.wall())),
            throttle: RateLimiter::keyed(Quota::per_second(settings.requests_per_second)),
            new_work: Default::default(),
            dismissed: CancellationToken::new(),
            stopping: CancellationToken::new(),
            started_at: store.now(),
            instance: store.poll_interval().and_then(|_| getrandom::u64().ok()).unwrap_or(0),
            schemas: Default::default(),
            budget: budget::Budget::new(settings.bytes_in_flight, settings.long_requests),
            broker: OnceLock::new(),
            owner: Default::default(),
            settings_file: SetOnce::new(),
            can_notify: false.into(),
            store,
            settings,
        });
        shared.wakers.outbox.set(shared.started_at);
        background::start(&shared);
        Ok(Self(shared))
    }

    /// The session of whoever holds this token.
    pub async fn authenticate(&self, token: &str) -> Result<Session> {
        let (secret, binding) = bound_token::split(token);
        let hash = TokenHash::of(secret);
        let mut caller = self.0.wakers.credentials.verify_bearer(&self.0.store, hash).await?;
        caller.2 = parse::acting(binding)?;
        Ok(Session::new(&self.0, caller, Some(hash)))
    }

    /// The operator's session, for code inside the hub's own process.
    pub fn operator(&self) -> Session {
        Session::new(&self.0, Caller::operator(), None)
    }

    /// Makes `secret` one of the operator's tokens, unless it is a token already.
    pub async fn adopt_operator_token(&self, secret: &str) -> Result<()> {
        let (operator, hash) = (Caller::operator(), TokenHash::of(secret));
        let adopting = self.0.store.write(move |step| {
            // The lock keeps hubs that start together from both adding it.
            step.tx.lock_agent(operator.name())?;
            match step.tx.token(&hash)? {
                Some(_) => Ok(()),
                None => agent::create_token(step, &operator, operator.name(), hash, None).map(drop),
            }
        });
        adopting.await.map_err(problem)
    }

    /// An agent's session with no credential, for an in-hub worker or a hub that runs without authentication.
    pub async fn act_as(&self, name: &str) -> Result<Session> {
        let name: Name = parse::named("as", name)?;
        let found = self.0.store.read(move |snapshot| agent::get(snapshot, &Caller::operator(), &name)).await;
        Ok(Session::new(&self.0, Caller::of(&found.map_err(problem)?.agent), None))
    }

    pub async fn health(&self) -> Health {
        let detail = match self.0.stopping.is_cancelled() {
            true => Some("the hub is stopping".into()),
            false => self.0.store.fault().await.map(|fault| fault.to_string()),
        };
        Health { status: if detail.is_some() { "unavailable" } else { "ok" }.into(), version: VERSION.into(), detail }
    }

    /// Returns once the operator has asked the hub to stop. It goes on serving until [`stop`](Self::stop).
    pub async fn dismissed(&self) {
        self.0.dismissed.cancelled().await;
    }

    /// Does as that request does. No schedule fires from then on.
    pub fn dismiss(&self) {
        self.0.dismissed.cancel();
    }

    /// Ends every wait and stream, and the timers. Requests that are under way can still commit.
    pub fn stop(&self) {
        self.0.stopping.cancel();
    }

    /// It is canceled when the hub is told to stop, and canceling it tells the hub so.
    pub fn stopper(&self) -> CancellationToken {
        self.0.stopping.clone()
    }

    pub fn has_room_for_connections(&self, bytes: u64) -> bool {
        self.0.budget.has_room_for_connections(bytes)
    }

    /// Takes the memory for a connection from the budget, if there is room now.
    pub fn charge_connection(&self, bytes: u64) -> Option<ConnectionCharge> {
        let mut charge = ConnectionCharge::new(&self.0.budget);
        charge.try_grow(bytes).then_some(charge)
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
