//! An MCP server on stdio as a worker's handler. One process stays up, and is started again when it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use errandry_api::Description;
use errandry_worker::{Claim, ClaimError, Fault, Handler, Outcome};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use super::connection::Transport;
use super::connections::{HUB, Origin};
use super::{Launch, ToolServer, tools};

/// The pause before a new start doubles from the first to the second, unless the process has lived for the second.
const PAUSES: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));

/// Clones share the process.
#[derive(Clone)]
pub struct StdioServer(Arc<Shared>);

struct Shared {
    server: ToolServer,
    launch: Arc<Launch>,
    state: watch::Sender<State>,
    /// The calls under way, and word that one was given up.
    calls: AtomicUsize,
    abandoned: Notify,
}

#[derive(Clone)]
enum State {
    Up,
    Starting,
    /// With why it could not be started, and when that is tried again.
    Down(String, Instant),
}

impl StdioServer {
    /// Starts the process, and returns with what it says of itself.
    pub async fn start(launch: Launch) -> Result<(Self, Description), Fault> {
        let launch = Arc::new(launch);
        let (server, state) = (ToolServer::at(Origin::Stdio(Arc::clone(&launch))), watch::Sender::new(State::Up));
        let started = Self(Arc::new(Shared { server, launch, state, calls: 0.into(), abandoned: Notify::new() }));
        let about = started.describe().await?;
        Ok((started, about))
    }

    /// As much of its description as a hub takes.
    async fn describe(&self) -> Result<Description, Fault> {
        let about = self.0.server.description().await?;
        Ok(errandry_hub::within_limits(errandry_outbound::blanked(about, &self.0.launch.secrets)))
    }

    /// Keeps the process up, and never returns. `described` is called whenever its tools may have changed.
    pub async fn keep_running(&self, described: impl AsyncFn(Description)) {
        let (Shared { launch, state, .. }, mut pause) = (&*self.0, PAUSES.0);
        loop {
            let started_at = Instant::now();
            let end = self.until_ended(&described).await;
            state.send_replace(State::Starting);
            (launch.log)(&format!("{}; starting it again", end.lines().next().unwrap_or_default()));
            pause = if started_at.elapsed() > PAUSES.1 { PAUSES.0 } else { pause };
            loop {
                sleep(pause).await;
                pause = (pause * 2).min(PAUSES.1);
                match self.describe().await {
                    Ok(about) => break described(about).await,
                    Err(fault) => {
                        (launch.log)(&fault.to_string());
                        state.send_replace(State::Down(fault.to_string(), Instant::now() + pause));
                    }
                }
            }
            state.send_replace(State::Up);
        }
    }

    /// Returns why it has ended.
    async fn until_ended(&self, described: &impl AsyncFn(Description)) -> String {
        let Shared { server, calls, abandoned, .. } = &*self.0;
        let connection = match server.connections.get(HUB).await {
            Ok(connection) => connection,
            Err(error) => return error.cause,
        };
        let (Some(inbox), Transport::Stdio(pipe)) = (&connection.inbox, &connection.line.transport) else {
            return std::future::pending().await;
        };
        let following = async {
            loop {
                tokio::select! {
                    () = pipe.signals.tools_changed.notified() => match self.describe().await {
                        Ok(about) => described(about).await,
                        Err(fault) => (self.0.launch.log)(&format!("its new tools cannot be read: {fault}")),
                    },
                    // A server that does one thing at a time may be stuck in that call for good.
                    () = abandoned.notified() => {
                        let is_silent = tools::page(&server.connections, None).await.is_err();
                        if is_silent && calls.load(Ordering::Relaxed) == 0 {
                            pipe.signals.kill.notify_one();
                        }
                    }
                }
            }
        };
        tokio::select! {
            end = inbox.end() => end.cause,
            never = following => never,
        }
    }
}

/// Counts a call for as long as it is held.
struct Counted<'a>(&'a AtomicUsize);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Handler for StdioServer {
    async fn handle(&self, claim: Claim) -> Result<Outcome, Fault> {
        let Shared { server, launch, state, calls, abandoned } = &*self.0;
        claim.keep_secret(&launch.secrets);
        let mut states = state.subscribe();
        let settled =
            async { states.wait_for(|state| !matches!(state, State::Starting)).await.map(|state| state.clone()) };
        tokio::select! {
            () = claim.canceled() => return Err(ClaimError::Canceled.into()),
            state = settled => if let State::Down(cause, until) = state? {
                return Err(Fault::deferred(cause, Some(until.duration_since(Instant::now()).max(PAUSES.0))));
            },
        }
        server.connections.drop_old_questions();
        calls.fetch_add(1, Ordering::Relaxed);
        let _call = Counted(calls);
        let ending = server.handle(claim.clone()).await;
        if claim.is_canceled() {
            abandoned.notify_one();
        }
        ending
    }
}
