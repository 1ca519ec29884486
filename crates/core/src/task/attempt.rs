//! One agent's time-limited hold on a task, and the ways in which it ends without ending the task.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Extent, Outcome, Route, State, Task, TaskError, end, load};
use crate::budget::Spent;
use crate::chat_inbox::NoticeKind;
use crate::lease::{self, Ending, Grant};
use crate::policy::LONGEST_BACKOFF;
use crate::{Code, Fact, Json, Name, Now, Result, Served, Span, Step, TaskId, Time, Wake, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// The fence: only the latest number may report.
    pub number: u32,
    pub agent: Name,
    #[serde(default, skip_serializing_if = "is_default")]
    pub instance: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub claim_key: Option<String>,
    /// How long the claim lasts after each renewal.
    pub claim: Span,
    pub lapses_at: Served,
    pub times_out_at: Served,
    /// For a chat claim, when its agent has been silent for too long.
    #[serde(default, skip_serializing_if = "is_default")]
    pub silent_at: Option<Served>,
    /// Whether it is the hub that makes it, by calling a remote agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remote: bool,
    /// Whether it is posted to an agent behind a bridge.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_post: bool,
    /// The lease on the task's resources, while the claim is held.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lease: Option<Grant>,
    /// The task's artifacts when it began. Those after are its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inherited_artifacts: Extent,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress_key: Option<String>,
    pub started_at: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished_at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub outcome: Option<AttemptOutcome>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<TaskError>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Option<Json>,
    /// The tokens and the cost in `usage`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spent: Spent,
    /// Whether it goes on after a question, and so is no run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub goes_on: bool,
    /// When the question that ended it was answered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replied_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptOutcome {
    Completed,
    Failed,
    Deferred,
    Asked,
    /// Its claim ran out. This is the one outcome that is undone, if the worker speaks before another claims.
    Lapsed,
    TimedOut,
    /// The task ended, or the agent was removed.
    Stopped,
}

impl AttemptOutcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Deferred => "deferred",
            Self::Asked => "asked",
            Self::Lapsed => "lapsed",
            Self::TimedOut => "timed_out",
            Self::Stopped => "stopped",
        }
    }
}

/// Word for a worker that one of its attempts is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revocation {
    pub task: TaskId,
    pub attempt: u32,
}

impl Attempt {
    /// Whether its worker has had no say in its end.
    pub(super) fn was_stopped(&self) -> bool {
        matches!(self.outcome, None | Some(AttemptOutcome::Lapsed | AttemptOutcome::TimedOut | AttemptOutcome::Stopped))
    }

    pub(super) fn renew(&mut self, now: Served) {
        self.lapses_at = (now + self.claim).min(self.silent_at.unwrap_or(Served(i64::MAX)));
    }
}

impl Task {
    /// Whether the latest attempt may still renew and report.
    pub(super) fn accepts_reports(&self, now: Now) -> bool {
        let open = |attempt: &Attempt| {
            // After a lapse the task may have gone in line for another agent's session.
            let is_still_its_own = self.agent.as_ref() == Some(&attempt.agent) && self.waits_for.is_none();
            let is_running = matches!(attempt.outcome, None | Some(AttemptOutcome::Lapsed));
            is_running && is_still_its_own && now.served < attempt.times_out_at
        };
        !self.state.is_final() && !self.is_overdue(now.wall) && self.attempt.as_ref().is_some_and(open)
    }

    /// Extends the latest attempt's claim, and takes back its lapse if it had one. The caller saves the task.
    ///
    /// A lapse frees the claim's place in its agent's pool, so that must still be free.
    pub(super) fn hold(&mut self, step: &mut Step<'_>) -> Result<()> {
        if let Some(lapsed) = self.attempt.as_ref().filter(|latest| latest.outcome == Some(AttemptOutcome::Lapsed))
            && let Some(most) = step.tx.lock_agent(&lapsed.agent)?.and_then(|agent| agent.max_concurrent)
            && self.accepts_reports(step.now)
            && step.tx.load(&lapsed.agent)? >= most
        {
            let Attempt { number, agent, .. } = lapsed;
            return Code::StaleAttempt
                .because(format!(
                    "attempt {number} does not hold task {}: its claim lapsed, and {agent} now holds its limit of {most}",
                    self.id
                ))
                .suggest("stop working on it")
                .into();
        }
        self.hold_to_report(step)
    }

    /// The same for an attempt that is about to end, and so needs no place in the pool.
    pub(super) fn hold_to_report(&mut self, step: &mut Step<'_>) -> Result<()> {
        if !self.accepts_reports(step.now) {
            return self.stale(self.attempt_number()).into();
        }
        let mut regained = None;
        if let Some(lapsed) =
            self.attempt.as_ref().filter(|latest| latest.outcome.is_some() && !self.needs().is_empty())
        {
            // Its lease went with the lapse, and another may have those resources now.
            let grant = lease::take_for_claim(step, &lapsed.agent, self, &self.needs())?;
            regained = Some(grant.ok_or_else(|| self.stale(lapsed.number))?);
        }
        let Some(attempt) = &mut self.attempt else { return Ok(()) };
        attempt.lease = regained.or(attempt.lease);
        attempt.silent_at = attempt.silent_at.map(|_| step.now.served + step.policy.chat_silence);
        attempt.renew(step.now.served);
        if attempt.outcome.take().is_some() {
            (attempt.finished_at, attempt.error) = (None, None);
            let data = json!({ "attempt": attempt.number });
            self.failures = self.failures.saturating_sub(u32::from(!attempt.remote));
            (self.state, self.not_before) = (State::Working, None);
            self.watch_claim(step);
            step.task_event("task.resumed", self, data)?;
        }
        Ok(())
    }

    /// Starts the ticks that keep served time moving.
    pub(super) fn watch_claim(&self, step: &mut Step<'_>) {
        if let Some(lapses_at) = self.lapses_at() {
            let tick = step.keep_time(lapses_at);
            step.wake(Wake::Timer(tick));
        }
    }

    /// Ends the attempt that holds the task, if one does, and frees its lease and its place in the agent's pool.
    pub(super) fn release(
        &mut self,
        step: &mut Step<'_>,
        outcome: AttemptOutcome,
        error: Option<&TaskError>,
    ) -> Result<()> {
        let Some(attempt) = self.attempt.as_mut().filter(|attempt| attempt.outcome.is_none()) else { return Ok(()) };
        (attempt.outcome, attempt.finished_at, attempt.error) = (Some(outcome), Some(step.now.wall), error.cloned());
        if let Some(grant) = attempt.lease.take()
            && let Some(lease) = step.tx.lease(grant.id)?
        {
            lease::end(step, lease, Ending::Released("claim_ended"))?;
        }
        if let Some(agent) = step.tx.agent(&attempt.agent)?.filter(|agent| agent.counts_load()) {
            if matches!(outcome, AttemptOutcome::Completed | AttemptOutcome::Asked)
                && let Some(mut agent) = step.tx.lock_agent(&agent.name)?
                && agent.pace.succeed(attempt.started_at)
            {
                step.tx.save_agent(&agent)?;
            }
            step.wake(Wake::Room(agent.name));
        }
        step.tell(Fact::AttemptEnded(Box::new(self.clone())));
        Ok(())
    }

    /// Tells the latest attempt's worker to stop, unless it ended the attempt itself or has been told.
    pub(super) fn revoke(&self, step: &mut Step<'_>, why: Option<&TaskError>) -> Result<()> {
        let running = |attempt: &&Attempt| matches!(attempt.outcome, None | Some(AttemptOutcome::Lapsed));
        let Some(attempt) = self.attempt.as_ref().filter(running) else { return Ok(()) };
        if attempt.is_chat() {
            let notice = self.notice(step, NoticeKind::Revoked, Some(&self.from), why.or(attempt.error.as_ref()));
            return step.leave_notice(&attempt.agent, &notice);
        }
        let revocation = Revocation { task: self.id, attempt: attempt.number };
        step.tx.add_revocation(&attempt.agent, &attempt.instance, revocation, step.now.wall)?;
        step.wake(Wake::Revoked(attempt.agent.clone(), attempt.instance.clone()));
        Ok(())
    }

    pub(super) fn keep_for_its_agent(&mut self) {
        self.route = self.agent.as_ref().map(|name| Route::To { name: name.folded(), needs: self.needs() });
    }

    fn only_its_agent_can_go_on(&self, latest: &Attempt) -> bool {
        let was_cut_off = matches!(latest.outcome, Some(AttemptOutcome::Lapsed | AttemptOutcome::TimedOut));
        // A remote agent may be at work on it still, and no other can find out.
        let may_be_under_way = latest.remote && (self.checkpoint.is_some() || was_cut_off);
        // Nobody can say what it has changed, and only its session knows what it meant to do.
        let is_in_mid_turn = was_cut_off && self.turn.is_some() && self.checkpoint.is_some();
        may_be_under_way || is_in_mid_turn || latest.error.as_ref().is_some_and(|error| error.left_changes)
    }

    /// Half of the work may be done, in a folder that others use, and only a session can go on from there. So unless the
    /// caller has given `max_retries`, it is not done again.
    pub(super) fn would_repeat_work(&self, step: &mut Step<'_>, error: &TaskError) -> Result<bool> {
        let is_chat = self.attempt.as_ref().is_some_and(Attempt::is_chat) && !error.deferred;
        Ok((is_chat || error.left_changes && self.turn.is_none()) && self.request(step.tx)?.0.max_retries.is_none())
    }

    /// Such a step is no dead letter: its plan may yet succeed, and it could then never be retried.
    fn is_step_with_fallback(&self, step: &mut Step<'_>) -> Result<bool> {
        let parent = self.parent.filter(|_| self.branch.as_ref().is_some_and(|slot| slot.has_fallback));
        parent.map_or(Ok(false), |parent| Ok(load(step.tx, parent.id)?.is_plan()))
    }

    /// Ends the holder's attempt through no fault of its agent, and so without using a retry.
    pub(super) fn hand_back(mut self, step: &mut Step<'_>, outcome: AttemptOutcome, error: &TaskError) -> Result<()> {
        self.release(step, outcome, Some(error))?;
        let data = json!({ "attempt": self.attempt_number(), "error": error.summary(), "retry_in_seconds": 0 });
        step.task_event("task.retrying", &self, data)?;
        self.requeue(step, None)
    }

    /// Puts the task back in its queue, and saves it.
    pub(super) fn requeue(&mut self, step: &mut Step<'_>, not_before: Option<Time>) -> Result<()> {
        if self.attempt.as_ref().is_some_and(|latest| self.only_its_agent_can_go_on(latest)) {
            self.keep_for_its_agent();
        }
        (self.state, self.not_before) = (State::Queued, not_before.filter(|time| *time > step.now.wall));
        step.tx.save_task(self)?;
        self.announce(step);
        Ok(())
    }
}

/// Ends the holder's attempt as a failure. The task is retried if it can be, and else fails.
pub(super) fn fail_attempt(
    step: &mut Step<'_>,
    mut task: Task,
    outcome: AttemptOutcome,
    error: TaskError,
) -> Result<Task> {
    task.release(step, outcome, Some(&error))?;
    if task.would_repeat_work(step, &error)? {
        task.max_retries = task.failures;
    }
    task.failures += 1;
    if !error.retryable || task.failures > task.max_retries {
        task.dead = error.retryable && !task.is_step_with_fallback(step)?;
        return end(step, task, Outcome::Failed(error));
    }
    if let Some(mut shortage) = task.shortage(step, true)? {
        shortage.message += &format!("; the last attempt failed with {}: {}", error.code, error.message);
        return end(step, task, Outcome::Failed(shortage));
    }
    let backoff = step.policy.retry_backoff.doubled(task.failures - 1, LONGEST_BACKOFF);
    let wait = error.retry_after.unwrap_or_else(|| backoff.times(1.0 + 0.2 * step.fraction()));
    let retry_at = step.now.wall + wait;
    // A retry that comes too late would only keep a fallback from its turn.
    if task.is_overdue(retry_at) && task.branch.as_ref().is_some_and(|slot| slot.has_fallback) {
        return end(step, task, Outcome::Failed(error));
    }
    let data =
        json!({ "attempt": task.attempt_number(), "error": error.summary(), "retry_in_seconds": wait.as_seconds() });
    step.task_event("task.retrying", &task, data)?;
    step.tell(Fact::Retrying(task.agent.clone()));
    task.requeue(step, Some(retry_at))?;
    Ok(task)
}
