//! Taking a task away: its caller no longer wants it, or its agent is being removed.

use errandry_codes as code;

use super::{AttemptOutcome, Outcome, Route, State, Task, TaskError, TaskFilter, end, load};
use crate::policy::SLICE;
use crate::{Caller, Name, Result, Step, TaskId};

pub fn cancel(step: &mut Step<'_>, caller: &Caller, id: TaskId, reason: Option<&str>) -> Result<Task> {
    let task = caller.steered_task(step.tx, id, "cancel")?;
    match task.state {
        State::Canceled => Ok(task),
        State::Completed | State::Failed => task.wrong_state("it is too late to cancel it").into(),
        State::Queued | State::Working | State::InputRequired => {
            let message = reason.map_or_else(|| format!("{} canceled it", caller.name()), str::to_owned);
            let task = end(step, task, Outcome::Canceled(TaskError::new(code::CANCELED, message)))?;
            if task.callers().any(|name| name == caller.name()) {
                task.clear_notice_of(step, caller.name())?;
            }
            Ok(task)
        }
    }
}

/// How far a cancellation of all tasks has come. It starts as the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cancellation {
    /// Those that are at work go last, or each worker that is freed would start the next in line.
    takes_working: bool,
    after: Option<TaskId>,
    /// Not counting those that have ended with their parent.
    pub canceled: u64,
}

/// Cancels one slice of the caller's unfinished tasks, or for the operator of all. Returns whether that was the last.
pub fn cancel_all(
    step: &mut Step<'_>,
    caller: &Caller,
    reason: Option<&str>,
    so_far: &mut Cancellation,
) -> Result<bool> {
    let (from, roots_only) = (caller.party(), caller.is_operator());
    let open =
        step.tx.open_tasks(&TaskFilter { from, roots_only, after: so_far.after, ..TaskFilter::default() }, SLICE)?;
    // A few fit in one command, and then no worker can come between them.
    so_far.takes_working |= so_far.after.is_none() && open.len() < SLICE;
    step.tx.lock_tasks(&open)?;
    for id in &open {
        let is_wanted = |task: &Task| !task.state.is_final() && (so_far.takes_working || task.holder().is_none());
        if step.tx.task(*id)?.is_some_and(|task| is_wanted(&task) && caller.steers(&task)) {
            cancel(step, caller, *id, reason)?;
            so_far.canceled += 1;
        }
        so_far.after = Some(*id);
        if step.logged >= 4 * SLICE {
            return Ok(false);
        }
    }
    if open.len() == SLICE {
        return Ok(false);
    }
    so_far.after = None;
    Ok(std::mem::replace(&mut so_far.takes_working, true))
}

/// Fails a task that only the removed agent could do, or whose route rests on its `may_call`. Hands back one that it
/// holds and another can do.
pub(crate) fn abandon(step: &mut Step<'_>, id: TaskId, removed: &Name) -> Result<()> {
    let mut task = load(step.tx, id)?;
    let error = TaskError::new(code::AGENT_REMOVED, format!("the operator removed {removed}"));
    if task.state.is_final() {
        return Ok(());
    }
    if let Some(Route::To { name, .. } | Route::Can { caller: Some(name), .. }) = &task.route
        && name == removed
    {
        end(step, task, Outcome::Failed(error))?;
    } else if task.holder().is_some_and(|held| held.agent == *removed) {
        task.recall(step)?;
        task.checkpoint = None;
        task.hand_back(step, AttemptOutcome::Stopped, &error)?;
    }
    Ok(())
}
