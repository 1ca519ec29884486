//! Trying a finished task again. It keeps its outcome, and a successor takes over its request, key and labels.

use super::submit::Launch;
use super::{Request, State, Task, all_children, damage, is_superseded, key, lineage, load};
use crate::budget::Limits;
use crate::{Caller, Code, Result, Span, Step, TaskId};

/// The limits that the successor has in place of the task's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Raise {
    /// A measure that it leaves out keeps its limit.
    pub budget: Option<Limits>,
    pub deadline: Option<Span>,
}

/// Returns the successor, and whether an earlier request made it. A step stands for its plan, since by itself it would
/// carry nothing on.
pub fn retry(step: &mut Step<'_>, caller: &Caller, id: TaskId, raise: Raise) -> Result<(Task, bool)> {
    let task = caller.steered_task(step.tx, id, "retry")?;
    let parent = task.parent.map(|parent| load(step.tx, parent.id)).transpose()?;
    if let Some(plan) = parent.as_ref().filter(|parent| parent.is_plan()) {
        return retry_for_step(step, caller, (&task, plan), raise);
    }
    if let Some(successor) = task.retried_by {
        return earlier_retry(step, caller, (id, successor), raise).map(|successor| (successor, true));
    }
    let has_failed_step = task.is_plan() && task.tally.as_ref().is_some_and(|tally| tally.lost > 0);
    if !matches!((task.state, has_failed_step), (State::Failed | State::Canceled, _) | (State::Completed, true)) {
        return task.wrong_state("only a failed or canceled task can be retried").into();
    }
    let (request, input) = task.request(step.tx)?;
    damage::refuse_stand_in(&task, &request)?;
    let input = task.input(step.tx, input)?;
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
    let parent = parent.filter(|parent| parent.may_have_children(step) && !is_superseded(step, caller, parent));
    let parent = if parent.is_none() { lineage::own_task(step, caller)? } else { parent };
    // The operator's retry is for the first caller, who can then find it by its key.
    let first_caller = step.tx.agent(&task.from)?.as_ref().map(Caller::of);
    let first_caller = first_caller.filter(|first| caller.is_operator() && first.steers(&task));
    let from = first_caller.as_ref().unwrap_or(caller);

    // Only the operator takes work out from under a budget that another task has, and only by giving it a new one.
    let mut payers = lineage::own_budgets(step, caller)?;
    payers.extend(task.payers.iter().filter(|_| !caller.is_operator() || raise.budget.is_none()));
    let (key, trace) = (task.key.clone(), task.trace_below(0));
    let launch = Launch { from, parent: parent.as_ref(), payers, key, retry_of: Some(&task), trace };
    let successor = launch.start(step, &request, &input)?;
    key::bind(step, &successor, parent.as_ref(), None)?;
    step.tx.delete_labels(id)?;
    if task.tally.is_some() {
        for branch in all_children(step.tx, id, |branch| (branch.dead.then_some(branch.id), 0))?.into_iter().flatten() {
            let branch = load(step.tx, branch)?;
            step.tx.save_task(&Task { dead: false, ..branch })?;
        }
    }
    step.tx.save_task(&Task { retried_by: Some(successor.id), dead: false, key: None, ..task })?;
    Ok((successor, false))
}

fn retry_for_step(
    step: &mut Step<'_>,
    caller: &Caller,
    (task, plan): (&Task, &Task),
    raise: Raise,
) -> Result<(Task, bool)> {
    if !matches!(task.state, State::Failed | State::Canceled) {
        return task.wrong_state("only a failed or canceled task can be retried").into();
    }
    if !plan.state.is_final() {
        return Code::WrongState
            .because(format!("task {} is a step of the plan {}, which has not ended", task.id, plan.id))
            .suggest("a step is retried with its plan, so wait for that or cancel it")
            .into();
    }
    retry(step, caller, plan.id, raise)
}

/// A request that is sent again gets the same successor. One with other limits would lose them, and is refused.
fn earlier_retry(
    step: &mut Step<'_>,
    caller: &Caller,
    (id, successor): (TaskId, TaskId),
    raise: Raise,
) -> Result<Task> {
    let successor = caller.task(step.tx, successor)?;
    let Request { budget, deadline, .. } = successor.request(step.tx)?.0;
    let has_budget = raise.budget.is_none_or(|raised| budget.is_some_and(|budget| raised.or(budget) == budget));
    if has_budget && raise.deadline.or(deadline) == deadline {
        return Ok(successor);
    }
    let advice = match successor.state {
        State::Completed if successor.tally.as_ref().is_none_or(|tally| tally.lost == 0) => {
            format!("task {} has the result", successor.id)
        }
        _ => format!("if task {} does not succeed, retry that with these", successor.id),
    };
    Code::WrongState
        .because(format!("task {id} has been retried already, with other limits, as task {}", successor.id))
        .suggest(advice)
        .into()
}
