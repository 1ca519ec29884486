//! Tasks. The caller is shown what the worker wrote, and the worker what the caller wrote.

use errandry_api::{
    BranchResult, Changes, FanoutOutput, Json, PlanOutput, Progress, StepResult, Task, TaskError, TaskState, Worktree,
};
use errandry_hub::{Result, Session};
use serde::Serialize;
use serde_json::{Value, json};

use super::{CONTENT_BYTES, ORIGIN, REMARK_BYTES, add_more, clip, compact, diff, excerpt, file, fitting, origin, size};
use crate::arguments::invalid;

/// The room that is kept for the small fields that follow a long one.
const MARGIN_BYTES: usize = 1500;

/// The agent whose question or result the task holds.
pub fn speaker(task: &Task) -> Option<&str> {
    let of_steps = task.steps.iter().map(|step| (&step.name, &step.agent));
    let mut all = task.branches.iter().map(|branch| (&branch.name, &branch.agent)).chain(of_steps);
    all.find(|(name, _)| Some(*name) == task.question_branch.as_ref())
        .map_or(&task.agent, |(_, agent)| agent)
        .as_deref()
}

/// Where it stands, in one line.
pub fn standing(task: &Task) -> String {
    let said = task.progress.as_ref().and_then(|progress| progress.message.as_deref());
    match said.filter(|_| task.state == TaskState::Working) {
        Some(said) => format!("{}: {}", origin(speaker(task)), super::text(&clip(said, REMARK_BYTES).into())),
        None if !task.steps.is_empty() => {
            let ended = task.steps.iter().filter(|step| step.state.is_final()).count();
            format!("{ended} of {} steps have ended", task.steps.len())
        }
        None if task.branches.is_empty() => task.state.to_string(),
        None => {
            let ended = task.branches.iter().filter(|branch| branch.state.is_final()).count();
            format!("{ended} of {} branches have ended", task.branches.len())
        }
    }
}

/// For its caller.
pub fn outcome(task: &Task) -> Value {
    let mut view = head(task, speaker(task));
    if let Some(error) = &task.error {
        view["error"] = brief_error(error);
        if error.details.is_some() || error.suggestion.is_some() || view["error"]["message"] != error.message {
            add_more(&mut view, format!("For the whole error, call {} and part error.", again(task)));
        }
    }
    if let refused @ [_, ..] = &task.refused()[..] {
        view["refused"] = fitting(refused.iter().map(|line| json!(clip(line, REMARK_BYTES))), MARGIN_BYTES).into();
    }
    if let Some(changes) = &task.changes {
        view["changes"] = brief_changes(changes, task.check_passed());
        add_more(&mut view, diff::advice(&task.id));
    }
    if task.budget.is_some() {
        view["spent"] = json!(task.spent);
    }
    if !task.costless.is_empty() {
        view["warning"] =
            format!("{} report no cost, so cost_usd does not limit them.", task.costless.join(", ")).into();
    }
    if let Some(Worktree { folder, left_out, .. }) = task.worktree.as_ref().filter(|own| !own.left_out.is_empty()) {
        view["not_in_diff"] =
            json!({"folder": folder, "paths": fitting(left_out.iter().map(|path| json!(path)), MARGIN_BYTES)});
    }
    if task.artifacts.len() > usize::from(task.patch().is_some()) {
        add_more(&mut view, format!("For its artifacts, call {} and part artifacts.", again(task)));
    }
    if let Some(progress) = task.progress.as_ref().filter(|_| !task.state.is_final()) {
        view["progress"] = brief_progress(progress);
    } else if let Some(note) = task.progress.as_ref().and_then(|progress| progress.note()) {
        view["note"] = note.into();
    }
    if let Some(question) = &task.question {
        let room = if task.is_composite() { CONTENT_BYTES / 2 } else { CONTENT_BYTES };
        add_part(&mut view, task, "question", question, 0, room);
        view["next"] = "Answer with update_task and status answer, or cancel it.".into();
    } else if task.awaits_permission {
        view["next"] = "It waits for the operator's permission, which you cannot give. Wait with get_task.".into();
    } else if !task.state.is_final() && task.parent.is_some() {
        view["next"] = "Wait with get_task and wait_seconds. It is canceled if its parent ends first.".into();
    } else if !task.state.is_final() {
        view["next"] = "Wait with get_task and wait_seconds, or go on: check_new_messages tells when it ends.".into();
    }
    if !task.branches.is_empty() {
        add_branches(&mut view, task, 0);
    } else if !task.steps.is_empty() {
        add_steps(&mut view, task, 0);
    } else if task.state == TaskState::Completed {
        add_part(&mut view, task, "output", &task.output, 0, CONTENT_BYTES);
    }
    view
}

/// For its worker.
pub async fn assignment(session: &Session, task: &Task) -> Value {
    let mut view = head(task, Some(&task.from));
    let extras = json!({"tool": task.tool, "priority": task.priority, "attempt": task.attempt, "lease": task.lease});
    for (name, value) in compact(extras).as_object().into_iter().flatten() {
        view[name] = value.clone();
    }
    if let Some(error) = &task.error {
        view["error"] = brief_error(error);
    }
    file::attach(session, &mut view, &task.attachments, 0, &again(task)).await;
    if !task.history.is_empty() {
        let room = size(&view) + CONTENT_BYTES / 3;
        add_part(&mut view, task, "history", &encode(&task.history), 0, room);
    }
    add_part(&mut view, task, "input", &task.input, 0, CONTENT_BYTES);
    if task.state == TaskState::Working {
        view["next"] = "Do it, then call update_task with status completed and the output, or failed.".into();
    }
    view
}

/// One part by itself. `offset` counts bytes, or for attachments and branches, items.
pub async fn part(session: &Session, task: &Task, name: &str, offset: usize) -> Result<Value> {
    let (json, author) = match name {
        "attachments" => {
            let mut view = head(task, Some(&task.from));
            file::attach(session, &mut view, &task.attachments, offset, &again(task)).await;
            return Ok(view);
        }
        "branches" | "output" if !task.branches.is_empty() => {
            let mut view = head(task, None);
            add_branches(&mut view, task, offset);
            return Ok(view);
        }
        "steps" | "branches" | "output" if !task.steps.is_empty() => {
            let mut view = head(task, None);
            add_steps(&mut view, task, offset);
            return Ok(view);
        }
        "diff" | "patch" | "changes" => {
            let mut view = head(task, speaker(task));
            diff::add(session, &mut view, task, offset).await?;
            return Ok(view);
        }
        "input" => (task.input.clone(), Some(task.from.as_str())),
        "history" => (encode(&task.history), Some(task.from.as_str())),
        "output" => (task.output.clone(), speaker(task)),
        "question" => (encode(&task.question), speaker(task)),
        "error" => (encode(&task.error), speaker(task)),
        "artifacts" => (encode(&task.artifacts), speaker(task)),
        _ => {
            let parts = "input, attachments, history, output, question, error, artifacts, diff, a fan-out's branches, or a plan's steps";
            return Err(invalid("the task has no such part", format!("pass part as {parts}")));
        }
    };
    let mut view = head(task, author);
    add_part(&mut view, task, name, &json, offset, CONTENT_BYTES);
    Ok(view)
}

fn head(task: &Task, author: Option<&str>) -> Value {
    compact(json!({
        ORIGIN: origin(author),
        "task_id": task.id,
        "name": task.name,
        "state": task.state,
        "from": task.from,
        "agent": task.agent,
        "thread_id": task.thread,
        "deadline_at": task.deadline_at,
        "replayed": task.replayed.then_some(true),
    }))
}

/// Adds as much of a part as keeps the whole view within `room`.
fn add_part(view: &mut Value, task: &Task, name: &str, json: &Json, offset: usize, room: usize) {
    let (value, rest) = excerpt(json, offset, room.saturating_sub(size(view)).max(MARGIN_BYTES));
    view[name] = value;
    if let Some(offset) = rest {
        add_more(view, format!("The {name} is cut. Call {}, part {name} and offset {offset}.", again(task)));
        view["next_offset"] = offset.into();
    }
}

/// An ended fan-out has them in its `output`, as over REST. The outputs share the room.
fn add_branches(view: &mut Value, task: &Task, first: usize) {
    let ended = task.output.decode::<FanoutOutput>().ok();
    let all = ended.as_ref().map_or(&task.branches, |output| &output.branches);
    let skipped = fitting(task.skipped.iter().map(|name| json!(name)), MARGIN_BYTES);
    if skipped.len() < task.skipped.len() {
        add_more(view, format!("{} offline agents were skipped; list_agents shows them.", task.skipped.len()));
    }
    let room = CONTENT_BYTES.saturating_sub(size(view) + MARGIN_BYTES);
    let share = (room / all.len().saturating_sub(first).max(1)).saturating_sub(400).max(MARGIN_BYTES);
    let branches = fitting(all.iter().skip(first).map(|each| branch(each, ended.is_some(), share)), room);
    let end = first + branches.len();
    if end < all.len() {
        add_more(view, format!("For more branches, call {}, part branches and offset {end}.", again(task)));
        view["next_offset"] = end.into();
    }
    match ended {
        Some(output) => view["output"] = json!({"status": output.status, "skipped": skipped, "branches": branches}),
        None => (view["branches"], view["skipped"]) = (branches.into(), skipped.into()),
    }
}

/// The same for a plan.
fn add_steps(view: &mut Value, task: &Task, first: usize) {
    let ended = task.output.decode::<PlanOutput>().ok();
    let all = ended.as_ref().map_or(&task.steps, |output| &output.steps);
    let room = CONTENT_BYTES.saturating_sub(size(view) + MARGIN_BYTES);
    let share = (room / all.len().saturating_sub(first).max(1)).saturating_sub(400).max(MARGIN_BYTES);
    let step = |step: &StepResult| match step.as_branch() {
        Some(started) => branch(&started, ended.is_some(), share),
        None => compact(json!({"name": step.name, "state": step.standing(), "skipped": step.skipped.then_some(true)})),
    };
    let steps = fitting(all.iter().skip(first).map(step), room);
    let end = first + steps.len();
    if end < all.len() {
        add_more(view, format!("For more steps, call {}, part steps and offset {end}.", again(task)));
        view["next_offset"] = end.into();
    }
    match ended {
        Some(output) => view["output"] = json!({"status": output.status, "steps": steps}),
        None => view["steps"] = steps.into(),
    }
}

fn branch(branch: &BranchResult, has_ended: bool, room: usize) -> Value {
    let mut view = compact(json!({
        ORIGIN: origin(branch.agent.as_deref()),
        "name": branch.name,
        "task_id": branch.task,
        "agent": branch.agent,
        "state": branch.state,
        "error": branch.error.as_ref().map(brief_error),
        "progress": branch.progress.as_ref().filter(|_| !branch.state.is_final()).map(brief_progress),
        "changes": branch.changes.as_ref().map(|changes| brief_changes(changes, branch.check_passed)),
    }));
    if branch.changes.is_some() {
        add_more(&mut view, diff::advice(&branch.task));
    }
    if branch.state == TaskState::Completed {
        let (output, rest) = excerpt(&branch.output, 0, room.saturating_sub(size(&view)));
        view["output"] = output;
        if rest.is_some() || branch.output_omitted || (!has_ended && branch.output.is_null()) {
            add_more(&mut view, "For the whole output, call get_task with this task_id.".into());
        }
    }
    view
}

fn brief_error(error: &TaskError) -> Value {
    json!({"code": error.code, "message": clip(&error.message, 2000)})
}

fn brief_changes(changes: &Changes, check_passed: Option<bool>) -> Value {
    let Changes { branch, files, insertions, deletions, .. } = changes;
    compact(json!({
        "branch": branch,
        "files": files,
        "insertions": insertions,
        "deletions": deletions,
        "check_passed": check_passed,
    }))
}

fn brief_progress(progress: &Progress) -> Value {
    let message = progress.message.as_deref().map(|message| clip(message, REMARK_BYTES));
    compact(json!({"progress": progress.progress, "message": message}))
}

fn encode(part: &impl Serialize) -> Json {
    Json::encode(part).unwrap_or_default()
}

fn again(task: &Task) -> String {
    format!("get_task with task_id {}", task.id)
}
