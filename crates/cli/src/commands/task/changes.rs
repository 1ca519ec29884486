//! `errandry task diff` and `errandry task apply`.

use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{Changes, Task, TaskState, code};
use errandry_local::ErrorKind;
use errandry_text::{counted, escape};
use errandry_worktree::{Applied, Conflict, LocalCheckout, PlanIds};
use serde_json::json;

use super::patch::patch_of;
use crate::exit::Exit;
use crate::{outcome, terminal};

const PIECE_BYTES: u64 = 64 << 10;
/// How many files a message names.
const NAMED_FILES: usize = 50;

/// Print what a task has changed in its worktree, as a patch
#[derive(clap::Args)]
#[command(after_help = "Example:\n  errandry task diff 019b54a0-6f3c-7d21-9c1e-5a0e8f6d2b47")]
pub struct Diff {
    /// The task's id. For a fan-out, each branch's patch is printed, and for a plan one with all its changes
    id: String,
}

/// Merge a task's changes into the checkout that you are in. Nothing is committed, and a conflict changes nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  errandry task apply 019b54a0-6f3c-7d21-9c1e-5a0e8f6d2b47")]
pub struct Apply {
    /// The task's id. A plan's takes the changes of all its steps
    id: String,
}

impl Diff {
    pub async fn run(self, client: &Client, json: bool) -> Result<Exit> {
        let task = client.task(&self.id).await?;
        let here = LocalCheckout::around(Path::new(".")).ok();
        let mut shown = Vec::new();
        for (name, task) in own_or_branches(client, &task).await? {
            let patch = patch_of(client, &task, here.as_ref()).await?;
            if json {
                let bytes = patch.as_ref().map(|patch| std::fs::read(&patch.file)).transpose()?.unwrap_or_default();
                let changes = patch.map(|patch| patch.changes);
                shown.push(json!({ "task": task.id, "changes": changes, "patch": String::from_utf8_lossy(&bytes) }));
                continue;
            }
            if let Some(name) = name {
                terminal::line(&format!("==> {} ({}) <==", escape::line(&name, 255), task.id))?;
            }
            match patch {
                Some(patch) => print(&patch.file)?,
                None => terminal::note(&nothing(&task)),
            }
            outcome::tell_left_out(&task);
        }
        match &shown[..] {
            [only] if task.branches.is_empty() => terminal::json(only)?,
            _ if json => terminal::json(&json!({ "items": shown }))?,
            _ => {}
        }
        Ok(Exit::Done)
    }
}

impl Apply {
    pub async fn run(self, client: &Client, json: bool) -> Result<Exit> {
        let task = client.task(&self.id).await?;
        refuse_unless_applicable(&task)?;
        let advice = "Run it in the checkout that is to get the changes.";
        let here = LocalCheckout::around(Path::new("."))
            .map_err(|error| ErrorKind::Usage.because(format!("{error:#}"), advice))?;
        let patch = patch_of(client, &task, Some(&here)).await?;
        let (own, plan) = (patch.as_ref().map(|patch| (&patch.changes, &*patch.file)), plan_ids(client, &task).await?);
        let changes = own.map(|(changes, _)| changes);
        let Applied { files, left } = here.apply(own, plan.as_ref()).await.map_err(|error| match error.downcast() {
            Ok(Conflict(files)) => conflict(&files, changes, &task),
            Err(error) => error,
        })?;
        let said = match (files.len(), changes) {
            (0, None) => nothing(&task),
            (0, Some(Changes { files: 0, .. })) => "In all, its steps have changed nothing.".into(),
            (0, _) => "This checkout has those changes already.".into(),
            (count, _) => {
                let line = |(letter, file): &(String, String)| format!("{letter} {}\n", escape::line(file, 300));
                let (listed, count) = (files.iter().map(line).collect::<String>(), counted(count, "file"));
                format!("{listed}Changed {count} in {}. Nothing is committed.", here.top().display())
            }
        };
        let files: Vec<_> = files.into_iter().map(|(_, file)| file).collect();
        if let Some(patch) = patch {
            let of_steps: Vec<_> = task.steps.iter().filter_map(|step| step.changes.as_ref()).collect();
            here.repository.note_steps_applied(&of_steps, &patch.changes).await?;
        }
        if json { terminal::json(&json!({ "task": task.id, "files": files })) } else { terminal::line(&said) }?;
        if !left.is_empty() {
            let cause = "The earlier plan's work was edited here, so it is not taken back";
            terminal::note(&format!("{cause}. These files are not as the retry has them: {}", named(&left)));
        }
        if task.check_passed() == Some(false) {
            terminal::note("The agent's check has failed on these changes.");
        }
        if !task.steps.is_empty() && task.state != TaskState::Completed {
            terminal::note("The plan has not completed. These are the changes of the steps that have succeeded.");
        }
        outcome::tell_left_out(&task);
        Ok(Exit::Done)
    }
}

/// `None` for a task that is no plan.
async fn plan_ids(client: &Client, plan: &Task) -> Result<Option<PlanIds>> {
    if plan.steps.is_empty() {
        return Ok(None);
    }
    let (mut retried, mut next) = (Vec::new(), plan.retry_of.clone());
    while let Some(id) = next {
        next = match client.task(&id).await {
            Err(error) if error.is(code::NOT_FOUND) => None,
            earlier => earlier?.retry_of,
        };
        retried.push(id);
    }
    Ok(Some(PlanIds { own: plan.id.clone(), retried }))
}

fn refuse_unless_applicable(task: &Task) -> Result<()> {
    if !task.branches.is_empty() {
        let line = |branch: &errandry_client::api::BranchResult| {
            Some(format!(
                "errandry task apply {}   # {}: {}",
                branch.task,
                escape::line(&branch.name, 80),
                branch.changes.as_ref()?
            ))
        };
        let choices: Vec<_> = task.branches.iter().filter_map(line).collect();
        let advice = if choices.is_empty() { "None of them has changes.".into() } else { choices.join("\n") };
        return Err(ErrorKind::Usage.because("this is a fan-out, so choose one of its branches", advice));
    }
    if !task.state.is_final() {
        let advice =
            format!("Wait with `errandry task wait {}`. A task that is canceled keeps what it has done.", task.id);
        return Err(ErrorKind::Unfinished.because(format!("the task has not ended: it is {}", task.state), advice));
    }
    Ok(())
}

fn named(files: &[String]) -> String {
    let mut named: Vec<_> = files.iter().take(NAMED_FILES).map(|file| escape::line(file, 300)).collect();
    named.extend((files.len() > NAMED_FILES).then(|| format!("and {} more", files.len() - NAMED_FILES)));
    named.join(", ")
}

fn conflict(files: &[String], changes: Option<&Changes>, task: &Task) -> anyhow::Error {
    let message = format!("the changes conflict with this checkout, so nothing is changed: {}", named(files));
    let Some(changes) = changes else {
        return ErrorKind::Failed.because(message, "The retry has no changes. Take the first plan's back by hand.");
    };
    let advice = format!(
        "The work is in the branch {}, and `errandry task diff {}` prints it.\nMerge it by hand, or ask again from here in a new thread. An ignored file in the way is a conflict too.",
        changes.branch, task.id
    );
    ErrorKind::Failed.because(message, advice)
}

fn nothing(task: &Task) -> String {
    match task.started_from {
        _ if !task.state.is_final() => {
            "The task has no changes yet. They are saved when it ends or asks a question.".into()
        }
        None if !task.steps.is_empty() => "No step that has succeeded has changes.".into(),
        Some(_) => "The task has no changes.".into(),
        None => "The task had no worktree, so it has no changes.".into(),
    }
}

/// A branch comes with its name.
async fn own_or_branches(client: &Client, task: &Task) -> Result<Vec<(Option<String>, Task)>> {
    let mut tasks = Vec::from_iter(task.branches.is_empty().then(|| (None, task.clone())));
    for branch in &task.branches {
        tasks.push((Some(branch.name.clone()), client.task(&branch.task).await?));
    }
    Ok(tasks)
}

fn print(patch: &Path) -> Result<()> {
    let (mut file, mut piece) = (io::BufReader::new(std::fs::File::open(patch)?), Vec::new());
    while !terminal::stdout_is_closed() && file.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? > 0 {
        // A terminal gets whole characters.
        file.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut piece)?;
        terminal::bytes(&piece)?;
        piece.clear();
    }
    Ok(())
}
