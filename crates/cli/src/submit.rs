//! What `ask`, `plan run` and `schedule add` share: the flags of a request, and submitting it and waiting for it.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{Amount, Json, NewTask, Parent, Priority, Task, Timestamp, code};
use errandry_local::units::{self, Limit};
use errandry_local::{Connection, ErrorKind, Signals, variable};
use errandry_worktree::{Recipients, checkout_for};
use tokio::time::timeout;

use crate::exit::Exit;
use crate::follow::{self, Waiting};
use crate::{input, outcome, terminal};

/// How long to wait for a hub that is starting.
const START_PATIENCE: Duration = Duration::from_secs(10);
/// A time to start that is longer ago than this is taken for a mistake.
const LATE_START: Duration = Duration::from_secs(60);
/// How long each call may take once a signal has come.
const PARTING: Duration = Duration::from_secs(3);

// What a request may say wherever it is made.
#[derive(clap::Args)]
pub struct Terms {
    /// Send this JSON value as the input; - reads it from stdin
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    input_json: Option<String>,
    /// Call this tool of the agent's, with the input as its arguments
    #[arg(long, value_name = "T")]
    tool: Option<String>,
    /// Start only once this much of a resource is free, and hold it meanwhile; a bare NAME means 1
    #[arg(long = "resource", value_name = "NAME=AMOUNT", value_parser = units::share)]
    resources: Vec<(String, Amount)>,
    /// End the task after this long, whatever happens, such as 45s or 3m
    #[arg(long, value_name = "D", value_parser = units::duration)]
    deadline: Option<Duration>,
    /// The most that it and all that it causes may use, such as runs=20,tokens=2M,cost_usd=5
    #[arg(long, value_name = "LIMITS", value_delimiter = ',', value_parser = units::limit)]
    budget: Vec<Limit>,
    /// End one attempt after this long
    #[arg(long, value_name = "D", value_parser = units::duration)]
    attempt_timeout: Option<Duration>,
    /// How often a failed attempt is followed by another
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// low, normal, high or critical
    #[arg(long, value_name = "P")]
    priority: Option<Priority>,
    /// A label by which `errandry task` finds the task
    #[arg(long = "label", value_name = "L")]
    labels: Vec<String>,
    /// The conversation that the task belongs to
    #[arg(long, value_name = "T")]
    thread: Option<String>,
    /// Queue the task even if no such agent is registered yet
    #[arg(long)]
    allow_unmatched: bool,
}

// What goes with a request that is submitted now.
#[derive(clap::Args)]
pub struct Submitting {
    /// Attach a file
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Start no earlier than this, such as 22:30 or "2030-01-31 22:30". The deadline counts from then
    #[arg(long, value_name = "TIME", value_parser = units::time)]
    at: Option<Timestamp>,
    /// Start no earlier than this long from now
    #[arg(long = "in", value_name = "D", value_parser = units::duration, conflicts_with = "at")]
    delay: Option<Duration>,
    /// Asking again with the same key rejoins the task, instead of making another
    #[arg(long, value_name = "K")]
    key: Option<String>,
    /// Inside a worker's command: allow an agent that is already working on an ancestor of this task
    #[arg(long)]
    reentrant: bool,
    /// Inside a worker's command or coding agent: make a task of its own, not a child of the one being worked on
    #[arg(long)]
    no_parent: bool,
    /// Print the task's id, and do not wait
    #[arg(long, conflicts_with = "wait")]
    detach: bool,
    #[command(flatten)]
    waiting: Waiting,
}

/// The text of the input, as the arguments give it.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub text: Option<&'a str>,
    pub then_stdin: bool,
}

impl Terms {
    pub fn has_input(&self, words: Words<'_>) -> bool {
        words.text.is_some() || self.input_json.is_some()
    }

    /// Whether the input is given, and none of it comes from stdin.
    pub fn ignores_stdin(&self, words: Words<'_>) -> bool {
        self.has_input(words) && !words.then_stdin && ![words.text, self.input_json.as_deref()].contains(&Some("-"))
    }

    /// With neither TEXT nor --input-json, it is stdin.
    pub fn input(&self, words: Words<'_>) -> Result<Json> {
        if words.text.is_some() && self.input_json.is_some() {
            return Err(ErrorKind::Usage.because("TEXT cannot be used with --input-json", "Give one input."));
        }
        Ok(match input::read(self.input_json.as_deref(), words.text, words.then_stdin)? {
            nothing if self.tool.is_some() && nothing.text() == "\"\"" => serde_json::json!({}).into(),
            input => input,
        })
    }

    /// With no target.
    pub fn request(&self, input: Json) -> Result<NewTask> {
        Ok(NewTask {
            input,
            tool: self.tool.clone(),
            thread: self.thread.clone(),
            labels: self.labels.clone(),
            priority: self.priority,
            budget: units::budget(&self.budget)?,
            deadline_seconds: self.deadline.map(|deadline| deadline.as_secs_f64()),
            attempt_timeout_seconds: self.attempt_timeout.map(|limit| limit.as_secs_f64()),
            max_retries: self.retries,
            resources: units::shares(&self.resources)?,
            allow_unmatched: self.allow_unmatched,
            ..NewTask::default()
        })
    }
}

impl Submitting {
    /// Completes the request, has `submit` send it, and prints its id or waits for its outcome.
    pub async fn run(
        &self,
        connection: &Connection,
        json: bool,
        (mut request, recipients): (NewTask, Recipients<'_>),
        submit: impl AsyncFnOnce(&Client, NewTask) -> Result<Task>,
    ) -> Result<Exit> {
        // With a key it may be the same command once more, to rejoin its task.
        if let Some(time) = self.at.filter(|time| *time + LATE_START < Timestamp::now() && self.key.is_none()) {
            let message = format!("the time of --at was {}", units::relative(time));
            return Err(ErrorKind::Usage.because(message, "Give a time to come, or leave --at out to start now."));
        }
        let attempt = || variable("ERRANDRY_ATTEMPT")?.parse().ok();
        let parent = variable("ERRANDRY_TASK_ID").filter(|_| !self.no_parent);
        request.parent = parent.map(|id| Parent { id, attempt: attempt() });
        (request.key, request.no_parent, request.reentrant) = (self.key.clone(), self.no_parent, self.reentrant);
        request.not_before = self.at.or(self.delay.map(|delay| Timestamp::now() + delay));
        let client = connection.caller(&connection.hub_within(START_PATIENCE).await?).await?;
        let sender = client.clone().on_outage(|error| terminal::note(&format!("{error}; trying again")));
        for path in &self.files {
            request.files.push(sender.upload_file(path).await?.id);
        }
        request.checkout = checkout_for(&sender, recipients, Path::new(".")).await?;
        // Whoever gave the key, or the parent's next attempt, can rejoin the task, so a signal leaves it running.
        let rejoinable = request.key.is_some() || request.parent.is_some();

        let mut signals = Signals::catch()?;
        let mut submitting = pin!(submit(&sender, request));
        let task = match signals.unless_signaled(&mut submitting).await {
            Some(task) => task?,
            // The hub may have stored the task already, and only its reply has the id.
            None => match timeout(PARTING, submitting).await {
                Ok(task) => return leave(&client, task?, rejoinable, json).await,
                Err(_) => {
                    let message = "interrupted before the hub said whether it has the task";
                    return Err(ErrorKind::Unreachable.because(message, "Look for it with `errandry task list`."));
                }
            },
        };

        follow::explain_wait(&client, &task).await;
        if self.detach {
            if json { terminal::json(&task) } else { terminal::line(&task.id) }?;
            return Ok(Exit::Done);
        }
        match signals.unless_signaled(self.waiting.follow(&client, task.clone())).await {
            Some(settled) => outcome::print(&client, &settled?, json).await,
            None => leave(&client, task, rejoinable, json).await,
        }
    }
}

/// Acts on a signal, and prints whatever there is: a fan-out keeps the answers that it already has.
async fn leave(client: &Client, task: Task, rejoinable: bool, json: bool) -> Result<Exit> {
    let client = client.clone().with_patience(PARTING);
    if rejoinable {
        return outcome::print(&client, &follow::latest(&client, task).await, json).await;
    }
    let task = match timeout(PARTING, client.cancel(&task.id, Some("the caller was interrupted"))).await {
        Ok(Ok(canceled)) => canceled,
        Ok(Err(error)) if error.is(code::WRONG_STATE) => follow::latest(&client, task).await,
        Ok(Err(error)) if !error.is_transient() => return Err(error.into()),
        _ => {
            let advice = format!("Once the hub is back: `errandry task cancel {}`.", task.id);
            return Err(ErrorKind::Unreachable.because("the hub did not answer, so the task is not canceled", advice));
        }
    };
    outcome::print(&client, &task, json).await
}
