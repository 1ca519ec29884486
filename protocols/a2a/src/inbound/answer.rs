//! An answer said again, where the clients of common frameworks look for it.
//!
//! A2A puts an answer into artifacts. CrewAI shows its model only a task's messages, and it and Strands read only text.

use errandry_api::{self as api, Json, TaskState, limits};
use serde_json::json;

use super::view::View;
use crate::value::{self, Envelope};
use crate::wire::{Message, Notes, Part, encode};

/// A reply may hold an answer three times, so only this much of one is said again.
const REPEATED_BYTES: usize = limits::DOCUMENT_BYTES;
const CUT: &str = "The answer is too long for a message. The task's artifacts have all of it.";

/// What a completed task's output says, or its artifacts if it has no output.
pub(super) struct Answer {
    text: String,
    /// Whether a client that reads only text would miss some of it in the artifacts.
    has_data: bool,
}

impl Answer {
    pub fn of(view: &View, task: &api::Task) -> Option<Self> {
        if task.state != TaskState::Completed || task.as_message {
            return None;
        }
        let made = task.output.is_null().then(|| super::view::said_by_artifacts(task)).flatten();
        let value = Some(made.as_ref().unwrap_or(&task.output)).filter(|value| !value.is_null())?;
        let parts = view.parts(value);
        Some(Self { text: words(&parts), has_data: parts.iter().any(|part| part.data.is_some()) })
    }

    /// The message that ends the task's history.
    pub fn for_history(&self, view: &View) -> Message {
        let part = match self.text.len() > REPEATED_BYTES {
            true => Part::text(format!("{}\n\n{CUT}", errandry_text::clip(&self.text, REPEATED_BYTES))),
            false => Part::text(&self.text),
        };
        repeat(view, part)
    }

    /// The message of the task's status, if the artifacts do not have the answer as text.
    pub fn for_status(&self, view: &View) -> Option<Message> {
        self.has_data.then(|| self.for_history(view))
    }

    /// The message of a stream's last status, from which a client of 0.3 makes up the task's history.
    ///
    /// Strands takes its text in place of the artifacts', so a text that had to be cut goes as data. So does one for a
    /// caller that accepts only JSON, as CrewAI does, which would add its text to the artifacts'.
    pub fn for_last_event(&self, view: &View, task: &api::Task) -> Message {
        let accepts_only_json = Envelope::read(task.metadata.as_ref()).accepted_output_modes == ["application/json"];
        let data = match self.text.len() > REPEATED_BYTES {
            _ if self.has_data => return self.for_history(view),
            true => json!({"answer": errandry_text::clip(&self.text, REPEATED_BYTES), "note": CUT}),
            false if accepts_only_json => json!({"answer": self.text}),
            false => return self.for_history(view),
        };
        repeat(view, Part::data(data.into()))
    }
}

fn repeat(view: &View, part: Part) -> Message {
    Message { metadata: Some(mark()), ..view.said("answer", vec![part]) }
}

fn mark() -> Json {
    encode(&Notes { is_repeat: true, ..Notes::default() })
}

/// The parts of a message that carries a value itself, with its data also as text.
pub(super) fn readable(value: &Json, base: &str) -> Vec<Part> {
    let mut parts = value::to_parts(value, Some(base));
    let data: Vec<_> = parts.iter().filter_map(|part| part.data.as_ref().map(Json::text)).collect();
    let text = (!data.is_empty() && !value.is_null()).then(|| errandry_text::clip(&data.join("\n"), REPEATED_BYTES));
    parts.extend(text.map(|text| Part { metadata: Some(mark()), ..Part::text(text) }));
    parts
}

fn words(parts: &[Part]) -> String {
    let of_part = |part: &Part| match (&part.text, &part.data) {
        (Some(text), _) => text.clone(),
        (_, Some(data)) => data.text().into(),
        _ => {
            let name = part.filename.as_deref().unwrap_or("a file");
            format!("[{name}: {}]", part.url.as_deref().unwrap_or("in the task's artifacts"))
        }
    };
    parts.iter().map(of_part).collect::<Vec<_>>().join("\n")
}
