//! `errandry task cancel`, `reply` and `retry`: the same walk over a selection, with a different call.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{self, Page, Task, TaskState, code};
use errandry_local::ErrorKind;
use errandry_local::units::{self, Limit};
use errandry_text::escape;

use super::select::Selection;
use crate::exit::{self, Exit};
use crate::{input, outcome, terminal};

/// Cancel tasks, and end the commands that run them
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  errandry task cancel --label nightly --reason \"wrong prompt\"\n  errandry task cancel --all"
)]
pub struct Cancel {
    #[command(flatten)]
    selection: Selection,
    /// Every unfinished task: as the operator everyone's, and otherwise your own
    #[arg(long, group = "Selection")]
    all: bool,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Cancel {
    pub async fn run(self, client: &Client, json: bool) -> Result<Exit> {
        if self.all {
            return cancel_all(client, self.reason.as_deref(), json).await;
        }
        let mut tasks = self.selection.tasks(client, |task| !task.state.is_final()).await?;
        // The queued go first, or each freed worker would start the next of them.
        tasks.sort_by_key(|task| task.state == TaskState::Working);
        let cancel = async |task: &Task| client.cancel(&task.id, self.reason.as_deref()).await;
        each(&self.selection, &tasks, cancel, "canceled", json).await
    }
}

async fn cancel_all(client: &Client, reason: Option<&str>, json: bool) -> Result<Exit> {
    let canceled = client.cancel_all(reason).await?;
    if json {
        terminal::json(&canceled)?;
    } else {
        terminal::note(&format!("canceled {}", errandry_text::counted(canceled.canceled as usize, "task")));
    }
    for schedule in client.schedules().await.unwrap_or_default().iter().filter(|it| it.next_at.is_some()).take(10) {
        terminal::note(&format!(
            "The schedule {0} still runs. Stop it with `errandry schedule pause {0}`.",
            schedule.name
        ));
    }
    Ok(Exit::Done)
}

/// Run failed or canceled tasks again, and print the new ids. A plan keeps the steps that have succeeded
#[derive(clap::Args)]
#[command(after_help = "Example:\n  errandry task retry --label nightly --budget runs=40")]
pub struct Retry {
    #[command(flatten)]
    selection: Selection,
    /// New limits, such as runs=40. What has been spent counts against them
    #[arg(long, value_name = "LIMITS", value_delimiter = ',', value_parser = units::limit)]
    budget: Vec<Limit>,
    /// A new deadline, counted from now
    #[arg(long, value_name = "D", value_parser = units::duration)]
    deadline: Option<Duration>,
}

impl Retry {
    pub async fn run(self, client: &Client, json: bool) -> Result<Exit> {
        let eligible = |task: &Task| matches!(task.state, TaskState::Failed | TaskState::Canceled);
        let deadline_seconds = self.deadline.map(|deadline| deadline.as_secs_f64());
        let retry = api::Retry { budget: units::budget(&self.budget)?, deadline_seconds };
        let tasks = self.selection.tasks(client, eligible).await?;
        let retrying = async |task: &Task| {
            let successor = client.retry_with(&task.id, &retry).await?;
            if let Some(plan) = successor.retry_of.as_ref().filter(|retried| **retried != task.id) {
                terminal::note(&format!("A step is retried with its plan, which is task {plan}."));
            }
            if successor.replayed {
                let Task { id, state, .. } = &successor;
                terminal::note(&format!(
                    "It was retried before, so nothing new is started. That retry is {state}: task {id}"
                ));
            }
            Ok(successor)
        };
        each(&self.selection, &tasks, retrying, "retried", json).await
    }
}

const REPLY_EXAMPLES: &str = "\
Examples:
  errandry task reply 019b54a0-6f3c-7d21-9c1e-5a0e8f6d2b47 \"Use the staging database\"
  errandry task reply --label nightly yes";

/// Answer the question of a task that needs input
#[derive(clap::Args)]
#[command(after_help = REPLY_EXAMPLES)]
pub struct Reply {
    /// The task's id; left out with --label
    #[arg(required_unless_present = "label")]
    id: Option<String>,
    /// The answer; without it, stdin
    #[arg(conflicts_with_all = ["label", "input_json"])]
    text: Option<String>,
    /// Every task with this label that needs input
    #[arg(long, value_name = "L")]
    label: Option<String>,
    /// Answer only the question with this id, and no later one
    #[arg(long, value_name = "ID", conflicts_with = "label")]
    question: Option<String>,
    /// Send this JSON value as the answer; - reads it from stdin
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    input_json: Option<String>,
    /// Attach a file, which the agent gets with the task's others
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
}

impl Reply {
    pub async fn run(self, client: &Client, json: bool) -> Result<Exit> {
        let (id, text) = if self.label.is_some() { (None, self.id) } else { (self.id, self.text) };
        if text.is_some() && self.input_json.is_some() {
            return Err(ErrorKind::Usage.because("there are two answers", "Give either TEXT or --input-json."));
        }
        let selection = Selection { ids: id.into_iter().collect(), label: self.label };
        let tasks = selection.tasks(client, |task| task.state == TaskState::InputRequired).await?;
        let answer = input::read(self.input_json.as_deref(), text.as_deref(), false)?;
        if self.input_json.is_none() && self.files.is_empty() && outcome::plain(&answer).trim().is_empty() {
            return Err(ErrorKind::Usage.because("the answer is empty", "Give TEXT, pipe it in, or attach a --file."));
        }
        if self.question.is_some() && tasks.iter().any(|task| task.question_id != self.question) {
            let advice = "See what the task asks now with `errandry task show`.";
            return Err(ErrorKind::Failed.because("that question is no longer open, so nothing is answered", advice));
        }
        let is_for_operator =
            |task: &Task| task.state == TaskState::Queued && task.agent.as_deref() == Some("operator");
        if !self.files.is_empty() && tasks.iter().any(is_for_operator) {
            return Err(ErrorKind::Usage.because("only the answer to a question takes files", "Leave out --file."));
        }
        let mut files = Vec::new();
        for path in &self.files {
            files.push(client.upload_file(path).await?.id);
        }
        let reply = async |task: &Task| {
            if is_for_operator(task) {
                return client.take_and_complete(&task.id, answer.clone()).await;
            }
            let replied = client.reply_with_files(task, answer.clone(), files.clone()).await?;
            if let Some(request) = task.question.as_ref().filter(|_| task.awaits_permission) {
                let is_yes = outcome::plain(&answer).trim().eq_ignore_ascii_case("yes");
                // An approval has no attempt.
                let is_approval = task.question_id.as_ref().is_some_and(|id| id.ends_with("-0"));
                let words = if is_approval { ["Declined", "Approved"] } else { ["Refused", "Allowed"] };
                let request = outcome::plain(request);
                let request = request.rsplit_once("\n\n").map_or(&*request, |(request, _)| request);
                terminal::note(&format!("{}: {}", words[usize::from(is_yes)], escape::line(request, 300)));
            }
            Ok(replied)
        };
        each(&selection, &tasks, reply, "answered", json).await
    }
}

/// Applies `change` to every task, and prints the id of each that comes back. A refusal does not stop the rest.
async fn each(
    selection: &Selection,
    tasks: &[Task],
    change: impl AsyncFn(&Task) -> errandry_client::Result<Task>,
    done: &str,
    json: bool,
) -> Result<Exit> {
    let (mut changed, mut exit) = (Vec::new(), Exit::Done);
    for task in tasks {
        match change(task).await {
            Ok(task) => {
                if !json {
                    terminal::line(&task.id)?;
                }
                changed.push(task);
            }
            // It has moved on since the label was looked up.
            Err(error) if error.is(code::WRONG_STATE) && selection.label.is_some() => {}
            Err(error) if selection.is_single() || error.is_transient() => return Err(error.into()),
            Err(error) => exit = exit::report(&anyhow::Error::from(error).context(format!("task {}", task.id))),
        }
    }
    match &changed[..] {
        [task] if json && selection.is_single() => terminal::json(task)?,
        _ if json => terminal::json(&Page { items: changed, next: None })?,
        _ => terminal::note(&format!("{done} {}", errandry_text::counted(changed.len(), "task"))),
    }
    Ok(exit)
}
