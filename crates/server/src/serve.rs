//! A hub's life, from taking its data folder to giving it up.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::time::Duration;

use axum::middleware;
use errandry_api::declaration::{Declaration, Declared, Refused};
use errandry_api::{EventQuery, NewEvent, NewToken, Reloaded};
use errandry_files::{DataFolder, create_private, open_private, read_value, write_value};
use errandry_hub::{Hub, Location, Requests, Settings, VERSION};
use errandry_telemetry::Exporting;
use futures_util::future::{BoxFuture, OptionFuture};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::gate::{self, Gate};
use crate::log::Log;
use crate::notify::Notifier;
use crate::{
    Checkup, Options, Recipient, ServeError, TokenCommands, accounting, config, connections, outbox, remotes, tls,
};

/// A hub that answers requests. Its owner declares the settings file if there is one, announces it, waits until it is dismissed, and closes it.
pub struct Server {
    hub: Hub,
    url: String,
    options: Options,
    /// The settings file's own settings at the start.
    started_with: BTreeMap<String, Value>,
    notifier: Arc<Notifier>,
    database: String,
    signalled: CancellationToken,
    running: JoinHandle<()>,
    exporting: Option<Exporting>,
    _lock: File,
    _log: Log,
}

impl Server {
    /// An `async fn` is compiled in the crate that awaits it. Boxed, the hub is compiled here, with this crate's optimisation.
    pub fn start(options: Options) -> BoxFuture<'static, Result<Self, ServeError>> {
        Box::pin(async move {
            let _log = options.logging.start();
            let exporting = errandry_telemetry::start("errandry", |news| tracing::warn!("{news}"));
            let (plan, data) = (options.plan()?, options.data.clone());
            let started_with = options.config.as_deref().map(config::written).transpose()?.unwrap_or_default();
            let tls = plan.front.tls.as_ref().map(tls::acceptor).transpose()?;
            let signalled = connections::stop_on_signal()?;

            let _lock = lock(&data, &plan.database).await?;
            let (listener, address) = connections::listen(plan.front.address)?;
            let (long_requests, awaits_declaration) = (connections::long_requests(), options.config.is_some());
            let settings = Settings { long_requests, awaits_declaration, ..plan.settings.clone() };
            let hub = Hub::open(&plan.database, settings).await?;
            if data.address().exists() {
                alert_if_new(&hub, &plan.database).await;
            }
            let bridging = match plan.amqp.clone() {
                Some(bridge) => Some(bridge.open(hub.clone()).await?),
                None => None,
            };
            let gate = Arc::new(Gate::new(hub.clone(), &plan));
            let protocols = errandry_a2a::router(hub.clone())
                .merge(errandry_mcp::router(hub.clone()))
                .merge(errandry_plain::router(hub.clone()))
                .merge(errandry_console::router(hub.clone()));
            let router = errandry_rest::router(hub.clone(), protocols)
                .layer(middleware::from_fn(accounting::charge))
                .layer(middleware::from_fn_with_state(gate, gate::admit));
            keep_operator_token(&hub, &data, options.operator_token.as_deref()).await?;
            if plan.no_auth {
                tracing::warn!("authentication is off: every program on this machine is the operator");
            }

            let (url, database) = (plan.front.local_url(address), plan.database.to_string());
            let (stopping, supervising) =
                (hub.stopper(), remotes::supervise(hub.clone(), plan.pace, options.token_commands.clone()));
            let notifier =
                Arc::new(Notifier::new(plan.front.public_url.as_ref().map_or(&url, |public| public.as_str())));
            let calling =
                call_out(hub.clone(), options.token_commands.clone(), Arc::clone(&notifier), bridging.is_some());
            tokio::spawn(stopping.clone().run_until_cancelled_owned(calling));
            let served = hub.clone();
            let running = tokio::spawn(async move {
                // Until then, work could go to an agent that has left the file, or pass a limit that the file has lowered.
                stopping.run_until_cancelled(served.declared()).await;
                let bridging = bridging.map(tokio::spawn);
                tokio::join!(connections::accept(listener, tls, router, Some(served), &stopping), supervising);
                if let Some(bridging) = bridging {
                    let _ = bridging.await;
                }
            });
            Ok(Self { hub, url, options, started_with, notifier, database, signalled, running, exporting, _lock, _log })
        })
    }

    /// By which commands on this machine reach it.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Tells the commands that wait for a hub in its folder that it is ready.
    pub fn announce(&self) -> Result<(), ServeError> {
        let Self { url, options: Options { data, .. }, database, .. } = self;
        write_value(&data.address(), url).map_err(ServeError::file(data.address()))?;
        tracing::info!("errandry {VERSION} is listening on {url}, with its data in {database}");
        Ok(())
    }

    /// Applies what the settings file declares. If the hub refuses any of it, all stays as it was.
    pub fn declare(
        &self,
        declaration: Declaration,
        token_commands: TokenCommands,
        recipient: Option<Recipient>,
    ) -> BoxFuture<'_, Result<Declared, Box<Refused>>> {
        Box::pin(async move {
            // A new remote agent is checked at once, and needs its command for that.
            let earlier_commands = self.options.token_commands.replace(&token_commands);
            let declared = self.hub.declare(declaration).await;
            if declared.is_err() {
                self.options.token_commands.replace(&earlier_commands);
                return declared;
            }
            let can_notify = recipient.is_some();
            *self.notifier.recipient.lock() = recipient;
            self.hub.set_can_notify(can_notify);
            declared
        })
    }

    /// The hub's own settings that its file now has otherwise. It fails if the hub could not start with them.
    pub fn settings_that_differ(&self) -> Result<Vec<String>, ServeError> {
        Checkup::of(&self.options)?;
        let now = self.options.config.as_deref().map(config::written).transpose()?.unwrap_or_default();
        let names: BTreeSet<_> = now.keys().chain(self.started_with.keys()).collect();
        Ok(names.into_iter().filter(|name| now.get(*name) != self.started_with.get(*name)).cloned().collect())
    }

    /// The operator's requests to apply the settings file again. Until this is called, they are refused.
    pub fn accept_reloads(&self) -> Requests<Reloaded> {
        self.hub.accept_reloads()
    }

    /// Returns on SIGTERM or SIGINT, or when the operator asks for a stop. It still serves, so that workers can finish.
    pub async fn dismissed(&self) {
        self.signalled.run_until_cancelled(self.hub.dismissed()).await;
        self.hub.dismiss();
    }

    pub async fn close(self) {
        self.hub.stop();
        let _ = self.running.await;
        self.hub.close().await;
        drop(self.exporting);
        tracing::info!("stopped");
    }
}

/// Makes the outbox's calls, and does what else notifications need.
fn call_out(hub: Hub, commands: TokenCommands, notifier: Arc<Notifier>, has_broker: bool) -> impl Future<Output = ()> {
    let tests = hub.accept_test_notifications();
    async move {
        let watching = OptionFuture::from(has_broker.then(|| hub.watch_broker()));
        tokio::join!(outbox::run(hub.clone(), commands, Arc::clone(&notifier)), notifier.answer_tests(tests), watching);
    }
}

/// Hubs on PostgreSQL may share a folder with each other, and a hub on SQLite with none. The system releases the lock
/// however the hub ends. It is tried for a moment, because a hub that was just killed may still have it.
pub(crate) async fn lock(data: &DataFolder, database: &Location) -> Result<File, ServeError> {
    create_private(data.path()).map_err(ServeError::file(data.path()))?;
    let file = open_private(&data.lock_file()).map_err(ServeError::file(data.lock_file()))?;
    for _ in 0..25 {
        let locked = if let Location::Sqlite(_) = database { file.try_lock() } else { file.try_lock_shared() };
        match locked {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(20)).await,
            Err(TryLockError::Error(cause)) => return Err(ServeError::File { path: data.lock_file(), cause }),
        }
    }
    let at = read_value(&data.address()).ok().flatten().map(|url| format!(" at {url}")).unwrap_or_default();
    Err(ServeError::FolderInUse { folder: data.path().into(), at })
}

/// A folder that has had a hub and now has an empty database has lost its data, or has been given another database.
async fn alert_if_new(hub: &Hub, database: &Location) {
    let operator = hub.operator();
    let is_new = operator.tokens("operator", Some(1), None).await.is_ok_and(|page| page.items.is_empty())
        && operator.events(EventQuery::default()).await.is_ok_and(|page| page.items.is_empty());
    if is_new {
        let description = format!(
            "A hub has run in this data folder before, but the database {database} is new and empty. Unless you meant \
             that, the earlier one was deleted, or --database does not name it. Stop the hub, and name the right \
             database or load a backup into an unused one with `errandry restore`."
        );
        tracing::error!("{description}");
        let data = json!({ "code": "database_is_new", "description": description }).into();
        // If this fails the database cannot be written, and the start fails too.
        let _ = operator.publish(NewEvent { kind: "alert".into(), task: None, data, key: None }).await;
    }
}

/// Makes a new token whenever the file does not hold one that works, so the operator is never locked out.
async fn keep_operator_token(hub: &Hub, data: &DataFolder, given: Option<&str>) -> Result<(), ServeError> {
    let path = data.operator_token();
    if let Some(secret) = given {
        hub.adopt_operator_token(secret).await.map_err(ServeError::Token)?;
        return write_value(&path, secret).map_err(ServeError::file(&path));
    }
    if let Some(secret) = read_value(&path).map_err(ServeError::file(&path))?
        && hub.authenticate(&secret).await.is_ok_and(|session| session.identity().operator)
    {
        return Ok(());
    }
    let token = hub.operator().create_token("operator", NewToken::default()).await.map_err(ServeError::Token)?;
    write_value(&path, &token.token.unwrap_or_default()).map_err(ServeError::file(&path))
}
