//! Plans.

use errandry_api::{self as api, PlanOutput, StepResult, TaskState};
use errandry_core::plan::{EarlierChanges, When};
use errandry_core::task::{Branch, BranchView, State, Target, TaskView};

use super::task::{error, progress, state, status};
use super::{budget, json, text, time, worktree};

/// Empty unless it is a plan.
pub(super) fn steps(view: &TaskView) -> Vec<StepResult> {
    let Some(states) = view.task.tally.as_ref().and_then(|tally| tally.steps.as_ref()) else { return Vec::new() };
    let unstarted = |(index, step): (u32, &Branch)| {
        let skipped = view.task.state.is_final() || states.of(index).has_ended();
        StepResult {
            name: step.name.clone(),
            agent: if let Target::To(name) = &step.target { Some(name.to_string()) } else { None },
            state: if skipped { TaskState::Canceled } else { TaskState::Queued },
            skipped,
            after: step.after.clone(),
            when: match step.when {
                When::Succeeded => api::When::Succeeded,
                When::Failed => api::When::Failed,
                When::Ended => api::When::Ended,
            },
            approval: step.approval,
            ..StepResult::default()
        }
    };
    let mut steps: Vec<_> = (0..).zip(view.request.routing.branches()).map(unstarted).collect();
    for BranchView { task, .. } in &view.branches {
        let Some(slot) = &task.branch else { continue };
        let Some(step) = steps.get_mut(slot.index as usize) else { continue };
        *step = StepResult {
            task: Some(task.id.to_string()),
            agent: text(&task.agent),
            state: state(task.state),
            skipped: false,
            error: task.error.as_ref().map(error),
            changes: worktree::changes(task),
            check_passed: task.worktree.as_ref().and_then(|worktree| worktree.check_passed),
            fallback: slot.is_fallback,
            kept: slot.is_kept,
            attempt: task.attempt_number(),
            progress: task.progress.as_ref().map(progress),
            spent: budget::spent_if_any(task.spent),
            released_at: Some(time(task.created_at)),
            finished_at: task.finished_at.map(time),
            ..std::mem::take(step)
        };
    }
    steps
}

/// It takes the steps' outputs out of the view.
pub(super) fn output(view: &mut TaskView) -> api::Json {
    let mut steps = steps(view);
    for BranchView { task, output } in &mut view.branches {
        if let Some(step) = task.branch.as_ref().and_then(|slot| steps.get_mut(slot.index as usize)) {
            step.output_omitted = task.state == State::Completed && output.is_none();
            step.output = output.take().as_ref().map(json).unwrap_or_default();
        }
    }
    let status = view.task.tally.as_ref().map(status).unwrap_or_default();
    api::Json::encode(&PlanOutput { status, steps }).expect("an output has only string keys")
}

pub(super) fn earlier_changes(earlier: &EarlierChanges) -> api::EarlierChanges {
    let changes = worktree::own_changes(earlier.changes.clone());
    api::EarlierChanges {
        step: earlier.step.clone(),
        changes,
        patch: text(&earlier.patch),
        builds_on: earlier.builds_on.clone(),
        history: earlier.history.clone(),
    }
}
