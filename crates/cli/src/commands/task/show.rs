//! `errandry task show`.

use std::path::PathBuf;

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{Attempt, BranchResult, Json, Page, StepResult, Task, TaskState};
use errandry_local::units;

use super::list::state_of;
use super::select::Selection;
use crate::exit::Exit;
use crate::terminal::{self, Fields};
use crate::{follow, outcome};

/// How much of an input or output is shown.
const EXCERPT_BYTES: usize = 2000;

const EXAMPLES: &str = "\
Examples:
  errandry task show 019b54a0-6f3c-7d21-9c1e-5a0e8f6d2b47
  errandry task show --label scans --save results/";

/// Show tasks in full: input, attempts, output or error
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Show {
    #[command(flatten)]
    selection: Selection,
    /// Also download the files in their artifacts into this folder. Nothing there is overwritten
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
}

impl Show {
    pub async fn run(self, client: &Client, json: bool) -> Result<Exit> {
        let page = Page { items: self.selection.tasks(client, |_| true).await?, next: None };
        match &page.items[..] {
            [task] if json && self.selection.is_single() => terminal::json(task)?,
            _ if json => terminal::json(&page)?,
            tasks => {
                for (index, task) in tasks.iter().enumerate() {
                    if index > 0 {
                        terminal::line("")?;
                    }
                    describe(task).print()?;
                }
            }
        }
        if let Some(folder) = &self.save {
            outcome::save_files(client, &page.items, folder).await?;
        }
        Ok(Exit::Done)
    }
}

fn describe(task: &Task) -> Fields {
    let time = |time| format!("{time:.0} ({})", units::relative(time));
    let lines = |lines: &mut dyn Iterator<Item = String>| lines.collect::<Vec<_>>().join("\n");
    let has_output = task.state == TaskState::Completed && !task.is_composite();
    let mut fields = Fields::default();
    fields
        .add("id", &task.id)
        .maybe("name", task.name.as_ref())
        .add("state", state_of(task))
        .add("from", &task.from)
        .add("agent", outcome::target(task))
        .maybe("tool", task.tool.as_ref())
        .add("priority", task.priority)
        .add("resources", units::amounts(&task.resources).join(", "))
        .maybe("lease", task.lease.as_ref().map(|lease| format!("{} (fence {})", lease.id, lease.fence)))
        .add("labels", task.labels.join(", "))
        .maybe("thread", task.thread.as_ref())
        .maybe("key", task.key.as_ref())
        .maybe("parent", task.parent.as_ref().map(|parent| &parent.id))
        .maybe("retry of", task.retry_of.as_ref())
        .maybe("retried by", task.retried_by.as_ref())
        .add("created", time(task.created_at))
        .maybe("not before", task.not_before.map(time))
        .maybe("deadline", task.deadline_at.map(time))
        .maybe("next try", task.retry_at.map(time))
        .maybe("finished", task.finished_at.map(time))
        .add("input", excerpt(&task.input))
        .add("files", lines(&mut task.attachments.iter().map(|file| format!("{} ({} bytes)", file.name, file.size))))
        .add("attempts", lines(&mut task.attempts.iter().map(attempt)))
        .add("branches", lines(&mut task.branches.iter().map(branch)))
        .add("steps", lines(&mut task.steps.iter().map(step)))
        .add("skipped", task.skipped.join(", "))
        .maybe("children", (!task.is_composite()).then(|| task.children.join("\n")));
    for exchange in &task.history {
        fields.add("asked", excerpt(&exchange.question)).add("replied", excerpt(&exchange.reply));
    }
    fields
        .maybe("progress", task.progress.clone().filter(|_| !task.state.is_final()).map(follow::describe))
        .maybe("note", task.progress.as_ref().filter(|_| task.state.is_final()).and_then(|progress| progress.note()))
        .maybe("waits for", task.waits_for.as_ref().map(|id| format!("{id}, an earlier turn of its session")))
        // What is to be allowed must be seen whole.
        .maybe("question", task.question.as_ref().map(if task.awaits_permission { outcome::plain } else { excerpt }))
        .maybe("worktree", task.worktree.as_ref().map(|worktree| &worktree.folder))
        .maybe("started from", task.started_from)
        .maybe("changes", task.changes.as_ref().map(|changes| outcome::diffstat(changes, task.check_passed())))
        .maybe("branch", task.changes.as_ref().map(|changes| &changes.branch))
        .maybe("left out", task.worktree.as_ref().map(|worktree| worktree.left_out.join("\n")))
        .add("refused", task.refused().join("\n"))
        .add("artifacts", lines(&mut task.artifacts.iter().map(|one| one.name.as_ref().unwrap_or(&one.id).clone())))
        .add("usage", lines(&mut task.attempts.iter().filter_map(|attempt| usage(attempt, task))))
        .maybe("spent", outcome::spent(task))
        .maybe("output", has_output.then(|| excerpt(&task.output)))
        .maybe("error", task.error.as_ref())
        .maybe("suggestion", task.error.as_ref().and_then(|error| error.suggestion.as_ref()));
    fields
}

fn excerpt(value: &Json) -> String {
    let text = outcome::plain(value);
    match text.split_at(text.floor_char_boundary(EXCERPT_BYTES)) {
        (_, "") => text,
        (start, rest) => format!("{start}… ({} more bytes, which --json shows)", rest.len()),
    }
}

fn attempt(attempt: &Attempt) -> String {
    let ending = match (&attempt.outcome, attempt.finished_at) {
        (Some(outcome), Some(end)) => format!("{outcome} after {}", units::between(attempt.started_at, end)),
        _ => format!("started {}", units::relative(attempt.started_at)),
    };
    let reason = attempt.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    errandry_text::escape::line(&format!("{}. {} {ending}{reason}", attempt.attempt, attempt.agent), 200)
}

fn usage(attempt: &Attempt, task: &Task) -> Option<String> {
    let label = if task.attempt > 1 { format!("attempt {}: ", attempt.attempt) } else { String::new() };
    Some(label + &excerpt(attempt.usage.as_ref()?))
}

fn step(step: &StepResult) -> String {
    match step.as_branch() {
        Some(started) if !step.kept => branch(&started),
        _ => format!("{:36}  {}: {}", step.task.as_deref().unwrap_or("-"), step.name, step.standing()),
    }
}

fn branch(branch: &BranchResult) -> String {
    let reason = branch.error.as_ref().map(|error| format!(" ({})", error.code)).unwrap_or_default();
    let changes =
        branch.changes.as_ref().map(|changes| format!(", {}", outcome::diffstat(changes, branch.check_passed)));
    format!("{}  {}: {}{reason}{}", branch.task, branch.name, branch.state, changes.unwrap_or_default())
}
