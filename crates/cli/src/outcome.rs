//! Prints what became of a task, and picks the exit code that says the same.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use errandry_client::Client;
use errandry_client::api::{
    Attempt, BranchResult, Changes, FanoutOutput, FanoutStatus, FileInfo, Json, PlanOutput, StepResult, Task,
    TaskError, TaskState, Worktree, code,
};
use errandry_local::ErrorKind;
use errandry_text::escape;

use crate::exit::Exit;
use crate::terminal;

/// For how many branches of a fan-out.
const REFUSALS_LOOKED_UP: usize = 32;

/// A string as itself, and any other value as JSON.
pub fn plain(value: &Json) -> String {
    value.as_string().unwrap_or_else(|| escape::json(value.text()))
}

/// Whom the task is for, or with.
pub fn target(task: &Task) -> String {
    match &task.agent {
        _ if !task.branches.is_empty() => format!("fan-out of {}", task.branches.len()),
        _ if !task.steps.is_empty() => format!("plan of {}", task.steps.len()),
        Some(agent) => agent.clone(),
        None => task.to.clone().unwrap_or_else(|| format!("can {}", task.can.join("+"))),
    }
}

/// Who asks the task's question.
pub fn asker(task: &Task) -> String {
    task.question_branch.clone().unwrap_or_else(|| target(task))
}

/// The files that the task's artifacts share. Only their ids and names are known.
pub fn shared_files(task: &Task) -> Vec<FileInfo> {
    #[derive(serde::Deserialize)]
    struct FilePart {
        file: String,
        name: Option<String>,
    }
    let parts = task.artifacts.iter().flat_map(|artifact| artifact.parts.iter().map(move |part| (artifact, part)));
    let files = parts.filter_map(|(artifact, part)| {
        let FilePart { file, name } = part.decode().ok()?;
        Some(FileInfo { id: file, name: name.unwrap_or_else(|| artifact.id.clone()), ..FileInfo::default() })
    });
    files.collect()
}

/// Writes those files into `folder`.
pub async fn save_files(client: &Client, tasks: &[Task], folder: &Path) -> Result<()> {
    let files: Vec<_> = tasks.iter().flat_map(shared_files).collect();
    let open = |id: String| async move { client.download(&id).await.map_err(io::Error::other) };
    let saving = async {
        std::fs::create_dir_all(folder)?;
        errandry_client::worker::save_files(&files, folder, open).await
    };
    let paths = saving.await.map_err(|error| {
        let message = format!("cannot save files in {}: {error}", folder.display());
        ErrorKind::Failed.because(message, "Check that the folder can be written to, and has room.")
    })?;
    paths.iter().for_each(|path| terminal::note(&format!("saved {}", path.display())));
    if files.is_empty() {
        terminal::note("There are no files to save.");
    }
    Ok(())
}

pub fn exit_code(task: &Task) -> Exit {
    match task.state {
        TaskState::Completed if task.steps.iter().any(StepResult::has_failed) => Exit::Partial,
        TaskState::Completed => match fanout(task) {
            Ok(Some(output)) if output.status == FanoutStatus::Partial => Exit::Partial,
            _ => Exit::Done,
        },
        TaskState::Failed | TaskState::Canceled => Exit::Failed,
        _ => Exit::Unfinished,
    }
}

/// A single step's conflict is with the files of a clone, which can be brought up to date.
fn has_conflict(plan: &Task) -> bool {
    let is_of_one = |error: &TaskError| {
        let details = error.details.as_ref().and_then(|details| details.decode::<serde_json::Value>().ok());
        details.is_some_and(|details| details["steps"].as_array().is_some_and(|steps| steps.len() == 1))
    };
    plan.steps.iter().flat_map(|step| &step.error).any(|error| error.code == code::MERGE_CONFLICT && !is_of_one(error))
}

/// What it has used, and of how much if it has a budget.
pub fn spent(task: &Task) -> Option<String> {
    Some(task.spent?.against(&task.budget.unwrap_or_default()))
}

fn fanout(task: &Task) -> Result<Option<FanoutOutput>> {
    let ended = !task.branches.is_empty() && !task.output.is_null();
    ended.then(|| task.output.decode()).transpose().context("the hub sent a fan-out's output in an unknown form")
}

/// Prints the answer, or the id of a task that has none yet, and says on stderr what is missing and why.
pub async fn print(client: &Client, task: &Task, json: bool) -> Result<Exit> {
    if json {
        terminal::json(task)?;
    } else if !task.state.is_final() {
        terminal::line(&task.id)?;
    } else if task.is_composite() {
        match fanout(task)? {
            Some(output) => print_branches(client, &output.branches).await?,
            None => print_steps(client, task).await?,
        }
        let branches = task.started_branches();
        for branch in branches.iter().filter(|branch| branch.state == TaskState::Completed).take(REFUSALS_LOOKED_UP) {
            client.task(&branch.task).await.iter().for_each(|branch| {
                tell_refusals(branch);
                tell_left_out(branch);
            });
        }
    } else if let Some(words) = words(task) {
        terminal::line(&words)?;
    } else if task.state == TaskState::Completed {
        terminal::answer(&task.output.as_string().unwrap_or_else(|| plain(&task.output) + "\n"))?;
    }
    explain(task);
    Ok(exit_code(task))
}

/// What a person at a terminal reads in place of JSON. A failure may have that too, in its details.
fn words(task: &Task) -> Option<String> {
    let details = task.error.as_ref().and_then(|error| error.details.as_ref());
    terminal::stdout_is_terminal().then(|| terminal::briefing::words(details.unwrap_or(&task.output)))?
}

async fn print_branches(client: &Client, branches: &[BranchResult]) -> Result<()> {
    let mut answers = Vec::new();
    for branch in branches {
        let text = answer(client, branch).await?;
        let text = match &branch.changes {
            Some(changes) => {
                let answer = if text.trim().is_empty() { String::new() } else { format!("{}\n\n", text.trim_end()) };
                format!("{answer}[{}]\n", diffstat(changes, branch.check_passed))
            }
            None => text,
        };
        answers.push((branch.name.clone(), text));
    }
    if terminal::columns(&answers)? { Ok(()) } else { print_sections(&answers) }
}

/// Its changes are told of once, for the whole plan.
async fn print_steps(client: &Client, plan: &Task) -> Result<()> {
    let output: PlanOutput = plan.output.decode().context("the hub sent a plan's output in an unknown form")?;
    let mut answers = Vec::new();
    for step in output.steps {
        let text = match step.as_branch() {
            Some(started) => answer(client, &started).await?,
            None => "[skipped]".into(),
        };
        answers.push((step.name, text));
    }
    print_sections(&answers)
}

async fn answer(client: &Client, branch: &BranchResult) -> Result<String> {
    Ok(match &branch.error {
        _ if branch.output_omitted => plain(&client.task(&branch.task).await?.output),
        _ if branch.state == TaskState::Completed => plain(&branch.output),
        Some(error) => format!("[no answer] {}", escape::text(&error.to_string())),
        None => format!("[no answer] {}", branch.state),
    })
}

fn print_sections(answers: &[(String, String)]) -> Result<()> {
    for (index, (name, text)) in answers.iter().enumerate() {
        terminal::line(&format!("{}==> {} <==", if index == 0 { "" } else { "\n" }, escape::line(name, 255)))?;
        terminal::answer(&if text.is_empty() || text.ends_with('\n') { text.clone() } else { format!("{text}\n") })?;
    }
    Ok(())
}

pub fn tell_question(task: &Task) {
    let question = task.question.as_ref().map(plain).unwrap_or_default();
    terminal::note(&format!("{} asks: {}", asker(task), question.trim_end()));
    let reply = match task.question_id.as_ref().filter(|_| task.awaits_permission) {
        Some(id) => format!("yes --question {id}"),
        None => "TEXT".into(),
    };
    terminal::note(&format!("Answer with `errandry task reply {} {reply}`.", task.id));
}

/// Says what the agent was not allowed to do, since its answer may not.
fn tell_refusals(task: &Task) {
    task.refused().iter().for_each(|line| terminal::note(&format!("{} was refused: {line}", target(task))));
}

/// Such as "2 files changed, +10 -3, check passed".
pub fn diffstat(changes: &Changes, check_passed: Option<bool>) -> String {
    let verdict = check_passed.map_or("", |has_passed| if has_passed { ", check passed" } else { ", check failed" });
    format!("{changes}{verdict}")
}

/// Names the work that `task apply` cannot bring.
pub fn tell_left_out(task: &Task) {
    if let Some(Worktree { folder, left_out, .. }) = task.worktree.as_ref().filter(|own| !own.left_out.is_empty()) {
        terminal::note(&format!("Ignored or in another repository, and so only in {folder}: {}", left_out.join(", ")));
    }
}

/// The user's own files are as they were, which the agent's answer does not say.
fn tell_changes(task: &Task) {
    let id = &task.id;
    match &task.changes {
        _ if !task.state.is_final() => {}
        Some(changes) => {
            terminal::note(&format!("{}, in the branch {}.", diffstat(changes, task.check_passed()), changes.branch));
            terminal::note(&format!(
                "See it with `errandry task diff {id}`, and take it with `errandry task apply {id}`."
            ));
            if task.patch().is_none() {
                terminal::note(
                    "Do that in the agent's repository. The patch holds an agent's secret or is too large, so the hub does not have it.",
                );
            }
        }
        None if has_conflict(task) => {
            terminal::note("Some steps' changes conflict. Take one step's, or merge their branches by hand:");
            for step in task.steps.iter().filter(|step| task.last_steps.contains(&step.name)) {
                let (id, name) = (step.task.as_deref().unwrap_or_default(), escape::line(&step.name, 80));
                let branch = step.changes.as_ref().map_or("", |changes| &changes.branch);
                terminal::note(&format!("  errandry task apply {id}   # {name}, in the branch {branch}"));
            }
        }
        None if !task.last_steps.is_empty() => terminal::note(&format!(
            "The steps {} have changes. See them with `errandry task diff {id}`, and take them all with `errandry task apply {id}`.",
            task.last_steps.join(", ")
        )),
        None if task.started_from.is_some() && task.attempts.last().is_some_and(was_stopped) => {
            terminal::note(&format!("What it had done is kept. See it with `errandry task diff {id}`."));
        }
        None => {}
    }
    let changed: Vec<_> = task.branches.iter().filter(|branch| branch.changes.is_some()).collect();
    if task.state.is_final() && !changed.is_empty() {
        terminal::note(&format!("See the changes with `errandry task diff {id}`, and take one agent's:"));
        for branch in changed {
            terminal::note(&format!("  errandry task apply {}   # {}", branch.task, escape::line(&branch.name, 80)));
        }
    }
    tell_left_out(task);
}

fn was_stopped(attempt: &Attempt) -> bool {
    matches!(attempt.outcome.as_deref(), Some("stopped" | "lapsed" | "timed_out"))
}

fn explain(task: &Task) {
    tell_refusals(task);
    tell_changes(task);
    let id = &task.id;
    if let Some(spent) = spent(task).filter(|_| task.budget.is_some() && task.state.is_final()) {
        terminal::note(&format!("Spent: {spent}."));
    }
    let progress = task.progress.iter().chain(task.branches.iter().filter_map(|branch| branch.progress.as_ref()));
    progress.filter_map(|progress| progress.note()).take(1).for_each(terminal::note);
    match (task.state, &task.error) {
        (TaskState::Completed, _) if task.steps.iter().any(StepResult::has_failed) => {
            let failed: Vec<_> = task.steps.iter().filter(|step| step.has_failed()).map(|step| &*step.name).collect();
            terminal::note(&format!(
                "partial: {} failed. Run that again with `errandry task retry {id}`.",
                failed.join(", ")
            ));
        }
        (TaskState::Completed, _) if exit_code(task) == Exit::Partial => {
            let gaps: Vec<_> = task.branches.iter().filter(|branch| branch.state != TaskState::Completed).collect();
            let reason = |gap: &&BranchResult| match &gap.error {
                Some(error) => format!("{} ({})", gap.name, error.code),
                None => gap.name.clone(),
            };
            let (all, reasons) = (task.branches.len(), gaps.iter().map(reason).collect::<Vec<_>>().join(", "));
            terminal::note(&format!("partial: {} of {all} answered; nothing from {reasons}", all - gaps.len()));
        }
        (TaskState::Completed, _) if shared_files(task).len() > usize::from(task.patch().is_some()) => {
            terminal::note(&format!("The task also made files. Get them with `errandry task show {id} --save DIR`."));
        }
        (TaskState::Completed, _) => {}
        (TaskState::InputRequired, _) => tell_question(task),
        (TaskState::Queued | TaskState::Working, _) => {
            terminal::note(&format!("The task is still {}. Go on waiting with `errandry task wait {id}`.", task.state));
        }
        (state, error) => {
            let reason = error.as_ref().map_or_else(String::new, |error| match error.code.as_str() {
                code::CANCELED => format!(": {}", error.message),
                _ => format!(": {error}"),
            });
            let own = error.as_ref().and_then(|error| error.suggestion.as_ref()).map(|advice| format!("{advice}\n"));
            let is_over_budget = error.as_ref().is_some_and(|error| error.code == code::BUDGET_EXCEEDED);
            let is_miswritten =
                |error: &TaskError| [code::UNKNOWN_TOOL, code::INVALID_ARGUMENTS].contains(&error.code.as_str());
            let next = match error.as_ref().is_some_and(is_miswritten) {
                true => "Give --tool, and its arguments with --input-json.".into(),
                false if is_over_budget => {
                    format!(
                        "Go on with `errandry task retry {id} --budget LIMITS`. What it has spent goes on counting."
                    )
                }
                false if has_conflict(task) => {
                    "A retry would meet the same conflict. Put those steps one after the other.".into()
                }
                false if !task.steps.is_empty() => {
                    format!("Run what has not succeeded with `errandry task retry {id}`.")
                }
                false => format!("Run it again with `errandry task retry {id}`."),
            };
            let advice = own.filter(|_| !is_over_budget).unwrap_or_default() + &next;
            let ending = if state == TaskState::Canceled { "was canceled" } else { "failed" };
            let noun = if task.steps.is_empty() { "task" } else { "plan" };
            terminal::error(&format!("the {noun} {ending}{reason}"), Some(&advice));
        }
    }
}
