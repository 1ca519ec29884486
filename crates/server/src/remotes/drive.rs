//! One remote agent's worker and health checks.

use std::sync::Arc;
use std::time::Duration;

use errandry_api::{Description, Endpoint, code};
use errandry_hub::Hub;
use errandry_outbound::{Peer, Remote, blanked, traced};
use errandry_worker::{Claim, Fault, Outcome, Worker};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::{PAUSE, Pace, questions};

/// The most calls that one hub has under way to one agent. The agent's `max_concurrent` can lower that.
const CALLS: usize = 256;
const CHECK_TIME: Duration = Duration::from_secs(7);
/// The pause after a failed check doubles from the first to the second.
const BACKOFF: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));

pub(super) struct Driver<R> {
    pub hub: Hub,
    pub name: String,
    pub endpoint: Endpoint,
    pub peer: Peer,
    pub pace: Pace,
    pub remote: Arc<R>,
}

impl<R: Remote> Driver<R> {
    /// Runs until `changes` closes and the calls under way have ended, or the agent is gone.
    pub async fn run(self, mut changes: watch::Receiver<()>) {
        let (ready, mut readiness) = watch::channel(false);
        let mut retired = changes.clone();
        let working = async {
            // A hub that lacks the secrets leaves the work to those that have them.
            if readiness.wait_for(|ready| *ready).await.is_ok() {
                self.work(async { while retired.changed().await.is_ok() {} }).await;
            }
        };
        let checking = async {
            self.keep_checking(&mut changes, &ready).await;
            drop(ready);
            std::future::pending().await
        };
        tokio::select! {
            () = working => {}
            () = checking => {}
        }
    }

    async fn work(&self, retired: impl Future<Output = ()>) {
        let session = loop {
            match self.hub.act_as(&self.name).await {
                Ok(session) => break session,
                Err(problem) if problem.code == code::UNKNOWN_AGENT => return,
                Err(_) => sleep(PAUSE).await,
            }
        };
        let (remote, peer) = (Arc::clone(&self.remote), self.peer.clone());
        let asked = Arc::new(Notify::new());
        let watching = questions::watch(&self.hub, &self.name, &*self.remote, Arc::clone(&asked), self.pace.refresh);
        let handler = move |claim: Claim| {
            let (remote, peer, asked) = (Arc::clone(&remote), peer.clone(), Arc::clone(&asked));
            async move {
                // To wait with the claim would use up the attempt's time, and look like a call if the hub died.
                if let Some(pause) = peer.quiet_time() {
                    return Err(Fault::deferred("the remote agent has asked for a pause", Some(pause)));
                }
                claim.keep_secret(peer.secrets());
                let ending = traced(claim.task().trace(), remote.handle(claim)).await;
                if ending.as_ref().is_ok_and(Outcome::is_question) {
                    asked.notify_one();
                }
                ending
            }
        };
        let name = self.name.clone();
        let worker = Worker::new(session, handler)
            .concurrency(CALLS)
            .claim_length(self.pace.claim)
            .on_notice(move |notice| tracing::debug!("{name}: {notice}"));
        let stop = worker.stopper();
        let draining = async {
            retired.await;
            stop.drain();
            std::future::pending().await
        };
        tokio::select! {
            _ = worker.run() => {}
            () = draining => {}
            () = watching, if R::GOES_ON_UNANSWERED => {}
        }
    }

    async fn keep_checking(&self, changes: &mut watch::Receiver<()>, ready: &watch::Sender<bool>) {
        let (mut described_at, mut failures) = (None::<Instant>, 0);
        loop {
            let describes = described_at.is_none_or(|time| time.elapsed() >= self.pace.refresh);
            let found = self.check(describes).await.map_err(|fault| fault.without(self.peer.secrets()).to_string());
            match &found {
                Ok(description) => {
                    (described_at, failures) = (description.as_ref().map(|_| Instant::now()).or(described_at), 0);
                }
                Err(cause) => {
                    if failures == 0 {
                        tracing::warn!("{} is down: {}", self.name, cause.escape_debug());
                    }
                    (described_at, failures) = (None, failures + 1);
                }
            }
            // A task may come as soon as the check is recorded, and its tool's marks must be known by then.
            if let Ok(agent) = self.hub.operator().agent(&self.name).await {
                let described = found.iter().flatten().flat_map(|description| &description.tools);
                self.peer.note_tools(&agent.tools.iter().chain(described).cloned().collect::<Vec<_>>());
            }
            if self.hub.record_check(&self.name, self.endpoint.clone(), found).await.is_err() {
                described_at = None;
            }
            if self.peer.check_secrets().await.is_ok() {
                ready.send_replace(true);
            }
            let pause =
                if failures == 0 { self.pace.check } else { (BACKOFF.0 * (1 << (failures - 1).min(5))).min(BACKOFF.1) };
            let failure = async {
                self.peer.failure().await;
                sleep(BACKOFF.0 / 4).await;
            };
            tokio::select! {
                () = sleep(pause) => {}
                () = failure, if failures == 0 => {}
                changed = changes.changed() => match changed {
                    Ok(()) => described_at = None,
                    Err(_) => return,
                },
            }
        }
    }

    async fn check(&self, describes: bool) -> Result<Option<Description>, Fault> {
        let checking = async {
            let description =
                if describes { Some(blanked(self.remote.describe().await?, self.peer.secrets())) } else { None };
            self.remote.check().await.map(|()| description)
        };
        let silence = |_| {
            Fault::new(
                code::REMOTE_UNREACHABLE,
                format!("it did not answer a health check in {} s", CHECK_TIME.as_secs()),
            )
        };
        timeout(CHECK_TIME, checking).await.map_err(silence)?
    }
}
