//! A message: a new task, or the reply to a task's question.

use std::time::Duration;

use a2a::{Role, error_code};
use errandry_api::{Json, NewTask, Reply, Task, TaskState, limits};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::call::scalar;
use super::push::Config;
use super::stream::Stream;
use super::{Answer, Call, ErrorReply, Result};
use crate::value::Envelope;
use crate::wire::{Event, Message, encode, is_object, or_default};

#[derive(Deserialize)]
pub(super) struct Sending {
    message: Message,
    #[serde(default, deserialize_with = "or_default")]
    configuration: Configuration,
    metadata: Option<Json>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a configuration")]
struct Configuration {
    #[serde(alias = "accepted_output_modes", deserialize_with = "or_default")]
    accepted_output_modes: Vec<String>,
    #[serde(alias = "task_push_notification_config", alias = "pushNotificationConfig")]
    task_push_notification_config: Option<Config>,
    #[serde(alias = "history_length", deserialize_with = "scalar")]
    history_length: Option<usize>,
    #[serde(alias = "return_immediately")]
    return_immediately: Option<bool>,
    /// The opposite, in 0.3.
    blocking: Option<bool>,
}

impl Call {
    pub async fn send(&self, sending: Sending) -> Result<Json> {
        let Configuration { history_length, return_immediately, blocking, .. } = sending.configuration;
        let waits = return_immediately.map(|at_once| !at_once).or(blocking).unwrap_or(true);
        if waits {
            self.session.admit_long()?;
        }
        let mut task = self.accept(sending, waits).await?;
        if waits {
            task = self.session.until_settled(task).await?;
        }
        let view = self.view(&task);
        let event =
            view.bare_message(&task).map_or_else(|| Event::Task(view.task(&task, history_length)), Event::Message);
        Ok(event.write(self.version))
    }

    pub async fn stream(&self, sending: Sending) -> Result<Answer> {
        self.session.admit_long()?;
        let history_length = sending.configuration.history_length;
        Stream::open(self, self.accept(sending, false).await?, history_length, false).await
    }

    /// The task that the message made or answered, now or when it first came. With `may_wait` it may have settled already.
    async fn accept(&self, mut sending: Sending, may_wait: bool) -> Result<Task> {
        check(&mut sending.message)?;
        let key = self.key(&sending);
        let Sending { mut message, configuration, metadata } = sending;
        if metadata.as_ref().is_some_and(|metadata| !is_object(metadata)) {
            return Err(ErrorReply::invalid("metadata: it must be an object"));
        }
        let push = configuration.task_push_notification_config;
        push.iter().try_for_each(|push| self.check_push(push))?;
        let (task_id, context) = (message.task_id.take(), message.context_id.take());
        let (input, mut envelope) = Envelope::open(message);
        (envelope.request_metadata, envelope.accepted_output_modes) = (metadata, configuration.accepted_output_modes);
        envelope.requested_extensions.clone_from(&self.extensions);
        let (key, metadata) = (Some(key), Some(envelope.write()));

        let task = match task_id {
            Some(id) => self.follow_up(&id, context, Reply { input, key, metadata, ..Reply::default() }).await?,
            None => {
                let thread = context.or_else(|| Some(a2a::new_context_id()));
                let task = NewTask { thread, key, metadata, ..NewTask::from_input(&self.agent, input) };
                let wait = if may_wait && push.is_none() { limits::WAIT_SECONDS } else { 0.0 };
                self.session.submit(task, Duration::from_secs_f64(wait)).await?
            }
        };
        if let Some(push) = push {
            self.put_push(&task.id, push).await?;
        }
        Ok(task)
    }

    async fn follow_up(&self, id: &str, context: Option<String>, reply: Reply) -> Result<Task> {
        let task = self.own_task(id).await?;
        if context.is_some_and(|context| context != *task.thread.as_ref().unwrap_or(&task.id)) {
            return Err(ErrorReply::invalid(format!("message.contextId: task {id} is in another context")));
        }
        if task.history.iter().any(|exchange| exchange.key == reply.key) {
            return Ok(task);
        }
        if task.state != TaskState::InputRequired {
            let message = format!(
                "task {id} is {}, and takes a message only while it needs input; leave out taskId to start another",
                task.state
            );
            return Err(ErrorReply::new(error_code::UNSUPPORTED_OPERATION, message));
        }
        Ok(self.session.reply(id, Reply { attempt: Some(task.attempt), ..reply }).await?)
    }

    /// Some clients give many messages one id, so only the same whole request is a repeat, however its sender then waits for
    /// the answer. A caller's keys are shared by all agents and protocols. The id's start comes before the digest, so that ids
    /// which rise make keys that are stored side by side, and a commit writes fewer pages.
    fn key(&self, Sending { message, configuration, metadata }: &Sending) -> String {
        let request = encode(&(message, &configuration.accepted_output_modes, metadata));
        let id = message.message_id.iter().flat_map(|id| id.chars());
        let start: String = id.filter(char::is_ascii_alphanumeric).take(32).collect();
        let digest = hex::encode(&Sha256::digest(request.text())[..16]);
        format!("a2a {} {start} {digest}", self.agent.to_ascii_lowercase())
    }
}

/// Puts its parts into the form of 1.0.
fn check(message: &mut Message) -> Result<()> {
    let wrong = |field: &str, fault: &str| ErrorReply::invalid(format!("message.{field}: {fault}"));
    let is_unfit = |context: &String| context.len() > limits::WORD_BYTES || context.contains(char::is_control);
    match () {
        () if message.role() == Role::Unspecified => return Err(wrong("role", "it must be ROLE_USER, or user in 0.3")),
        () if message.parts.is_empty() => return Err(wrong("parts", "a message needs at least one")),
        () if message.metadata.as_ref().is_some_and(|metadata| !is_object(metadata)) => {
            return Err(wrong("metadata", "it must be an object"));
        }
        () if message.context_id.as_ref().is_some_and(is_unfit) => {
            return Err(wrong("contextId", "it may have 255 bytes, and no control character"));
        }
        () => {}
    }
    for (index, part) in message.parts.iter_mut().enumerate() {
        part.normalize().map_err(|fault| wrong(&format!("parts[{index}]"), fault))?;
    }
    message.message_id.as_ref().map(drop).ok_or_else(|| wrong("messageId", "a message needs one"))
}
