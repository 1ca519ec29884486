//! What a runtime's stream of events comes to.
//!
//! Strings are pieces of one text. A Strands agent streams its model's events, in the form of Bedrock's Converse API.
//! Any other stream comes to its last event, and those before it are progress.

use errandry_api::{Json, Usage, code, limits, log_kind};
use errandry_outbound::{CallError, Events, Reach};
use errandry_worker::Claim;
use serde::Deserialize;

use super::Fields;
use super::agentcore::opened;

/// One event of the model's. Its kinds that say nothing of the answer are left out.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModelEvent {
    message_start: Option<Json>,
    content_block_start: Option<BlockStart>,
    content_block_delta: Option<BlockDelta>,
    message_stop: Option<MessageStop>,
    metadata: Option<Metadata>,
    redact_content: Option<Redaction>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BlockStart {
    start: Start,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Start {
    tool_use: Option<ToolUse>,
}

#[derive(Deserialize)]
struct ToolUse {
    name: String,
}

#[derive(Deserialize)]
struct BlockDelta {
    delta: Delta,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Delta {
    text: Option<String>,
    reasoning_content: Option<Box<Delta>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MessageStop {
    stop_reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input_tokens: u32,
    output_tokens: u32,
    total_tokens: Option<u32>,
}

/// A guardrail's replacement for what the model has said.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Redaction {
    redact_assistant_content_message: Option<String>,
}

#[derive(Default)]
struct Gathered {
    strings: String,
    /// How many pieces are in that, and whether one of them was a string by itself.
    pieces: (usize, bool),
    /// The latest event that is neither a string nor the model's, unless one of those has followed it.
    last: Option<Json>,
    /// Set once the model has had an event.
    model: Option<ModelTurns>,
}

#[derive(Default)]
struct ModelTurns {
    /// The text of the latest message that had any. The messages before it led up to tool calls.
    answer: String,
    is_answer_over: bool,
    /// Whether a message has begun, and nothing has ended it.
    is_open: bool,
    stop_reason: String,
    usage: Usage,
}

pub(super) async fn first(mut events: Events) -> Result<Json, CallError> {
    next(&mut events).await?.ok_or_else(empty)
}

async fn next(events: &mut Events) -> Result<Option<Json>, CallError> {
    let value =
        |data: String| Json::parse(errandry_text::mend_surrogates(&data)).unwrap_or_else(|_| data.as_str().into());
    Ok(events.next().await?.and_then(|event| event.data).map(value))
}

fn empty() -> CallError {
    CallError::invalid("is a stream with no event")
}

/// The output, or the event that says that the agent has failed.
pub(super) async fn gather(mut events: Events, claim: &Claim) -> Result<Json, CallError> {
    let mut gathered = Gathered::default();
    while let Some(value) = next(&mut events).await? {
        if opened(value.clone()).is_err() {
            return Ok(value);
        }
        if let Some(cause) = gathered.break_in(&value) {
            return Err(unfinished(&claim.blank(&errandry_text::clip(&cause, limits::MESSAGE_BYTES / 2))));
        }
        gathered.add(value, claim);
        if gathered.strings.len().max(gathered.model.as_ref().map_or(0, |model| model.answer.len()))
            > limits::PAYLOAD_BYTES
        {
            let cause =
                format!("the remote agent's stream is too large: it passed {} MiB", limits::PAYLOAD_BYTES >> 20);
            return Err(CallError::new(Reach::Refused, code::OUTPUT_TOO_LARGE, cause));
        }
    }
    gathered.output()
}

fn unfinished(what_happened: &str) -> CallError {
    let cause = format!("the remote agent's model {what_happened}; the task's log has the start of its answer");
    CallError::new(Reach::Refused, code::REMOTE_FAILED, cause)
}

/// Whether it only says that the stream is over.
fn is_end_mark(value: &Json) -> bool {
    let fields: Fields = value.decode().unwrap_or_default();
    let is_mark = |(name, value): (&String, &Json)| {
        matches!((name.as_str(), value.text()), ("done", "true") | ("type", "\"done\"" | "\"end\""))
    };
    value.as_string().is_some_and(|text| text == "[DONE]") || fields.len() == 1 && fields.iter().all(is_mark)
}

impl Gathered {
    /// What has happened to the model's stream, if this event says that its answer cannot be whole.
    fn break_in(&self, value: &Json) -> Option<String> {
        if self.model.is_some() && value.as_string().is_some_and(|text| text.starts_with("{\"")) {
            return Some("sent an event that is not JSON".into());
        }
        let outer: Fields = value.decode().ok()?;
        if outer.get("force_stop").is_some_and(|flag| flag.text() == "true") {
            return Some(format!("was stopped: {}", outer.get("force_stop_reason").unwrap_or(value).text()));
        }
        let event: Fields = outer.get("event")?.decode().ok()?;
        event
            .iter()
            .find(|(kind, _)| kind.ends_with("Exception"))
            .map(|(kind, it)| format!("failed with {kind}: {}", it.text()))
    }

    fn add(&mut self, value: Json, claim: &Claim) {
        if let Some(event) = model_event(&value) {
            self.last = None;
            return self.model.get_or_insert_default().add(event, claim);
        }
        if self.pieces.0 > 0 && is_end_mark(&value) {
            return;
        }
        let piece = value.as_string();
        // An event that Python cannot write as JSON comes as its repr, which repeats what the model has said.
        if self.model.is_some() && piece.as_ref().is_some_and(|piece| piece.starts_with("{'")) {
            return;
        }
        if self.model.is_none() {
            claim.say(piece.as_deref().unwrap_or(value.text()));
        }
        // A piece of plain text may read as a number, and Strands gives each as `data`.
        let is_scalar = !value.text().starts_with(['{', '[']);
        let wrapped = || value.decode::<Fields>().ok().filter(|fields| fields.len() == 1)?.get("data")?.as_string();
        self.pieces.1 |= piece.is_some();
        let Some(piece) = piece.or_else(wrapped).or_else(|| is_scalar.then(|| value.text().into())) else {
            self.last = Some(value);
            return;
        };
        self.strings.push_str(&piece);
        self.pieces.0 += 1;
        let is_text = self.pieces.1 || !is_scalar && self.pieces.0 > 1;
        self.last = (!is_text).then_some(value);
    }

    fn output(self) -> Result<Json, CallError> {
        let Self { strings, last, model, .. } = self;
        let other = last.or_else(|| (!strings.is_empty()).then(|| strings.as_str().into()));
        let Some(ModelTurns { answer, stop_reason, is_open, .. }) = model else { return other.ok_or_else(empty) };
        match stop_reason.as_str() {
            _ if is_open => return Err(unfinished("broke off in the middle of a message")),
            "" | "end_turn" | "stop_sequence" | "guardrail_intervened" => {}
            "tool_use" if other.is_some() => {}
            reason => return Err(unfinished(&format!("stopped with {}", errandry_text::clip(reason, 100)))),
        }
        // Structured output is a tool call, and no text follows it.
        match other.filter(|_| answer.is_empty() || stop_reason == "tool_use") {
            Some(other) => Ok(other),
            None if answer.is_empty() => Err(CallError::invalid("is a stream of a model's events, with no text in it")),
            None => Ok(answer.as_str().into()),
        }
    }
}

/// Strands wraps each in `{"event": …}`, and an agent that calls Bedrock itself may not.
fn model_event(value: &Json) -> Option<ModelEvent> {
    const KINDS: [&str; 6] =
        ["messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop", "redactContent"];
    let outer: Fields = value.decode().ok()?;
    let event = outer.get("event").unwrap_or(value);
    let fields: Fields = event.decode().ok()?;
    let read: ModelEvent = event.decode().ok()?;
    let has_usage = fields.len() == 1 && read.metadata.as_ref().is_some_and(|metadata| metadata.usage.is_some());
    (has_usage || KINDS.iter().any(|kind| fields.contains_key(*kind))).then_some(read)
}

impl ModelTurns {
    fn add(&mut self, event: ModelEvent, claim: &Claim) {
        self.is_answer_over |= event.message_start.is_some() || event.message_stop.is_some();
        self.is_open =
            event.message_start.is_some() || self.is_open && event.message_stop.is_none() && event.metadata.is_none();
        if let Some(ToolUse { name }) = event.content_block_start.and_then(|block| block.start.tool_use) {
            claim.log_line(log_kind::TOOL, &name);
        }
        let Delta { text, reasoning_content } = event.content_block_delta.map(|block| block.delta).unwrap_or_default();
        if let Some(thought) = reasoning_content.and_then(|reasoning| reasoning.text) {
            claim.log_text(log_kind::THOUGHT, &thought);
        }
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            if std::mem::take(&mut self.is_answer_over) {
                self.answer.clear();
                self.stop_reason.clear();
            }
            claim.log_text(log_kind::TEXT, &text);
            self.answer.push_str(&text);
        }
        if let Some(instead) = event.redact_content.and_then(|redaction| redaction.redact_assistant_content_message) {
            self.answer = instead;
        }
        if let Some(stop) = event.message_stop {
            self.stop_reason = stop.stop_reason;
        }
        if let Some(Tokens { input_tokens, output_tokens, total_tokens }) = event.metadata.and_then(|it| it.usage) {
            let add = |sum: &mut Option<u64>, more: u32| *sum.get_or_insert(0) += u64::from(more);
            add(&mut self.usage.input_tokens, input_tokens);
            add(&mut self.usage.output_tokens, output_tokens);
            add(&mut self.usage.total_tokens, total_tokens.unwrap_or(input_tokens.saturating_add(output_tokens)));
            claim.set_usage(self.usage);
        }
    }
}
