//! One call of the loop, repeated with the same key until the hub answers it.

use std::sync::Arc;
use std::time::Duration;

use errandry_api::{ClaimRequest, Claims, Problem, code};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::notice::Notices;
use crate::{Backoff, Link, LinkError};

/// The time that the hub gets to notice that a waiting claim was dropped, before it is asked what that claim took.
const HANG_UP: Duration = Duration::from_millis(50);
/// The least time between waits that bring no news, so that a hub that cuts them short causes no busy loop.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

/// What a call is for. Each lane has at most one call under way, so that none is held up behind another kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Waits for tasks, with every free slot, and carries the results that are ready.
    Claim,
    /// Carries results while `Claim` is taken, and fills their slots if it can do so at once.
    Report,
    /// Waits for revocations while there is no slot to claim for. It also keeps the agent online.
    Watch,
    /// Renews every claim.
    Renew,
}

pub(crate) struct Call {
    pub lane: Lane,
    pub request: ClaimRequest,
    pub wait: Duration,
    /// The slots that are set aside for the tasks that it may bring.
    pub slots: usize,
}

/// Makes the loop's calls.
pub(crate) struct Caller<L> {
    pub link: Arc<L>,
    pub notices: Notices,
    pub draining: CancellationToken,
}

impl<L: Link> Caller<L> {
    /// Repeats `call` until the hub accepts it or refuses it for good.
    ///
    /// A try that got no answer may have claimed tasks. So a worker that is stopping does not just drop the call: it
    /// repeats the key with `max: 0`, which returns those tasks and takes no others.
    pub async fn deliver(&self, call: &mut Call) -> Result<Claims, Box<Problem>> {
        let mut backoff = Backoff::default();
        loop {
            if call.slots > 0 && self.draining.is_cancelled() {
                call.request.max = Some(0);
                call.wait = Duration::ZERO;
            }
            // Only an answer shows that an outage is over, so the first call after one does not wait.
            let wait = if self.notices.is_disconnected() { Duration::ZERO } else { call.wait };
            let interruptible = call.slots > 0 && !call.wait.is_zero();
            let reply = tokio::select! {
                biased;
                reply = self.once(&call.request, wait) => reply,
                () = self.draining.cancelled(), if interruptible => {
                    sleep(HANG_UP).await;
                    continue;
                }
            };
            match reply {
                Ok(claims) => return Ok(claims),
                Err(error) => match (error.is_transient(), error) {
                    (false, LinkError::Refused(problem)) => return Err(problem),
                    (_, error) => sleep(backoff.pause(error.retry_after_seconds())).await,
                },
            }
        }
    }

    /// Tries a renewal once.
    pub async fn renew(&self, request: &ClaimRequest, hurry: Duration) -> Result<Claims, LinkError> {
        self.noted(self.link.renew(request, hurry).await)
    }

    async fn once(&self, request: &ClaimRequest, wait: Duration) -> Result<Claims, LinkError> {
        let started = Instant::now();
        let claims = self.noted(self.link.claim(request, wait).await)?;
        if !wait.is_zero() && claims == Claims::default() {
            sleep_until(started + SHORTEST_WAIT).await;
        }
        Ok(claims)
    }

    /// Tells of an outage that this reply begins or ends.
    fn noted(&self, reply: Result<Claims, LinkError>) -> Result<Claims, LinkError> {
        match &reply {
            Ok(_) => self.notices.call_succeeded(),
            Err(LinkError::Refused(problem)) if problem.code == code::RATE_LIMITED => {}
            Err(error) if error.is_transient() => self.notices.call_failed(error),
            Err(_) => {}
        }
        reply
    }
}
