//! One of the hub's tasks, as A2A shows it.

use a2a::{Role, TaskState as State};
use errandry_api::{self as api, Json, Progress, Step, TaskState, Timestamp, ToolCall};

use super::answer::{self, Answer};
use crate::value::{self, Envelope};
use crate::wire::{Artifact, Message, Notes, Part, Status, Task, Version, encode};

const OUTPUT: &str = "output";

/// All that is needed to speak of one task to one caller.
pub(super) struct View {
    pub version: Version,
    base: String,
    pub task_id: String,
    pub context_id: String,
}

/// A2A has no way back to `submitted`, so a task that waits for its next attempt is still working.
pub(super) fn state(state: TaskState, attempt: u32, is_rejected: bool) -> State {
    match state {
        TaskState::Queued if attempt == 0 => State::Submitted,
        TaskState::Queued | TaskState::Working => State::Working,
        TaskState::InputRequired => State::InputRequired,
        TaskState::Completed => State::Completed,
        TaskState::Failed if is_rejected => State::Rejected,
        TaskState::Failed => State::Failed,
        TaskState::Canceled => State::Canceled,
    }
}

/// The value that the task's artifacts make, if it has any.
pub(super) fn said_by_artifacts(task: &api::Task) -> Option<Json> {
    let read = |made: &api::Artifact| made.parts.iter().filter_map(|part| part.decode().ok()).collect();
    let made: Vec<Vec<Part>> = task.artifacts.iter().map(read).collect();
    (!made.is_empty()).then(|| value::from_artifacts(made.iter().map(Vec::as_slice)))
}

impl View {
    pub fn new(version: Version, base: &str, task: &api::Task) -> Self {
        let context_id = task.thread.as_ref().unwrap_or(&task.id).clone();
        Self { version, base: base.into(), task_id: task.id.clone(), context_id }
    }

    pub fn task(&self, task: &api::Task, history_length: Option<usize>) -> Task {
        let made = task.artifacts.iter().filter(|artifact| !artifact.parts.is_empty());
        let made = made.map(|made| self.artifact(made.id.clone(), made.name.clone(), &made.parts));
        let artifacts: Vec<_> = made.chain(self.output(task)).collect();
        Task { artifacts: Some(artifacts).filter(|all| !all.is_empty()), ..self.outline(task, history_length) }
    }

    /// The task without its artifacts.
    pub fn outline(&self, task: &api::Task, history_length: Option<usize>) -> Task {
        Task {
            kind: self.version.kind("task"),
            id: self.task_id.clone(),
            context_id: Some(self.context_id.clone()),
            status: self.status(task),
            artifacts: None,
            history: if history_length == Some(0) { Vec::new() } else { self.history(task, history_length) },
        }
    }

    pub fn status(&self, task: &api::Task) -> Status {
        let message = match (task.state, &task.error, &task.question) {
            (TaskState::InputRequired, _, Some(question)) => Some(self.question(task.attempt, question)),
            (TaskState::Completed, ..) if task.as_message => Some(self.carrying(OUTPUT, &task.output)),
            (TaskState::Completed, ..) => Answer::of(self, task).and_then(|answer| answer.for_status(self)),
            (TaskState::Working, ..) => {
                task.progress.clone().map(|progress| self.progress(&format!("progress-{}", task.attempt), progress))
            }
            (_, Some(error), _) => Some(Message {
                metadata: Some(encode(&Notes { error: Some(error.clone()), ..Notes::default() })),
                ..self.said("error", vec![Part::text(&error.message)])
            }),
            _ => None,
        };
        let is_rejected = task.error.as_ref().is_some_and(|error| error.rejected);
        Status::new(self.version, &state(task.state, task.attempt, is_rejected), message, task.updated_at)
    }

    /// The status that ends a stream.
    pub fn last_status(&self, task: &api::Task) -> Status {
        match (self.version == Version::Legacy).then(|| Answer::of(self, task)).flatten() {
            Some(answer) => {
                Status::new(self.version, &State::Completed, Some(answer.for_last_event(self, task)), task.updated_at)
            }
            None => self.status(task),
        }
    }

    pub fn working(&self, message: Option<Message>, at: Timestamp) -> Status {
        Status::new(self.version, &State::Working, message, at)
    }

    /// The answer with no task around it, if the worker asked for that and the task has nothing else to show.
    pub fn bare_message(&self, task: &api::Task) -> Option<Message> {
        let is_bare = task.as_message && task.history.is_empty() && task.artifacts.is_empty();
        is_bare.then(|| Message { task_id: None, ..self.carrying(OUTPUT, &task.output) })
    }

    /// The output as an artifact, unless it says only what the other artifacts have said.
    pub fn output(&self, task: &api::Task) -> Option<Artifact> {
        if task.state != TaskState::Completed || task.as_message || task.output.is_null() {
            return None;
        }
        if said_by_artifacts(task).as_ref() == Some(&task.output) {
            return None;
        }
        let is_taken = task.artifacts.iter().any(|made| made.id == OUTPUT);
        Some(Artifact {
            artifact_id: if is_taken { format!("{OUTPUT}-{}", task.id) } else { OUTPUT.into() },
            name: Some(OUTPUT.into()),
            parts: self.parts(&task.output).into_iter().map(|part| part.spelled(self.version)).collect(),
            metadata: Some(encode(&Notes { is_output: true, ..Notes::default() })),
        })
    }

    pub fn artifact(&self, artifact_id: String, name: Option<String>, parts: &[Json]) -> Artifact {
        let part = |value: &Json| {
            let other = || value.as_string().map_or_else(|| Part::data(value.clone()), Part::text);
            Part::from_hub(value, Some(&self.base)).unwrap_or_else(other).spelled(self.version)
        };
        Artifact { artifact_id, name, parts: parts.iter().map(part).collect(), metadata: None }
    }

    pub fn progress(&self, id: &str, progress: Progress) -> Message {
        let text = match (&progress.message, &progress.step, progress.progress) {
            (Some(text), ..) | (_, Some(Step::Name(text)), _) => text.clone(),
            (_, Some(Step::Number(step)), _) => format!("step {step}"),
            (.., fraction) => format!("{:.0}%", fraction.unwrap_or_default() * 100.0),
        };
        let is_plain = progress.progress.is_none() && progress.step.is_none() && progress.total_steps.is_none();
        let metadata = (!is_plain).then(|| encode(&Notes { progress: Some(progress), ..Notes::default() }));
        Message { metadata, ..self.said(id, vec![Part::text(text)]) }
    }

    /// A message of the agent's. `id` tells it from the task's others.
    pub fn said(&self, id: &str, parts: Vec<Part>) -> Message {
        self.message(Role::Agent, format!("{}-{id}", self.task_id), parts)
    }

    fn question(&self, attempt: u32, question: &Json) -> Message {
        self.carrying(&format!("question-{attempt}"), question)
    }

    fn carrying(&self, id: &str, value: &Json) -> Message {
        self.said(id, answer::readable(value, &self.base))
    }

    fn history(&self, task: &api::Task, length: Option<usize>) -> Vec<Message> {
        let call = task.tool.clone().map(|tool| encode(&ToolCall { tool, arguments: task.input.clone() }));
        let mut first = self.heard("input", call.as_ref().unwrap_or(&task.input), task.metadata.as_ref());
        first.parts.extend(task.attachments.iter().map(|file| {
            let (filename, media_type) = (Some(file.name.clone()), Some(file.media_type.clone()));
            let url = Some(format!("{}files/{}", self.base, file.id));
            Part { url, filename, media_type, ..Part::default() }.spelled(self.version)
        }));
        let mut history = vec![first];
        for api::Exchange { attempt, question, reply, metadata, .. } in &task.history {
            history.push(self.question(*attempt, question));
            history.push(self.heard(&format!("reply-{attempt}"), reply, metadata.as_ref()));
        }
        history.extend(match Answer::of(self, task) {
            Some(answer) => Some(answer.for_history(self)),
            None => task.state.is_settled().then(|| self.status(task).message).flatten(),
        });
        history.split_off(length.map_or(0, |length| history.len().saturating_sub(length)))
    }

    /// A message of the caller's, as it was sent.
    fn heard(&self, id: &str, value: &Json, metadata: Option<&Json>) -> Message {
        let envelope = Envelope::read(metadata);
        let parts = envelope.parts(value, Some(&self.base));
        let Envelope { message_id, metadata, extensions, reference_task_ids, .. } = envelope;
        let id = message_id.unwrap_or_else(|| format!("{}-{id}", self.task_id));
        Message { metadata, extensions, reference_task_ids, ..self.message(Role::User, id, parts) }
    }

    fn message(&self, role: Role, id: String, parts: Vec<Part>) -> Message {
        let (task_id, context_id) = (Some(self.task_id.clone()), Some(self.context_id.clone()));
        Message { task_id, context_id, ..Message::new(self.version, role, id, parts) }
    }

    pub fn parts(&self, value: &Json) -> Vec<Part> {
        value::to_parts(value, Some(&self.base))
    }
}
