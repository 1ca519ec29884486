//! What a remote agent sends beside its answer, as each framework marks it.

use errandry_api::{Json, log_kind};
use errandry_worker::Claim;
use serde::Deserialize;

use crate::wire::{Artifact, Notes, Part, encode};

const LOGGED_BYTES: usize = 2000;

/// What Google's ADK writes into a part's metadata.
#[derive(Default, Deserialize)]
#[serde(default)]
struct AdkMarks {
    adk_thought: bool,
    adk_type: Option<String>,
}

/// A part of the artifact in which LangGraph gives the question that has stopped a graph.
#[derive(Deserialize)]
struct Interrupt {
    #[serde(rename = "id")]
    _id: Json,
    value: Json,
}

fn marks(part: &Part) -> AdkMarks {
    part.metadata.as_ref().and_then(|metadata| metadata.decode().ok()).unwrap_or_default()
}

pub(super) fn is_thought(part: &Part) -> bool {
    marks(part).adk_thought
}

fn is_tool_use(part: &Part) -> bool {
    marks(part).adk_type.is_some_and(|kind| kind == "function_call" || kind == "function_response")
}

pub(super) fn is_repeat(part: &Part) -> bool {
    Notes::read(part.metadata.as_ref()).is_repeat
}

/// The parts that belong to the answer. Words that come with a tool call only lead up to it. The others go to `claim`'s log.
pub(super) fn answering(parts: Vec<Part>, claim: &Claim) -> Vec<Part> {
    let uses_tool = parts.iter().any(is_tool_use);
    let is_aside = |part: &Part| is_thought(part) || is_tool_use(part) || uses_tool && part.text.is_some();
    let (asides, answer): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_aside);
    for part in asides {
        match (&part.text, &part.data) {
            (Some(text), _) => claim.log_text(if is_thought(&part) { log_kind::THOUGHT } else { log_kind::TEXT }, text),
            (_, Some(data)) => {
                claim.log_line(log_kind::TOOL, &errandry_text::clip(&claim.blank(data.text()), LOGGED_BYTES))
            }
            _ => {}
        }
    }
    answer
}

/// The question, if that is what this artifact is.
pub(super) fn interruption(artifact: &Artifact) -> Option<Json> {
    artifact.name.as_ref().filter(|name| *name == "Interrupt")?;
    let value = |part: &Part| Some(part.data.as_ref()?.decode::<Interrupt>().ok()?.value);
    match &artifact.parts.iter().map(value).collect::<Option<Vec<_>>>()?[..] {
        [] => None,
        [only] => Some(only.clone()),
        several => Some(encode(several)),
    }
}
