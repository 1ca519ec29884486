//! What must be true of plans, budgets and schedules after every step.

use std::collections::{BTreeMap, BTreeSet};

use errandry_core::budget::Group;
use errandry_core::event::Event;
use errandry_core::plan::When;
use errandry_core::task::{Branch, State, Task};
use errandry_core::{TaskId, Time};

use crate::world::World;

#[derive(Default)]
pub struct PlanChecker {
    steps: BTreeMap<TaskId, Vec<Branch>>,
    /// The runs and tokens of every task that there has been, and the budgets that covered it.
    spent: BTreeMap<TaskId, (i64, i64, Vec<TaskId>)>,
    ended: i64,
    /// The planned times that have run.
    firings: BTreeMap<Time, TaskId>,
}

impl PlanChecker {
    pub fn note(&mut self, event: &Event) {
        self.ended += i64::from(matches!(event.kind.as_str(), "task.completed" | "task.failed" | "task.canceled"));
    }

    pub fn check(&mut self, world: &World, tasks: &BTreeMap<TaskId, Task>, reached: &mut BTreeSet<String>) {
        for task in tasks.values() {
            self.spent.insert(task.id, (task.spent.runs, task.spent.tokens, task.payers.clone()));
            let started = task.attempt.as_ref().map(|attempt| attempt.started_at);
            assert!(task.place_in_line.is_none() || started.is_none_or(|time| time > task.created_at), "{task:#?}");
            reached.extend(task.branch.as_ref().filter(|slot| slot.is_kept).map(|_| "kept".into()));
        }
        for task in tasks.values() {
            self.check_budget(task, tasks);
            if task.is_plan() {
                self.check_plan(world, task, tasks);
            }
        }
        self.check_totals(world);
        self.check_schedule(world, tasks);
    }

    /// No step starts before its predecessors have ended as it needs, none has two tasks at work, and none is left waiting.
    fn check_plan(&mut self, world: &World, plan: &Task, tasks: &BTreeMap<TaskId, Task>) {
        let steps = self.steps.entry(plan.id).or_insert_with(|| world.view(plan.id).request.routing.branches().into());
        let mut legs: BTreeMap<&str, Vec<&Task>> = BTreeMap::new();
        for leg in tasks.values().filter(|leg| leg.parent.is_some_and(|parent| parent.id == plan.id)) {
            legs.entry(&leg.branch.as_ref().unwrap().name).or_default().push(leg);
        }
        for step in steps.iter() {
            let Some(own) = legs.get(step.name.as_str()) else { continue };
            assert!(own.iter().rev().skip(1).all(|leg| leg.state == State::Failed), "a step ran twice: {own:#?}");
            if own[0].branch.as_ref().unwrap().is_kept {
                continue;
            }
            let before: Vec<_> =
                step.after.iter().map(|name| legs.get(name.as_str()).map(|it| it[it.len() - 1])).collect();
            assert!(before.iter().flatten().all(|it| it.state.is_final() && it.id < own[0].id), "{own:#?} is early");
            let has_succeeded = |task: &Option<&Task>| task.is_some_and(|task| task.state == State::Completed);
            match step.when {
                When::Succeeded => assert!(before.iter().all(has_succeeded), "{own:#?}"),
                When::Failed => assert!(before.iter().any(|task| task.is_some() && !has_succeeded(task)), "{own:#?}"),
                When::Ended => {}
            }
        }
        let is_overdue = plan.deadline_at.is_some_and(|deadline| deadline <= world.now());
        let has_work = legs.values().flatten().any(|leg| !leg.state.is_final());
        assert!(plan.state.is_final() || has_work || is_overdue, "nothing is left to move {plan:#?}");
    }

    /// A budget has all that it covers, and its runs are never passed.
    fn check_budget(&self, task: &Task, tasks: &BTreeMap<TaskId, Task>) {
        let Some(budget) = &task.budget else { return };
        assert!(budget.limits.runs.is_none_or(|most| budget.spent.runs <= most), "{task:#?}");
        // A retry takes the budget over from the tasks before it.
        let line: Vec<_> = std::iter::successors(Some(task), |later| tasks.get(&later.retry_of?)).collect();
        let owners: BTreeSet<_> = line.iter().filter(|owner| owner.budget.is_some()).map(|owner| owner.id).collect();
        let covered = (self.spent.iter())
            .filter(|(id, (.., payers))| owners.contains(id) || payers.iter().any(|payer| owners.contains(payer)));
        let sums = covered.fold((0, 0), |(runs, tokens), (_, own)| (runs + own.0, tokens + own.1));
        let is_known = task.retried_by.is_none() && line[line.len() - 1].retry_of.is_none();
        assert!(!is_known || (budget.spent.runs, budget.spent.tokens) == sums, "{task:#?} has {sums:?}");
        assert!(task.state.is_final() || budget.limits.tokens.is_none_or(|most| budget.spent.tokens <= most));
    }

    /// They are exact, also after retention.
    fn check_totals(&self, world: &World) {
        let expected = self.spent.values().fold((0, 0), |(runs, tokens), own| (runs + own.0, tokens + own.1));
        let totals = world.totals(Group::Caller);
        let stored =
            totals.iter().fold((0, 0), |(runs, tokens), (_, it)| (runs + it.spent.runs, tokens + it.spent.tokens));
        assert_eq!(stored, expected);
        assert!(totals.iter().map(|(_, it)| it.tasks).sum::<i64>() <= self.ended);
    }

    /// Each planned time runs once at most, and no two runs are under way together.
    fn check_schedule(&mut self, world: &World, tasks: &BTreeMap<TaskId, Task>) {
        let schedule = world.schedule("tidy");
        for run in &schedule.runs {
            assert_eq!((run.planned_at - schedule.timed_at).0 % crate::invariants::INTERVAL.0, 0);
            assert!(run.task.is_some() || run.error.is_some(), "a skip has no reason: {run:?}");
            assert!(run.task.is_none_or(|task| *self.firings.entry(run.planned_at).or_insert(task) == task));
        }
        let started: Vec<_> = tasks.values().filter(|task| task.schedule.is_some()).collect();
        assert!(started.iter().all(|task| self.firings.values().any(|id| *id == task.id)), "a run is not recorded");
        assert!(started.iter().filter(|task| !task.state.is_final()).count() <= 1);
    }
}
