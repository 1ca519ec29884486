//! An agent's budget for a period. At its limit the agent is held until the next period.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Group, Limits, Spent, TotalsFilter};
use crate::agent::Agent;
use crate::{Name, Result, Span, Step, Time, Wake, is_default};

/// Periods are counted from this midnight in UTC, so a week starts on Monday.
const FIRST_MONDAY: Time = Time(Span::days(4).0);

/// What the operator sets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub limits: Limits,
    pub per: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentBudget {
    pub allowance: Allowance,
    /// The latest in which it has spent something.
    period: Period,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Period {
    start: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    spent: Spent,
    #[serde(default, skip_serializing_if = "is_default")]
    alerted: Level,
    #[serde(default, skip_serializing_if = "is_default")]
    alerted_of_no_cost: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    #[default]
    Low,
    Near,
    Reached,
}

impl Allowance {
    fn start_of_period(self, now: Time) -> Time {
        now - Span((now - FIRST_MONDAY).0.rem_euclid(self.per.0.max(1)))
    }
}

impl AgentBudget {
    /// Hubs read the clock in one order and lock the agent in another, so a period never gives way to an earlier one.
    fn period_at(&self, now: Time) -> Period {
        let start = self.allowance.start_of_period(now);
        if self.period.start >= start { self.period } else { Period { start, ..Period::default() } }
    }

    pub fn spent(&self, now: Time) -> Spent {
        self.period_at(now).spent
    }

    pub fn renews_at(&self, now: Time) -> Time {
        self.period_at(now).start + self.allowance.per
    }

    /// Until when it keeps such an attempt from starting.
    pub fn holds_until(&self, now: Time, is_run: bool) -> Option<Time> {
        self.allowance.limits.reached(self.spent(now), is_run).map(|_| self.renews_at(now))
    }

    /// Returns whether the clock has been set back past the start of its period, which then moves.
    pub(crate) fn follow_clock(&mut self, now: Time) -> bool {
        let start = self.allowance.start_of_period(now).min(self.period.start);
        std::mem::replace(&mut self.period.start, start) != start
    }
}

impl Agent {
    /// What it has already spent in this period counts. The caller saves it.
    pub(crate) fn set_budget(&mut self, step: &mut Step<'_>, allowance: Option<Allowance>) -> Result<()> {
        let (now, earlier) = (step.now.wall, self.budget.take());
        let Some(allowance) = allowance else { return Ok(()) };
        let start = allowance.start_of_period(now);
        let spent = match earlier.filter(|earlier| earlier.allowance.per == allowance.per) {
            Some(earlier) => earlier.spent(now),
            None => {
                let agent = Some(self.name.clone());
                let filter = TotalsFilter { since: start, agent, ..TotalsFilter::by(Group::Agent) };
                step.tx.totals(&filter, 1)?.pop().unwrap_or_default().1.spent
            }
        };
        self.budget = Some(AgentBudget { allowance, period: Period { start, spent, ..Period::default() } });
        if allowance.limits.cost.is_some() && super::costless::by_record(step)?.contains(&self.name) {
            self.alert_of_no_cost(step)?;
        }
        self.spend(step, Spent::default())
    }

    /// The caller saves it.
    pub(crate) fn spend(&mut self, step: &mut Step<'_>, more: Spent) -> Result<()> {
        let (now, Some(budget)) = (step.now.wall, &mut self.budget) else { return Ok(()) };
        budget.period = budget.period_at(now);
        budget.period.spent += more;
        let (limits, spent, until) = (budget.allowance.limits, budget.period.spent, budget.renews_at(now));
        let near = limits.shares(spent).find(|share| share.used.saturating_mul(5) >= share.limit.saturating_mul(4));
        let (level, code, message) = match (limits.reached(spent, true), near) {
            (Some(share), _) => {
                let message = format!("its budget is used up ({share}), so it is held until {}", until.in_utc());
                (Level::Reached, "budget_used_up", message)
            }
            (None, Some(share)) => (
                Level::Near,
                "budget_nearly_used",
                format!("it has used {share} of its budget until {}", until.in_utc()),
            ),
            (None, None) => return Ok(()),
        };
        if level <= budget.period.alerted {
            return Ok(());
        }
        budget.period.alerted = level;
        let data = json!({ "code": code, "severity": "warning", "alert_id": "budget", "message": message });
        step.agent_event("alert", &self.name, data)
    }

    /// Once a period, if its budget limits cost and it has reported none. The caller saves it.
    pub(super) fn alert_of_no_cost(&mut self, step: &mut Step<'_>) -> Result<()> {
        let Some(budget) = self.budget.as_mut().filter(|budget| budget.allowance.limits.cost.is_some()) else {
            return Ok(());
        };
        budget.period = budget.period_at(step.now.wall);
        if budget.period.spent.cost > 0 || std::mem::replace(&mut budget.period.alerted_of_no_cost, true) {
            return Ok(());
        }
        step.agent_event("alert", &self.name, super::costless::alert(&self.name))
    }

    /// Whether its budget limits a cost that it does not report.
    pub fn is_costless(&self, now: Time) -> bool {
        let period = self.budget.map(|budget| budget.period_at(now));
        period.is_some_and(|period| period.alerted_of_no_cost && period.spent.cost == 0)
    }
}

impl Step<'_> {
    /// Changes the agent and saves it, if it has a budget.
    pub(super) fn with_budget_of(
        &mut self,
        name: &Name,
        change: impl FnOnce(&mut Agent, &mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.tx.agent(name)?.is_some_and(|agent| agent.budget.is_some())
            && let Some(mut agent) = self.tx.lock_agent(name)?
        {
            change(&mut agent, self)?;
            self.tx.save_agent(&agent)?;
        }
        Ok(())
    }

    pub(crate) fn charge_agent(&mut self, name: &Name, more: Spent) -> Result<()> {
        self.with_budget_of(name, |agent, step| agent.spend(step, more))
    }

    /// Takes back a run that began at `started`, unless its period is over.
    pub(crate) fn refund_agent(&mut self, name: &Name, started: Time) -> Result<()> {
        self.with_budget_of(name, |agent, step| {
            let period = agent.budget.map(|budget| budget.period_at(step.now.wall)).unwrap_or_default();
            if started < period.start || period.spent.runs == 0 {
                return Ok(());
            }
            step.wake(Wake::Room(agent.name.clone()));
            agent.spend(step, Spent::default() - Spent::RUN)
        })
    }
}
