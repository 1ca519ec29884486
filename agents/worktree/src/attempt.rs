//! One attempt's use of its worktree: what the handler is given, the check, and the end.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use errandry_client::api::{code, log_kind};
use errandry_client::worker::{Claim, ClaimError, Contents, Fault, Outcome, ProcessGroup, Workspace};
use futures_util::future::BoxFuture;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::creation::SetupFailure;
use crate::record::{Phase, Record, Worktree};
use crate::script::{Failure, Script};
use crate::{Settings, StepConflict, processes};

/// How long a stopped attempt waits for the hub to take its changes. Clean-up sends them later otherwise.
const LATE_REPORT_TIME: Duration = Duration::from_secs(60);
/// How long a folder is kept that holds nothing, and has no turn to come.
const UNUSED_TIME: Duration = Duration::from_secs(600);

pub struct Attempt {
    settings: Arc<Settings>,
    pub worktree: Mutex<Worktree>,
    /// Where the handler starts.
    folder: PathBuf,
    state: PathBuf,
    contents: Contents,
}

/// The task's error, for one of this crate's.
pub fn fault(error: anyhow::Error) -> Fault {
    if let Some(conflict) = error.downcast_ref::<StepConflict>() {
        let details = serde_json::json!({ "steps": conflict.steps, "files": conflict.files });
        return Fault::new(code::MERGE_CONFLICT, conflict.to_string()).with_details(details).permanent();
    }
    match error.downcast_ref::<SetupFailure>() {
        Some(failure) => Fault::new(code::SETUP_FAILED, &failure.0),
        None => Fault::new(code::WORKTREE_FAILED, format!("{error:#}")),
    }
}

impl Attempt {
    pub fn new(settings: &Arc<Settings>, worktree: Worktree, contents: Contents) -> Result<Self> {
        let (folder, state) = (worktree.make_subfolder(&worktree.record.subfolder)?, worktree.state());
        Ok(Self { settings: Arc::clone(settings), worktree: Mutex::new(worktree), folder, state, contents })
    }

    /// Saves and reports the work, however the handler has ended.
    pub async fn finish(&self, claim: &Claim, mut ending: Result<Outcome, Fault>) -> Result<Outcome, Fault> {
        let worktree = &mut *self.worktree.lock().await;
        let saved = match &ending {
            Ok(outcome) if outcome.is_question() => worktree.save_aside().await,
            Ok(_) => self.run_check(worktree, claim).await.map(|failure| {
                if let Some(failure) = failure {
                    ending = Err(check_failed(&failure, claim));
                }
            }),
            Err(_) => save_after_failure(worktree).await,
        };
        let ended = async {
            saved?;
            self.report(worktree, claim).await
        };
        let Err(error) = ended.await else { return ending };
        let error = error.context(format!("the work stays in {}", worktree.record.folder.display()));
        claim.log_line(log_kind::NOTICE, &format!("{error:#}"));
        // Doing the work again would end the same way.
        ending.and_then(|_| Err(fault(error).permanent()))
    }

    async fn report(&self, worktree: &mut Worktree, claim: &Claim) -> Result<()> {
        let (record, idle_time) = (&worktree.record, self.settings.idle_time);
        let is_unused = record.work.is_none() && record.session.is_none() && record.phase == Phase::Saved;
        worktree.keep_for(if is_unused { idle_time.min(UNUSED_TIME) } else { idle_time });
        worktree.write()?;
        let client = self.settings.client.clone().with_patience(Duration::MAX);
        tokio::select! {
            reported = worktree.report(&client, &self.settings.secrets) => reported,
            () = async { claim.canceled().await; tokio::time::sleep(LATE_REPORT_TIME).await } => Ok(()),
        }
    }

    /// Saves the work, and checks it if this turn has changed files. Nothing that the check writes stays in the diff.
    async fn run_check(&self, worktree: &mut Worktree, claim: &Claim) -> Result<Option<Failure>> {
        anyhow::ensure!(worktree.record.has_folder(), "the agent has removed its own worktree");
        worktree.save().await?;
        let (settings, git, record) = (&*self.settings, worktree.objects(), &worktree.record);
        let Some(line) = &settings.check else { return Ok(None) };
        let tree = git.tree_of(&record.tip).await?;
        if tree == git.tree_of(&record.turn_start).await? || record.checked == Some((tree.clone(), true)) {
            return Ok(None);
        }
        let own = record.left_out.clone();
        worktree.enter(Phase::Restoring)?;
        claim.say("The check is running.");
        let failure = Script { name: "check", line, time: settings.check_time }.run(settings, worktree, claim).await?;
        if !claim.is_canceled() {
            let verdict = failure.as_ref().map_or("has passed", |failure| &failure.summary);
            claim.log_line(log_kind::NOTICE, &format!("The check {verdict}."));
            worktree.record.checked = Some((tree, failure.is_none()));
        }
        worktree.disown_ignored(&own).await?;
        worktree.restore(true).await?;
        let Record { left_out, folder, .. } = &mut worktree.record;
        left_out.retain(|path| folder.join(path).symlink_metadata().is_ok());
        Ok(failure)
    }

    async fn check_for_agent(&self, claim: &Claim) -> Result<Option<String>, Fault> {
        if self.settings.check.is_none() {
            return Ok(None);
        }
        let worktree = &mut *self.worktree.lock().await;
        let failure = self.run_check(worktree, claim).await.map_err(|error| fault(error).permanent())?;
        let has_rounds_left = worktree.record.rounds < self.settings.check_rounds;
        worktree.record.rounds += u32::from(failure.is_some() && has_rounds_left && !claim.is_canceled());
        worktree.enter(Phase::Working).map_err(fault)?;
        match failure {
            None => Ok(None),
            Some(Failure { summary, output }) if has_rounds_left && !claim.is_canceled() => Ok(Some(format!(
                "[errandry] Your changes must pass the project's check, and {summary}. Fix the cause, and then give your \
                 whole answer again.\n\n<check_output>\n{output}\n</check_output>"
            ))),
            Some(failure) => Err(check_failed(&failure, claim)),
        }
    }
}

async fn save_after_failure(worktree: &mut Worktree) -> Result<()> {
    worktree.end_processes().await?;
    worktree.recover().await
}

fn check_failed(failure: &Failure, claim: &Claim) -> Fault {
    if claim.is_canceled() {
        return ClaimError::Canceled.into();
    }
    Fault::new(code::CHECK_FAILED, failure.message("check")).permanent()
}

impl Workspace for Attempt {
    fn folder(&self) -> &Path {
        &self.folder
    }

    fn contents(&self) -> Contents {
        self.contents
    }

    fn spawn(&self, command: Command, scratch: Option<&Path>) -> io::Result<ProcessGroup> {
        processes::spawn(&self.state, &self.folder, command, scratch)
    }

    fn check<'a>(&'a self, claim: &'a Claim) -> BoxFuture<'a, Result<Option<String>, Fault>> {
        Box::pin(self.check_for_agent(claim))
    }
}
