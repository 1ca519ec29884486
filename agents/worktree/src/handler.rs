//! The handler that wraps another.

use std::sync::Arc;
use std::time::Duration;

use errandry_client::api::log_kind;
use errandry_client::worker::{Claim, ClaimError, Contents, Fault, Handler, Outcome};
use tokio_util::task::AbortOnDropHandle;

use crate::attempt::{Attempt, fault};
use crate::opening::Opener;
use crate::record::Worktree;
use crate::{Settings, cleanup};

/// The time that a canceled handler has to return, as in any worker.
const CANCEL_GRACE: Duration = Duration::from_secs(5);

/// Runs a handler in a worktree, which that finds as its claim's workspace. Its worker should claim with sessions.
pub struct InWorktrees<H> {
    handler: Arc<H>,
    settings: Arc<Settings>,
    _cleanup: AbortOnDropHandle<()>,
}

impl<H: Handler> InWorktrees<H> {
    /// It also cleans up, for as long as it lives.
    pub fn new(handler: H, settings: Settings) -> Self {
        // For the other agents' sake, before it has had a task. An attempt does this again, and reports a failure.
        let _ = settings.checkout.repository.note_secrets(&settings.agent, &settings.secrets);
        let settings = Arc::new(settings);
        let cleanup = AbortOnDropHandle::new(tokio::spawn(cleanup::keep_tidy(Arc::clone(&settings))));
        Self { handler: Arc::new(handler), settings, _cleanup: cleanup }
    }
}

impl<H: Handler> Handler for InWorktrees<H> {
    async fn handle(&self, claim: Claim) -> Result<Outcome, Fault> {
        // The worker drops a canceled handler after a while, and the work must be saved all the same.
        let ending = tokio::spawn(run(Arc::clone(&self.handler), Arc::clone(&self.settings), claim)).await?;
        // The claim blanks nothing until the wrapped handler has begun.
        ending.map_err(|fault| fault.without(&self.settings.secrets))
    }
}

async fn run(handler: Arc<impl Handler>, settings: Arc<Settings>, claim: Claim) -> Result<Outcome, Fault> {
    let opener = Opener { settings: &settings, claim: &claim };
    let (mut worktree, mut contents) = opener.open().await.map_err(fault)?;
    loop {
        let announced = announce(&worktree, &settings, &claim).await;
        let attempt = Arc::new(Attempt::new(&settings, worktree, contents).map_err(|error| fault(error).permanent())?);
        claim.set_workspace(&attempt);
        let ending = match announced {
            Ok(()) => call(&handler, &claim).await,
            Err(fault) => Err(fault),
        };
        if contents != Contents::Interrupted || !ending.as_ref().is_err_and(Fault::is_cannot_resume) {
            return attempt.finish(&claim, ending).await;
        }
        let failed = &mut *attempt.worktree.lock().await;
        failed.recover().await.map_err(fault)?;
        (worktree, contents) = (opener.start_over(failed).await.map_err(fault)?, Contents::StartedOver);
    }
}

/// After a question, the hub still has the report of the attempt that asked.
async fn announce(worktree: &Worktree, settings: &Settings, claim: &Claim) -> Result<(), Fault> {
    let (task, record) = (claim.task(), &worktree.record);
    if task.worktree.is_some() {
        return Ok(());
    }
    claim.log_line(
        log_kind::NOTICE,
        &format!("The worktree is {}, on the branch {}.", record.folder.display(), record.branch()),
    );
    let (client, report) = (settings.client.clone().with_patience(Duration::MAX), worktree.first_report());
    tokio::select! {
        biased;
        () = claim.canceled() => Err(ClaimError::Canceled.into()),
        reply = client.report_worktree(&task.id, &report) => Ok(reply.map(drop)?),
    }
}

/// The handler has been dropped when this returns.
async fn call(handler: &Arc<impl Handler>, claim: &Claim) -> Result<Outcome, Fault> {
    let (handler, own) = (Arc::clone(handler), claim.clone());
    let handling = async move {
        tokio::select! {
            ending = handler.handle(own.clone()) => ending,
            () = async { own.canceled().await; tokio::time::sleep(CANCEL_GRACE).await } => Err(ClaimError::Canceled.into()),
        }
    };
    tokio::spawn(handling).await.unwrap_or_else(|error| Err(Fault::new("handler_panicked", error.to_string())))
}
