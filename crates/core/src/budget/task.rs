//! A task's budget. It covers the task and all that the task causes, each of which names it among its `payers`.

use std::collections::BTreeSet;

use errandry_codes as code;
use serde::{Deserialize, Serialize};

use super::{Limits, Share, Spent};
use crate::policy::BUDGETS;
use crate::task::{Outcome, Task, TaskError, end, load};
use crate::{Code, Name, Result, Step, TaskId, Time, is_default};

const ADVICE: &str =
    "Retry it with a larger `budget`, or `--budget` on the command line. What it has spent goes on counting.";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub limits: Limits,
    #[serde(default, skip_serializing_if = "is_default")]
    pub spent: Spent,
    /// The agents that report no cost, so that a limit on cost does not hold them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub costless: Vec<Name>,
}

impl Task {
    /// The tasks whose budgets cover it, the outermost first.
    pub(crate) fn budgets(&self) -> Vec<TaskId> {
        self.payers.iter().copied().chain(self.budget.as_ref().map(|_| self.id)).collect()
    }

    /// The other tasks whose budgets cover it now. A retry takes a budget over, with all that is under that.
    pub(crate) fn present_payers(&self, step: &mut Step<'_>) -> Result<Vec<Self>> {
        Ok(self.follow_payers(step, true)?.unwrap_or_default())
    }

    /// Locks those, unless that would mean waiting.
    pub(crate) fn try_lock_payers(&self, step: &mut Step<'_>) -> Result<bool> {
        Ok(self.payers.is_empty()
            || step.tx.try_lock_tasks(&self.payers)? && self.follow_payers(step, false)?.is_some())
    }

    fn follow_payers(&self, step: &mut Step<'_>, may_wait: bool) -> Result<Option<Vec<Self>>> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::from([self.id]));
        for mut id in self.payers.iter().copied().chain(self.budget.as_ref().and(self.retried_by)) {
            while seen.insert(id) {
                if !may_wait && !step.tx.try_lock_tasks(&[id])? {
                    return Ok(None);
                }
                // A task that stands alone may outlast the retention of the one that pays for it.
                let Some(payer) = step.tx.task(id)? else { break };
                match payer.retried_by {
                    Some(successor) => id = successor,
                    None => found.push(payer),
                }
            }
        }
        Ok(Some(found))
    }

    /// Gives a draft its own budget, of which `spent` is used. It refuses a task that could not start.
    pub(crate) fn open_budget(&mut self, step: &mut Step<'_>, limits: Option<Limits>, spent: Spent) -> Result<()> {
        if let Some(mut limits) = limits {
            if self.payers.len() >= BUDGETS {
                return Code::LimitExceeded
                    .because(format!("budget: {BUDGETS} budgets already cover this task, which is the limit"))
                    .into();
            }
            for outer in self.present_payers(step)?.into_iter().filter_map(|payer| payer.budget) {
                limits = limits.within(outer.limits);
            }
            self.budget = Some(Box::new(Budget { limits, spent, costless: Vec::new() }));
        }
        match self.shortage(step, true)? {
            Some(error) if self.retry_of.is_some() => {
                Code::BudgetExceeded.because(error.message).suggest(ADVICE).into()
            }
            Some(error) => Code::BudgetExceeded.because(error.message).suggest("finish with what you have").into(),
            None => Ok(()),
        }
    }

    /// Why its budgets allow no new attempt.
    pub(crate) fn shortage(&self, step: &mut Step<'_>, is_run: bool) -> Result<Option<TaskError>> {
        let reached = |payer: &Self| {
            let budget = payer.budget.as_ref()?;
            budget.limits.reached(budget.spent, is_run).map(|share| self.used_up(payer.id, share))
        };
        Ok(self.present_payers(step)?.iter().chain([self]).find_map(reached))
    }

    fn used_up(&self, payer: TaskId, share: Share) -> TaskError {
        let whose = if payer == self.id { "the budget".into() } else { format!("the budget of task {payer}") };
        let error = TaskError::new(code::BUDGET_EXCEEDED, format!("{whose} is used up: {share}"));
        TaskError { suggestion: Some(ADVICE.into()), ..error }
    }

    /// Adds to what it has spent, to its budgets and to the totals of the hour of `at`. The caller saves it.
    pub(crate) fn charge(&mut self, step: &mut Step<'_>, agent: &Name, more: Spent, at: Time) -> Result<()> {
        self.spent += more;
        self.budget.iter_mut().for_each(|budget| budget.spent += more);
        for mut payer in self.present_payers(step)? {
            payer.budget.iter_mut().for_each(|budget| budget.spent += more);
            step.tx.save_task(&payer)?;
        }
        step.totals_of(at, Some(agent), &self.from).spent += more;
        Ok(())
    }
}

/// If more is spent than a budget of this saved task allows, ends the task and the one that has the budget. It returns
/// the task as it is then.
pub(crate) fn stop_if_passed(step: &mut Step<'_>, task: Task) -> Result<Task> {
    let payers = task.present_payers(step)?;
    for (payer, budget) in payers.iter().chain([&task]).filter_map(|payer| Some((payer.id, payer.budget.as_ref()?))) {
        let Some(share) = budget.limits.shares(budget.spent).find(|share| share.used > share.limit) else { continue };
        for id in [task.id, payer] {
            let stopped = load(step.tx, id)?;
            if !stopped.state.is_final() {
                let error = stopped.used_up(payer, share);
                end(step, stopped, Outcome::Failed(error))?;
            }
        }
        return load(step.tx, task.id);
    }
    Ok(task)
}
