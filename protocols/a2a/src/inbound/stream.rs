//! A task as server-sent events: the task, then what happens to it until it ends or needs input.

use std::collections::{HashSet, VecDeque};
use std::convert::Infallible;

use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use errandry_api::{ArtifactChunk, Json, Task, TaskState, Timestamp, limits};
use errandry_hub::{Happening, TaskStream};
use futures_util::stream;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::view::View;
use super::{Answer, Call, Result};
use crate::wire::{Artifact, ArtifactUpdate, Event, Part, Status, StatusUpdate, Version, encode};

pub(super) struct Stream {
    view: View,
    /// `None` once the last event is in `ready`.
    updates: Option<TaskStream>,
    ready: VecDeque<Json>,
    /// The artifacts that the caller holds. A chunk of any other replaces what it may have, since clients refuse to append to
    /// nothing, and a retry starts its artifacts anew.
    held: HashSet<String>,
    /// Those from before a question, which a retry keeps.
    inherited: HashSet<String>,
}

impl Stream {
    pub async fn open(
        call: &Call,
        task: Task,
        history_length: Option<usize>,
        outlasts_question: bool,
    ) -> Result<Answer> {
        let (task, updates) = call.session.follow_task(task).await?;
        let ids: HashSet<_> = task.artifacts.iter().map(|artifact| artifact.id.clone()).collect();
        let inherited = if task.history.is_empty() && task.question.is_none() { HashSet::new() } else { ids.clone() };
        let held = if task.state == TaskState::Queued { inherited.clone() } else { ids };
        let goes_on = !task.state.is_settled() || outlasts_question && !task.state.is_final();
        let (view, updates) = (call.view(&task), Some(updates).filter(|_| goes_on));
        let mut stream = Self { view, updates, ready: VecDeque::new(), held, inherited };
        match stream.view.bare_message(&task) {
            Some(message) => stream.push(Event::Message(message)),
            None => {
                stream.push(Event::Task(stream.view.task(&task, history_length)));
                if !goes_on && call.version == Version::Legacy {
                    stream.push_status(stream.view.last_status(&task));
                }
            }
        }
        Ok(Answer::Stream(Box::new(stream)))
    }

    /// `frame` gives an event its binding's name and wrapping.
    pub fn respond(
        self: Box<Self>,
        frame: impl Fn(Result<Json>) -> (Option<&'static str>, Json) + Send + 'static,
    ) -> Response {
        let events = stream::unfold((self, frame), async |(mut stream, frame)| {
            let next = stream.next().await?;
            let (name, data) = frame(next);
            Some((Ok::<_, Infallible>(event(name, &data)), (stream, frame)))
        });
        let events = Sse::new(events).keep_alive(KeepAlive::new().interval(limits::KEEP_ALIVE));
        ([("x-accel-buffering", "no")], events).into_response()
    }

    async fn next(&mut self) -> Option<Result<Json>> {
        while self.ready.is_empty() {
            match self.updates.as_mut()?.next().await {
                Ok(happenings) => happenings?.into_iter().for_each(|(at, happening)| self.tell(at, happening)),
                // An error would say that the task has gone wrong. A stream that only ends has its caller subscribe again.
                Err(problem) if problem.is_transient() => return None,
                Err(problem) => {
                    self.updates = None;
                    return Some(Err(problem.into()));
                }
            }
        }
        self.ready.pop_front().map(Ok)
    }

    fn tell(&mut self, at: Timestamp, happening: Happening) {
        let message = match happening {
            Happening::Started => None,
            Happening::Progress(progress) => Some(self.view.progress(&message_id(at, &progress), progress)),
            Happening::Requeued(why) => {
                self.held.clone_from(&self.inherited);
                Some(self.view.said(&message_id(at, &why), vec![Part::text(format!("trying again: {why}"))]))
            }
            // A2A has no artifact without a part.
            Happening::Artifact(chunk) if chunk.parts.is_empty() => return,
            Happening::Artifact(ArtifactChunk { id, name, parts, append, last_chunk }) => {
                let id = id.unwrap_or_default();
                let is_held = !self.held.insert(id.clone());
                return self.push_artifact(self.view.artifact(id, name, &parts), append && is_held, last_chunk);
            }
            Happening::Settled(task) => {
                self.updates = None;
                // No chunk announces it.
                for patch in task.artifacts.iter().filter(|made| made.id == Task::PATCH && task.patch().is_some()) {
                    let artifact = self.view.artifact(patch.id.clone(), patch.name.clone(), &patch.parts);
                    self.push_artifact(artifact, false, true);
                }
                if let Some(output) = self.view.output(&task) {
                    self.push_artifact(output, false, true);
                }
                return self.push_status(self.view.last_status(&task));
            }
        };
        self.push_status(self.view.working(message, at));
    }

    fn push_status(&mut self, status: Status) {
        let View { version, task_id, context_id, .. } = &self.view;
        let (task_id, context_id) = (task_id.clone(), Some(context_id.clone()));
        let (kind, is_last) =
            (version.kind("status-update"), (*version == Version::Legacy).then(|| status.is_settled()));
        self.push(Event::StatusUpdate(StatusUpdate { kind, task_id, context_id, status, is_last }));
    }

    fn push_artifact(&mut self, artifact: Artifact, append: bool, last_chunk: bool) {
        let View { version, task_id, context_id, .. } = &self.view;
        let (kind, task_id, context_id) = (version.kind("artifact-update"), task_id.clone(), Some(context_id.clone()));
        self.push(Event::ArtifactUpdate(ArtifactUpdate { kind, task_id, context_id, artifact, append, last_chunk }));
    }

    fn push(&mut self, event: Event) {
        self.ready.push_back(event.write(self.view.version));
    }
}

/// All streams of a task give a message the same id.
fn message_id(at: Timestamp, contents: &impl Serialize) -> String {
    hex::encode(&Sha256::digest(encode(&(at, contents)).text())[..8])
}

/// A stream of one event.
pub(super) fn single(data: &Json) -> Response {
    Sse::new(stream::iter([Ok::<_, Infallible>(event(None, data))])).into_response()
}

/// A line break in JSON is only space between tokens, and some clients read one line an event.
fn event(name: Option<&str>, data: &Json) -> sse::Event {
    name.into_iter().fold(sse::Event::default(), sse::Event::event).data(data.text().replace(['\r', '\n'], " "))
}
