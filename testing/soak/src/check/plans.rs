//! The order of a plan's steps, their inputs, and its budget. A step that ran twice breaks the rules for any task.

use std::collections::HashMap;

use errandry_client::api::TaskState;

use super::Verdict;
use crate::audit::Record;
use crate::history::Outline;

impl Verdict {
    pub(super) fn plan(&mut self, outline: &Outline, by_ask: &HashMap<u64, &Record>) {
        let task = |ask: &u64| by_ask.get(ask).copied();
        let Some(plan) = task(&outline.ask) else { return };
        let runs: u64 = outline.layers.iter().flatten().filter_map(task).map(|step| step.claims).sum();
        let is_within = outline.runs.is_none_or(|limit| runs <= limit);
        self.require(is_within && plan.runs == runs, "budget", || {
            format!("{outline:?} made {runs} runs, and counts {}", plan.runs)
        });

        for (layer, ask) in outline.steps() {
            let earlier: Vec<_> = outline.layers[..layer].iter().flatten().map(task).collect();
            let has_succeeded = |it: &Option<&Record>| it.is_some_and(|it| it.state == TaskState::Completed);
            let is_wanted = outline.runs_after_failure(layer) || earlier.iter().all(has_succeeded);
            let started = || earlier.iter().flatten();
            let Some(step) = task(&ask) else {
                let is_in_time = started().all(|it| it.finished_at < plan.deadline_at);
                let is_owed = is_wanted && is_in_time && outline.runs.is_none_or(|limit| runs < limit);
                self.require(!is_owed, "lost", || format!("step {ask} of {outline:?} never started"));
                continue;
            };
            let is_in_turn = started().all(|it| it.ending_event.is_some() && it.ending_event < step.first_event);
            self.require(is_wanted && is_in_turn, "order", || {
                let earlier: Vec<_> = earlier.iter().map(|it| it.map(|it| (it.state, it.ending_event))).collect();
                format!("step {ask} of {outline:?} started at event {:?}, after {earlier:?}", step.first_event)
            });
            self.require(step.given.iter().copied().eq(started().filter_map(|it| it.answer)), "input", || {
                format!("step {ask} of {outline:?} was given {:?}", step.given)
            });
        }
    }
}
