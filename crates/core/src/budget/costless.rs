//! Saying that a limit on cost cannot hold an agent that reports none, as one on a subscription does.

use serde_json::{Value, json};

use super::{Group, TotalsFilter};
use crate::task::{Route, Task};
use crate::{Name, Result, Span, Step};

/// How far back an agent's record is read.
const RECORD: Span = Span::days(7);
const MOST_AGENTS: usize = 1000;
/// How many agents one budget names.
const NAMED: usize = 20;

pub(super) fn alert(agent: &Name) -> Value {
    let message =
        format!("{agent} reports no cost, so a budget in cost_usd does not limit it. Limit tokens or runs too");
    json!({ "code": "cost_not_reported", "severity": "warning", "message": message })
}

/// The agents that have lately completed tasks, and reported no cost.
pub(super) fn by_record(step: &mut Step<'_>) -> Result<Vec<Name>> {
    let filter = TotalsFilter { since: step.now.wall - RECORD, ..TotalsFilter::by(Group::Agent) };
    let mut agents = step.tx.totals(&filter, MOST_AGENTS)?;
    agents.retain(|(_, totals)| totals.tasks > totals.failed && totals.spent.cost == 0);
    Ok(agents
        .into_iter()
        .filter_map(|(name, _)| name.parse::<Name>().ok())
        .filter(|name| !name.is_operator())
        .collect())
}

/// For a task that has just been stored, whose work may go by these routes.
pub(crate) fn warn_of_costless(step: &mut Step<'_>, task: &mut Task, routes: &[Route]) -> Result<()> {
    if task.budget.as_ref().is_none_or(|budget| budget.limits.cost.is_none()) {
        return Ok(());
    }
    for name in by_record(step)? {
        if let Some(agent) = step.tx.agent(&name)?.filter(|agent| routes.iter().any(|route| route.admits(agent)))
            && name_in_budget(step, task, &agent.name)?
        {
            step.tx.save_task(task)?;
        }
    }
    Ok(())
}

/// For a task that its agent has completed. The caller saves it.
pub(crate) fn note_costless(step: &mut Step<'_>, task: &mut Task) -> Result<()> {
    let Some(agent) = task.agent.clone().filter(|_| task.spent.cost == 0) else { return Ok(()) };
    name_in_budget(step, task, &agent)?;
    for mut payer in task.present_payers(step)? {
        if name_in_budget(step, &mut payer, &agent)? {
            step.tx.save_task(&payer)?;
        }
    }
    step.with_budget_of(&agent, |agent, step| agent.alert_of_no_cost(step))
}

/// Returns whether that is news.
fn name_in_budget(step: &mut Step<'_>, payer: &mut Task, agent: &Name) -> Result<bool> {
    let Some(budget) = payer.budget.as_mut().filter(|budget| budget.limits.cost.is_some()) else { return Ok(false) };
    if budget.costless.len() >= NAMED || budget.costless.contains(agent) {
        return Ok(false);
    }
    budget.costless.push(agent.clone());
    step.task_event("alert", payer, alert(agent)).map(|()| true)
}
