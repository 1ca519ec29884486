//! One attempt at a task, and all that its handler can do.

mod delegate;
mod memory;
mod thread;
mod unread;

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use errandry_client::Client;
use errandry_client::api::{Json, Task, Timestamp};
use errandry_client::worker::Claim;
use genai::chat::ChatRequest;
use serde_json::{Map, Value};
use tempfile::TempDir;
use tokio::sync::OnceCell;

pub use self::unread::Clarified;
use crate::input::{split, words};
use crate::model::{Model, ModelError, Said};
use crate::runner::{Attempt, Runner};
use crate::{Failure, Folder, Halt, Skill, Totals};

/// What all of an agent's jobs share.
pub(crate) struct Runtime {
    pub folder: Folder,
    /// Or why there is none.
    pub model: Result<Model, String>,
    pub runner: Runner,
}

pub struct Job<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) client: &'a Client,
    /// The agent's name on the hub.
    pub(crate) name: &'a str,
    pub(crate) claim: &'a Claim,
    usage: Mutex<Totals>,
    pub(crate) results: OnceLock<usize>,
    /// The attempts whose questions this one has asked again, and so has the replies to.
    heard: Mutex<Vec<u32>>,
    earlier: OnceCell<Vec<Task>>,
    files: OnceCell<(TempDir, Vec<std::path::PathBuf>)>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(runtime: &'a Runtime, client: &'a Client, name: &'a str, claim: &'a Claim) -> Self {
        let (usage, results, heard, earlier, files) = Default::default();
        Self { runtime, client, name, claim, usage, results, heard, earlier, files }
    }

    pub fn task(&self) -> &Task {
        self.claim.task()
    }

    pub fn folder(&self) -> &Folder {
        &self.runtime.folder
    }

    /// Until the task's deadline, if it has one.
    pub fn time_left(&self) -> Option<Duration> {
        self.task().deadline_at.map(|deadline| Timestamp::now().duration_until(deadline).try_into().unwrap_or_default())
    }

    /// Says how many items the job has found, for the hub's metrics and spans.
    pub fn count_results(&self, count: usize) {
        self.results.get_or_init(|| count);
    }

    pub fn input(&self) -> Result<Value, Failure> {
        let unreadable = |error| Failure::invalid(format!("the input cannot be read: {error}"), "Send plainer JSON.");
        self.task().input.decode().map_err(unreadable)
    }

    /// The input as a question, within the limit on its length, and whatever fields came beside that.
    pub fn question(&self) -> Result<(String, Map<String, Value>), Failure> {
        let (text, fields) = split(self.input()?);
        self.check_length(&text)?;
        Ok((text, fields))
    }

    pub(crate) fn check_length(&self, text: &str) -> Result<(), Failure> {
        let (length, limit) = (text.chars().count(), self.folder().config.limits.query_characters);
        if length <= limit {
            return Ok(());
        }
        let message = format!("the question has {length} characters, and the limit is {limit}");
        Err(Failure::new(
            "QueryTooLongError",
            message,
            "Shorten it, attach the text as a file, or raise limits.query_characters.",
        ))
    }

    /// The caller's reply. If there is none yet the job halts, and the next attempt gets it when it comes to this question.
    pub fn ask(&self, question: &str) -> Result<String, Halt> {
        let (mut heard, asked) =
            (self.heard.lock().unwrap_or_else(PoisonError::into_inner), self.claim.blank(question));
        // The history has the question as the caller got it.
        let asked = Json::from(&*asked);
        let exchange = self.task().history.iter().find(|it| it.question == asked && !heard.contains(&it.attempt));
        let exchange = exchange.ok_or_else(|| Halt::Question(question.into()))?;
        heard.push(exchange.attempt);
        let reply = words(&exchange.reply);
        Ok(self.check_length(&reply).map(|()| reply)?)
    }

    /// One answer from the model, under the agent's instruction and with no tools. Otherwise why there is none.
    pub async fn complete(&self, rules: &str, prompt: &str) -> Result<String, String> {
        let request = ChatRequest::from_user(prompt).with_system(format!("{}\n\n{rules}", self.folder().instruction));
        match self.chat(&request).await.map_err(|error| error.to_string())? {
            Said::Text(text) => Ok(text),
            Said::CutOff { .. } => Err("the model's reply was cut off".into()),
            Said::Calls(_) | Said::Malformed => Err("the model's reply was no text".into()),
        }
    }

    pub(crate) async fn chat(&self, request: &ChatRequest) -> Result<Said, ModelError> {
        let model = self.runtime.model.as_ref().map_err(|reason| ModelError::Unavailable(reason.clone()))?;
        let (said, used) = model.chat(request, self.claim).await;
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner) += used;
        model.fault.report(&said, self.client, self.name).await;
        said
    }

    pub(crate) async fn run_skill(&self, skill: &Skill, arguments: Value) -> Result<Value, Failure> {
        let attempt = Attempt { folder: self.folder(), claim: self.claim, client: self.client };
        self.runtime.runner.run(attempt, skill, arguments, self.files()).await
    }

    pub(crate) fn usage(&self) -> Totals {
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
