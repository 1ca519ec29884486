//! One attempt at a task: it starts the remote task or rejoins it, and turns its end into the attempt's.

use std::pin::pin;
use std::time::Duration;

use a2a::methods::{SEND_MESSAGE, SEND_STREAMING_MESSAGE};
use a2a::{Role, TaskState};
use errandry_api::{Json, ReportedError, TaskError, Timestamp, code, limits};
use errandry_outbound::{CallError, Reach, WINDING_DOWN, was_cut_off};
use errandry_worker::{Claim, ClaimError, Fault, Outcome};
use tokio::time::{sleep, timeout};

use super::checkpoint::{Asked, Checkpoint};
use super::client::{A2aClient, Feed, Params};
use super::error::A2aError;
use super::mirror::Mirror;
use super::stall::Stall;
use super::{ContextIds, request};
use crate::value;
use crate::wire::{Event, Message, Notes, Status, Task, encode};

/// How long an attempt that was stopped still waits for its remote task's id, within the 5 s that a handler then has.
const LAST_WORD: Duration = Duration::from_secs(3);

pub(super) struct Attempt<'a> {
    pub client: &'a A2aClient,
    pub claim: &'a Claim,
    pub mirror: Mirror<'a>,
    /// The remote task, once its id is known.
    pub remote: Option<Checkpoint>,
    pub is_saved: bool,
    /// The question that has its reply, until the remote task is seen to have moved on.
    pub answered: Option<Asked>,
    /// The last message of the remote task's history.
    pub last_message: Option<Message>,
    pub stall: Option<Stall>,
}

pub(super) enum End {
    Status(Status),
    Message(Message),
}

impl<'a> Attempt<'a> {
    pub fn new(client: &'a A2aClient, claim: &'a Claim) -> Self {
        let remote = claim.task().checkpoint.as_ref().and_then(|checkpoint| checkpoint.decode().ok());
        let (mirror, is_saved) = (Mirror::new(claim, client.is_hub), remote.is_some());
        Self { client, claim, mirror, remote, is_saved, answered: None, last_message: None, stall: None }
    }

    pub async fn run(mut self) -> Result<Outcome, Fault> {
        let ending = match self.remote.clone() {
            Some(remote) => self.rejoin(remote).await,
            None => match was_cut_off(self.claim.task()).filter(|_| !self.is_safe()) {
                Some(how) => return Err(CallError::unanswered(how).into_fault(false)),
                None => self.start().await,
            },
        };
        let outcome = match ending {
            Ok(end) => self.finish(end).await,
            Err(fault) => Err(fault),
        };
        // The hub stops a remote task that it knows of when its own ends. A claim is also canceled when another hub has taken
        // it over, and then the remote task must go on.
        if let Some(remote) = self.remote.as_ref().filter(|_| outcome.is_err())
            && (!self.is_saved || self.claim.is_canceled() && self.has_timed_out())
        {
            let _ = timeout(LAST_WORD, self.client.stop(&remote.task)).await;
        }
        outcome
    }

    pub fn is_safe(&self) -> bool {
        self.client.peer.is_safe_to_repeat(self.claim.task())
    }

    fn has_timed_out(&self) -> bool {
        let task = self.claim.task();
        let ran = task.attempts.last().map(|own| Timestamp::now().duration_since(own.started_at).as_secs_f64());
        ran.is_some_and(|ran| ran >= task.attempt_timeout_seconds)
    }

    async fn start(&mut self) -> Result<End, Fault> {
        let mut params = request::first(self.client, self.claim).await?;
        let mut sent = self.send(&params).await?;
        // An agent that takes only UUIDs has no conversation under any other id.
        if self.client.context_ids == ContextIds::Hex
            && sent.as_ref().is_err_and(|error| error.code == Some(a2a::error_code::INVALID_PARAMS))
            && let Some(context) = params.message.as_mut().and_then(|message| message.context_id.as_mut())
        {
            *context = request::context_id(self.claim.task(), ContextIds::Uuid);
            sent = self.send(&params).await?;
        }
        let (feed, first) = sent.map_err(|error| error.call.into_fault(self.is_safe()))?;
        self.follow(feed, first).await
    }

    async fn rejoin(&mut self, remote: Checkpoint) -> Result<End, Fault> {
        let (task, shown) = (self.claim.task(), self.look().await?);
        let mut since = task.attempts.iter().filter(|attempt| attempt.attempt >= remote.attempt);
        if since.any(|attempt| attempt.outcome.as_deref() == Some("timed_out"))
            && shown.status.state() != TaskState::Completed
        {
            return match self.stop_for_retry(&remote.task).await? {
                Some(completed) => self.follow(Feed::One(None), Event::Task(completed)).await,
                None => self.start().await,
            };
        }
        let Some((asked, exchange)) = remote.asked.as_ref().and_then(|it| Some((it, task.history.get(it.turn)?)))
        else {
            return self.follow(Feed::One(None), Event::Task(shown)).await;
        };
        // An attempt that was cut off may have sent the reply, and the remote task shows whether it did.
        let id = Some(request::reply_id(task, exchange));
        self.answered = Some(asked.clone());
        let may_have_replied =
            task.attempts.iter().any(|it| (exchange.attempt + 1..task.attempt).contains(&it.attempt));
        let waits = if may_have_replied { asked.may_be(&shown.status) } else { asked.still_waits(&shown.status) };
        if !waits || shown.history.iter().any(|message| message.message_id == id) {
            return self.follow(Feed::One(None), Event::Task(shown)).await;
        }
        self.mirror.catch_up(shown.artifacts.unwrap_or_default(), false).await?;
        let sent = self.send(&request::reply(self.client, task, exchange, &remote)).await?;
        let fault = |error: A2aError| error.call.clone().into_fault(error.is_outage() || self.is_safe());
        let (feed, first) = sent.map_err(fault)?;
        self.follow(feed, first).await
    }

    /// Returns the task if it completed after all. An agent may take a cancellation and still go on, so that is checked.
    async fn stop_for_retry(&mut self, task: &str) -> Result<Option<Task>, Fault> {
        let (mut doubt, has_ended) = match self.client.stop(task).await {
            Err(call_error) if call_error.reach == Reach::NotYet => {
                return Err(Fault::deferred(call_error.cause, call_error.retry_after));
            }
            Err(call_error) => (Some(call_error.cause), false),
            Ok(Some(state)) if state.is_terminal() && state != TaskState::Completed => (None, true),
            Ok(_) => (Some("it goes on".into()), false),
        };
        for pause in WINDING_DOWN.into_iter().filter(|_| !has_ended) {
            sleep(pause).await;
            match self.client.get(task).await {
                Ok(shown) if shown.status.state() == TaskState::Completed => return Ok(Some(shown)),
                Ok(shown) if !shown.status.state().is_terminal() => continue,
                Err(error) if !error.is_unknown_task() => continue,
                _ => doubt = None,
            }
            break;
        }
        if let Some(doubt) = doubt.filter(|_| !self.is_safe()) {
            let cause = format!("the remote task ran out of time, and could not be canceled: {doubt}");
            return Err(CallError::unanswered(cause).into_fault(false));
        }
        self.forget().await?;
        Ok(None)
    }

    /// Sends a message, and waits for the first event of its answer. That may still come after the claim is canceled, since
    /// without it the remote task could not be stopped.
    async fn send(&self, params: &Params) -> Result<Result<(Feed, Event), A2aError>, ClaimError> {
        let client = self.client;
        let open = async |method| {
            let mut feed = client.open(method, params).await?;
            let silence = || CallError::unanswered("the remote agent's stream ended before its first event");
            let first = client.next(&mut feed).await?.ok_or_else(silence)?;
            Ok::<_, A2aError>((feed, first))
        };
        let mut sending = pin!(async {
            match open(if client.streams { SEND_STREAMING_MESSAGE } else { SEND_MESSAGE }).await {
                Err(error) if client.streams && error.is_unsupported() => open(SEND_MESSAGE).await,
                sent => sent,
            }
        });
        if self.claim.is_canceled() {
            return Err(ClaimError::Canceled);
        }
        tokio::select! {
            sent = &mut sending => Ok(sent),
            () = self.claim.canceled() => timeout(LAST_WORD, sending).await.map_err(|_| ClaimError::Canceled),
        }
    }

    pub async fn save(&mut self) -> Result<(), ClaimError> {
        self.claim.checkpoint(encode(&self.remote)).await?;
        self.is_saved = true;
        Ok(())
    }

    /// For a remote task that is over.
    pub async fn forget(&mut self) -> Result<(), ClaimError> {
        self.remote = None;
        if std::mem::take(&mut self.is_saved) { self.claim.checkpoint(Json::default()).await } else { Ok(()) }
    }

    async fn finish(&mut self, end: End) -> Result<Outcome, Fault> {
        let status = match end {
            End::Message(message) => {
                return Ok(Outcome::output(value::from_parts(&self.mirror.said(&message))).delivered_as_message());
            }
            End::Status(status) => status,
        };
        let last = self.last_message.take().filter(|message| message.role() == Role::Agent);
        let spoken = |message: &Option<Message>| {
            let parts = self.mirror.said(message.as_ref()?);
            (!parts.is_empty()).then(|| value::from_parts(&parts))
        };
        let (said, said_last) = (spoken(&status.message), spoken(&last));
        if status.asks() {
            let asked = Asked::new(self.claim.task().history.len(), &status);
            self.remote.iter_mut().for_each(|remote| remote.asked = Some(asked.clone()));
            self.save().await?;
            let need = if status.state() == TaskState::AuthRequired { "authorization" } else { "more input" };
            let question = self
                .mirror
                .question
                .take()
                .or(said)
                .or(said_last)
                .unwrap_or_else(|| format!("the agent needs {need}").as_str().into());
            return Ok(Outcome::question(question));
        }
        if status.state() != TaskState::Completed {
            self.forget().await?;
            return Err(failure(&status));
        }
        let made = self.mirror.output().filter(|made| said.is_none() || made.text() != "\"\"");
        if let Some(message) = status.message.filter(|_| made.is_some() && said.is_some()) {
            let parts = self.mirror.said(&message);
            self.mirror.show_progress(&Message { parts, ..message });
        }
        Ok(Outcome::output(made.or(said).or_else(|| self.mirror.status_words.answer()).unwrap_or_default()))
    }
}

/// The agent's own verdict, which is final. Another hub also gives its code.
fn failure(status: &Status) -> Fault {
    let words = status.message.as_ref().map(Message::words).filter(|words| !words.is_empty());
    let noted = Notes::read(status.message.as_ref().and_then(|message| message.metadata.as_ref())).error;
    let TaskError { code, details, suggestion, .. } = noted.unwrap_or_default();
    let (default, verb) = match status.state() {
        TaskState::Rejected => ("rejected", "rejected"),
        TaskState::Canceled => (code::CANCELED, "canceled"),
        _ => (code::REMOTE_FAILED, "failed"),
    };
    let is_word = (1..=limits::WORD_BYTES).contains(&code.len()) && !code.contains(char::is_control);
    Fault::reported(ReportedError {
        code: Some(if is_word { code } else { default.into() }),
        message: Some(match words {
            Some(words) if status.state() == TaskState::Canceled => format!("the remote task was canceled: {words}"),
            Some(words) => words,
            None => format!("the remote agent {verb} the task, and did not say why"),
        }),
        details: details.filter(|details| details.text().len() <= limits::NOTE_BYTES),
        suggestion,
        retryable: Some(false),
        rejected: status.state() == TaskState::Rejected,
        ..ReportedError::default()
    })
}
