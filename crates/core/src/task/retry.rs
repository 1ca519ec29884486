//! Trying a finished task again. It keeps its outcome, and a successor takes over its request, key and labels.

use super::submit::Launch;
use super::{Request, State, Task, damage, is_superseded, key, lineage, load};
use crate::budget::Limits;
use crate::{Caller, Result, Span, Step, TaskId};

/// The limits that the successor has in place of the task's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Raise {
    /// A measure that it leaves out keeps its limit.
    pub budget: Option<Limits>,
    pub deadline: Option<Span>,
}

/// Returns the successor, and whether an earlier request made it.
pub fn retry(step: &mut Step<'_>, caller: &Caller, id: TaskId, raise: Raise) -> Result<(Task, bool)> {
    let task = caller.steered_task(step.tx, id, "retry")?;
    if let Some(successor) = task.retried_by {
        return Ok((caller.task(step.tx, successor)?, true));
    }
    let has_failed_step = task.is_plan() && task.tally.as_ref().is_some_and(|tally| tally.lost > 0);
    if !matches!((task.state, has_failed_step), (State::Failed | State::Canceled, _) | (State::Completed, true)) {
        return task.wrong_state("only a failed or canceled task can be retried").into();
    }
    let (request, input) = task.request(step.tx)?;
    damage::refuse_stand_in(&task, &request)?;
    let input = task.input(step.tx, input)?;
    if task.is_approval() {
        return task.wrong_state("an approval is asked again by retrying its plan").into();
    }
    let request = Request {
        thread: task.thread.clone(),
        priority: Some(task.priority),
        fallbacks: Vec::new(),
        schedule: None,
        budget: raise.budget.map(|raised| raised.or(request.budget.unwrap_or_default())).or(request.budget),
        deadline: raise.deadline.or(request.deadline),
        ..request
    };
    // A child stays with a parent that can still use it. Otherwise the successor stands alone.
    let parent = task.parent.map(|parent| load(step.tx, parent.id)).transpose()?;
    let parent = parent.filter(|parent| parent.may_have_children(step) && !is_superseded(step, caller, parent));
    let parent = if parent.is_none() { lineage::own_task(step, caller)? } else { parent };
    // The operator's retry is for the first caller, who can then find it by its key.
    let first_caller = step.tx.agent(&task.from)?.as_ref().map(Caller::of);
    let first_caller = first_caller.filter(|first| caller.is_operator() && first.steers(&task));
    let from = first_caller.as_ref().unwrap_or(caller);

    // Only the operator takes work out from under a budget that another task has.
    let mut payers = lineage::own_budgets(step, caller)?;
    payers.extend(task.payers.iter().filter(|_| !caller.is_operator()));
    let (key, trace) = (task.key.clone(), task.trace_below(0));
    let launch = Launch { from, parent: parent.as_ref(), payers, key, retry_of: Some(&task), trace };
    let successor = launch.start(step, &request, &input)?;
    key::bind(step, &successor, parent.as_ref(), None)?;
    step.tx.delete_labels(id)?;
    step.tx.save_task(&Task { retried_by: Some(successor.id), dead: false, key: None, ..task })?;
    Ok((successor, false))
}
