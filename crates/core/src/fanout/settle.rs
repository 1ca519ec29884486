//! How a fan-out follows its branches to its own end.

use errandry_codes as code;
use serde_json::json;

use super::start::Leg;
use super::{BranchSlot, Status, Tally};
use crate::task::{Fallback, Outcome, Request, Route, Routing, State, Task, TaskError, all_children, end, load};
use crate::{Result, Step, TaskId, plan};

/// Counts a branch's end, question or reply. It does nothing for a task that is no branch.
pub(crate) fn branch_changed(step: &mut Step<'_>, branch: &Task) -> Result<()> {
    let Some(parent) = branch.parent.filter(|_| branch.branch.is_some()) else { return Ok(()) };
    let fanout = load(step.tx, parent.id)?;
    let Some(mut tally) = fanout.tally.clone().filter(|_| !fanout.state.is_final()) else { return Ok(()) };

    let shown_before = tally.asking.first().copied();
    tally.note_question(branch);
    let cause = branch.error.as_ref().map(|error| error.code.as_str());
    match branch.state {
        State::Queued | State::Working | State::InputRequired => {}
        // Nothing can tell which steps were to follow it.
        State::Failed if fanout.is_plan() && cause == Some(code::DATA_DAMAGED) => {
            return end(step, fanout, Outcome::Failed(branch.error.clone().unwrap_or_default())).map(drop);
        }
        State::Failed if fall_back(step, &fanout, &mut tally, branch)? => {}
        _ if fanout.is_plan() => plan::step_ended(step, &fanout, &mut tally, branch)?,
        State::Completed => tally.succeeded += 1,
        State::Failed | State::Canceled => tally.lost += 1,
    }
    if cause == Some(code::BUDGET_EXCEEDED) && tally.shortage.is_none() {
        tally.shortage = fanout.shortage(step, true)?.map(Box::new);
    }
    save_or_close(step, fanout, tally, shown_before)?;
    let has_ended_otherwise = branch.state.is_final() && cause != Some(code::BUDGET_EXCEEDED);
    if has_ended_otherwise && !branch.payers.is_empty() { fail_beyond_budget(step, parent.id) } else { Ok(()) }
}

/// Ends the queued branches that its budgets leave no attempt for. A claim would do that too, but none may come.
fn fail_beyond_budget(step: &mut Step<'_>, id: TaskId) -> Result<()> {
    let fanout = load(step.tx, id)?;
    if fanout.state.is_final() || fanout.shortage(step, true)?.is_none() {
        return Ok(());
    }
    let queued = all_children(step.tx, id, |branch| ((branch.state == State::Queued).then_some(branch.id), 0))?;
    for id in queued.into_iter().flatten() {
        let branch = load(step.tx, id)?;
        if branch.state == State::Queued
            && let Some(error) = branch.shortage(step, branch.needs_run())?
        {
            end(step, branch, Outcome::Failed(error))?;
        }
    }
    Ok(())
}

/// Gives a fan-out its new tally. `shown_before` is the branch whose question it showed.
pub(crate) fn save_or_close(
    step: &mut Step<'_>,
    mut fanout: Task,
    tally: Tally,
    shown_before: Option<TaskId>,
) -> Result<()> {
    let (decided, shown) = (tally.is_decided(), tally.asking.first().copied());
    fanout.asks_permission = shown.is_some_and(|id| tally.asking_permission.contains(&id));
    fanout.tally = Some(tally);
    if decided {
        return close(step, fanout);
    }
    fanout.state = if shown.is_some() { State::InputRequired } else { State::Working };
    step.tx.save_task(&fanout)?;
    if shown.is_some() && shown != shown_before {
        step.task_event("task.input_required", &fanout, json!({ "branch_task": shown }))?;
        fanout.announce_settled(step)?;
        if fanout.asks_permission && shown_before.is_some() {
            fanout.clear_notice(step)?;
        }
    } else if shown.is_none() && shown_before.is_some() {
        fanout.clear_notice(step)?;
    }
    Ok(())
}

/// Starts the branch's next fallback, if it has one and there is time and budget. Returns whether it did.
pub(crate) fn fall_back(step: &mut Step<'_>, fanout: &Task, tally: &mut Tally, failed: &Task) -> Result<bool> {
    let Some(slot) = failed.branch.as_ref().filter(|slot| slot.has_fallback && !fanout.is_overdue(step.now.wall))
    else {
        return Ok(false);
    };
    if let Some(shortage) = fanout.shortage(step, true)? {
        tally.shortage = Some(Box::new(shortage));
        return Ok(false);
    }
    let (mut request, _) = failed.request(step.tx)?;
    let mut left = std::mem::take(&mut request.fallbacks).into_iter();
    while let Some((fallback, route)) = left.next() {
        if let Route::To { name, .. } = &route
            && !request.allow_unmatched
            && step.tx.agent(name)?.is_none()
        {
            continue;
        }
        let slot = BranchSlot { is_fallback: true, has_fallback: left.len() > 0, ..slot.clone() };
        let Fallback { target, input, tool, unfit } = fallback;
        let request = Request { routing: Routing::One(target), tool, unfit, fallbacks: left.collect(), ..request };
        Leg { slot, request, route, input }.start(step, fanout, fanout.large_bytes)?;
        return Ok(true);
    }
    Ok(false)
}

/// Ends a fan-out that is decided or out of time.
pub(crate) fn close(step: &mut Step<'_>, fanout: Task) -> Result<()> {
    let Some(tally) = &fanout.tally else { return Ok(()) };
    let score = match tally.quorum {
        Some(quorum) => {
            format!("{} of {} branches succeeded, and the quorum is {quorum}", tally.succeeded, tally.branches)
        }
        None => "no branch succeeded".into(),
    };
    let outcome = match tally.status() {
        Status::Partial | Status::Failed if let Some(shortage) = &tally.shortage => Outcome::Failed(*shortage.clone()),
        Status::Complete | Status::Partial => Outcome::Completed,
        Status::Failed if let Some(steps) = &tally.steps => Outcome::Failed(steps.failure(step, &fanout)?),
        Status::Failed if fanout.is_overdue(step.now.wall) => {
            Outcome::Failed(TaskError::new(code::DEADLINE_EXCEEDED, format!("the deadline passed: {score}")))
        }
        Status::Failed if tally.quorum.is_some() => Outcome::Failed(TaskError::new(code::QUORUM_MISSED, score)),
        Status::Failed => Outcome::Failed(TaskError::new(code::ALL_BRANCHES_FAILED, score)),
    };
    end(step, fanout, outcome).map(drop)
}

impl Tally {
    /// Notes whether the branch waits for a reply.
    pub(crate) fn note_question(&mut self, branch: &Task) {
        self.asking.retain(|id| *id != branch.id);
        self.asking_permission.retain(|id| *id != branch.id);
        if branch.awaits_permission() {
            self.asking.push(branch.id);
            self.asking_permission.push(branch.id);
        } else if branch.state == State::InputRequired {
            self.asking.insert(self.asking.len().saturating_sub(self.asking_permission.len()), branch.id);
        }
    }

    /// Why a branch that still had time is stopped.
    pub(crate) fn reason_to_stop(&self, fanout: &Task) -> TaskError {
        match (&fanout.error, fanout.state) {
            (Some(error), State::Canceled) => error.clone(),
            (Some(error), _) if self.steps.is_some() || error.code == code::BUDGET_EXCEEDED => error.clone(),
            (Some(_), _) => {
                TaskError::new(code::QUORUM_MISSED, "too many other branches failed for the quorum to be reached")
            }
            (None, _) => TaskError::new(code::QUORUM_REACHED, format!("{} other branches were enough", self.succeeded)),
        }
    }
}
