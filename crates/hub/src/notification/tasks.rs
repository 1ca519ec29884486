//! What a notification says of a task. Each gives `None` for one that has been dealt with.

use errandry_api::{Json, StepResult, Task, TaskState, code};
use errandry_core::outbox::Kind;
use errandry_text::{counted, duration, escape};

use super::{Item, item};

/// How much of a task's input, and of a name, says which one it is.
const INPUT_LENGTH: usize = 200;
const NAME_LENGTH: usize = 64;
/// How many of a plan's failed steps are named.
const FAILED_STEPS: usize = 5;

fn about(task: &Task, title: String, words: &str, command: &str) -> Item {
    let (agent, url) = (task.agent.clone(), format!("tasks/{}", task.id));
    Item { agent, url, task: Some(task.id.clone()), ..item(title, words, command) }
}

fn plain(value: &Json) -> String {
    value.as_string().unwrap_or_else(|| value.text().into())
}

/// Such as ` "Add gift cards"`, or nothing for a task with no input.
fn subject(task: &Task) -> String {
    let input = escape::line(&plain(&task.input), NAME_LENGTH);
    if matches!(task.input.text(), "null" | "\"\"") { String::new() } else { format!(" \"{input}\"") }
}

/// Such as `the step review of the plan "Add gift cards"`.
fn place(task: &Task, plan: &Task) -> String {
    let step = plan.steps.iter().find(|step| step.task.as_ref() == Some(&task.id));
    let name = step.map(|step| format!("the step {}", escape::line(&step.name, NAME_LENGTH)));
    format!("{} of the plan{}", name.as_deref().unwrap_or("a step"), subject(plan))
}

pub(super) fn question(task: &Task, plan: Option<&Task>, id: &str) -> Option<Item> {
    let words = plain(task.question.as_ref().filter(|_| task.question_id.as_deref() == Some(id))?);
    let agent = task.agent.as_deref().unwrap_or("An agent");
    let (title, answer) = match (task.awaits_permission, task.attempt) {
        (true, 0) => ("Your approval is needed".into(), "yes"),
        (true, _) => (format!("{agent} asks for permission"), "yes"),
        (false, _) if task.from == "operator" => (format!("{agent} has a question"), "ANSWER"),
        (false, _) => (format!("{agent} has a question for {}", task.from), "ANSWER"),
    };
    let title = title + &plan.map(|plan| format!(", in {}", place(task, plan))).unwrap_or_default();
    Some(about(task, title, &words, &format!("errandry task reply {} --question {id} {answer}", task.id)))
}

pub(super) fn assignment(task: &Task) -> Option<Item> {
    let title = format!("{} has a task for you", task.from);
    let item = about(task, title, &plain(&task.input), &format!("errandry task reply {} ANSWER", task.id));
    (task.state == TaskState::Queued).then(|| Item { agent: Some(task.from.clone()), ..item })
}

pub(super) fn ending(kind: Kind, task: &Task, plan: Option<&Task>) -> Option<Item> {
    if task.retried_by.is_some() || plan.is_some_and(|plan| plan.retried_by.is_some()) {
        return None;
    }
    if kind == Kind::Plan {
        return plan_ending(task);
    }
    let agent = task.agent.as_deref().unwrap_or("An agent");
    let what = plan.map_or_else(|| "a task".into(), |plan| place(task, plan));
    let title = match (kind, schedule(task)) {
        (Kind::Budget, _) => format!("The budget of {what} is used up"),
        (Kind::Schedule, Some(name)) => format!("A run of the schedule {name} has failed"),
        _ if task.dead => format!("{agent} has used up its retries on {what}"),
        _ => return None,
    };
    let command = plan.map_or_else(|| next_command(task), next_command);
    let input = Some(escape::line(&plain(&task.input), INPUT_LENGTH)).filter(|_| task.input.text() != "null");
    let words: Vec<_> = input.into_iter().chain(task.error.as_ref().map(ToString::to_string)).collect();
    Some(about(task, title, &words.join("\n"), &command))
}

fn plan_ending(plan: &Task) -> Option<Item> {
    let outcome = match plan.state {
        TaskState::Canceled => "was canceled".into(),
        TaskState::Completed if failed_steps(plan).next().is_some() => "has a partial result".into(),
        state => format!("has {state}"),
    };
    let time = duration(plan.finished_at?.duration_since(plan.created_at).as_secs_f64());
    let origin = schedule(plan).map(|name| format!(" of the schedule {name}")).unwrap_or_default();
    let failure = |step: &StepResult| {
        let cause = step.error.as_ref().map(ToString::to_string).unwrap_or_default();
        escape::line(&format!("{} failed: {cause}", step.name), INPUT_LENGTH)
    };
    let mut words: Vec<_> = failed_steps(plan).take(FAILED_STEPS).map(failure).collect();
    words.extend(plan.error.as_ref().filter(|_| words.is_empty()).map(ToString::to_string));
    let completed = plan.steps.iter().filter(|step| step.state == TaskState::Completed).count();
    words.push(format!("{completed} of {} completed", counted(plan.steps.len(), "step")));
    words.extend(plan.changes.as_ref().map(ToString::to_string));
    let title = format!("The plan{}{origin} {outcome} after {time}", subject(plan));
    Some(about(plan, title, &words.join("\n"), &next_command(plan)))
}

fn failed_steps(plan: &Task) -> impl Iterator<Item = &StepResult> {
    plan.steps.iter().filter(|step| step.has_failed())
}

fn schedule(task: &Task) -> Option<String> {
    task.labels.iter().find_map(|label| Some(escape::line(label.strip_prefix("schedule:")?, NAME_LENGTH)))
}

fn next_command(task: &Task) -> String {
    let (id, is_over_budget) = (&task.id, task.error.as_ref().is_some_and(|error| error.code == code::BUDGET_EXCEEDED));
    let has_changes = task.changes.is_some() || task.steps.iter().any(|step| step.changes.is_some());
    match task.state {
        TaskState::Failed if is_over_budget => format!("errandry task retry {id} --budget LIMITS"),
        TaskState::Failed => format!("errandry task retry {id}"),
        TaskState::Completed if failed_steps(task).next().is_some() => format!("errandry task retry {id}"),
        TaskState::Completed if has_changes => format!("errandry task apply {id}"),
        _ => format!("errandry task show {id}"),
    }
}
