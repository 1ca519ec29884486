//! A tool's result as a task's output or error, and its artifacts.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use errandry_api::{ArtifactChunk, Json, TaskError, code, limits};
use errandry_hub::count_values;
use errandry_outbound::{CallError, Reach};
use errandry_worker::{Claim, ClaimError, Fault, Outcome};
use serde_json::Value;

use crate::wire::{self, Object, object};

/// A tool that says it has failed is not tried again, and nor is one whose content cannot be stored. `wraps` is whether the
/// tool's schema says that its value comes as `{"result": …}`.
pub async fn outcome(
    claim: &Claim,
    mut result: Object,
    wraps: bool,
    is_safe_to_repeat: bool,
) -> Result<Outcome, Fault> {
    if let Some(call_error) = refusal(&result) {
        return Err(call_error.into_fault(is_safe_to_repeat));
    }
    let (content, structured) = (result.take("content"), result.take("structuredContent"));
    let is_error = result.get("isError") == Some(true);
    if content.is_none() && structured.is_none() && !is_error {
        return Err(CallError::invalid("to `tools/call` has no content").into_fault(is_safe_to_repeat));
    }
    let (mut texts, mut kept) = (Vec::new(), 0);
    for block in content.map(blocks).unwrap_or_default() {
        match block.text("text").filter(|_| block.text("type").is_none_or(|kind| kind == "text")) {
            Some(text) => texts.push(text),
            None => {
                kept += 1;
                keep(claim, kept, block).await.map_err(Fault::permanent)?;
            }
        }
    }
    let text = (!texts.is_empty()).then(|| texts.join("\n"));
    if is_error {
        return Err(failure(text, structured));
    }
    let Some(structured) = structured else {
        return Ok(Outcome::output(text.as_deref().map(Json::from).unwrap_or_default()));
    };
    let wraps = wraps || result.object("_meta").object("fastmcp").get("wrap_result") == Some(true);
    let says_other = text.as_ref().is_some_and(|text| !is_same(&structured, text));
    // Python's servers wrap a value that is no object. They give the bare value as the text, or no text if it is empty.
    let is_wrapped = |bare: &Json| wraps || says_other || text.is_none() && matches!(bare.text(), "null" | "[]");
    if let Some(bare) = sole_result(&structured).filter(is_wrapped) {
        return Ok(Outcome::output(bare));
    }
    if let Some(text) = text.filter(|_| says_other) {
        keep_text(claim, "text".into(), "text".into(), text, false).await.map_err(Fault::permanent)?;
    }
    Ok(Outcome::output(structured))
}

/// What is not a list of objects is made one, so that none of it is lost.
fn blocks(content: Json) -> Vec<Object> {
    let block = |value: Json| match value.as_string() {
        Some(text) => object("text", text),
        None => value.decode().unwrap_or_else(|_| object("value", value)),
    };
    content.decode().unwrap_or_else(|_| vec![content]).into_iter().map(block).collect()
}

fn sole_result(structured: &Json) -> Option<Json> {
    let mut wrapper: Object = structured.decode().ok()?;
    wrapper.remove("result").filter(|_| wrapper.is_empty())
}

/// Another hub that is busy, or that stops during a call, says so in a tool error that names no task.
fn refusal(result: &Object) -> Option<CallError> {
    if result.get("isError") != Some(true) || result.object("_meta").0.contains_key(wire::TASK) {
        return None;
    }
    let error: TaskError = result.object("structuredContent").get("error")?;
    let call_error = match error.code.as_str() {
        code::RATE_LIMITED | code::QUEUE_FULL | code::OVERLOADED if error.retryable => {
            CallError::new(Reach::NotYet, code::REMOTE_BUSY, error.message)
        }
        code::UNAVAILABLE => CallError::unanswered(error.message),
        _ => return None,
    };
    let pause = error.retry_after_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(3600.0)).ok());
    Some(CallError { retry_after: pause, ..call_error })
}

fn is_same(structured: &Json, text: &str) -> bool {
    structured.text() == text
        || structured.as_string().as_deref() == Some(text)
        || count_values(text.as_bytes()).max(count_values(structured.text().as_bytes())) <= limits::VALUES
            && serde_json::from_str::<Value>(text)
                .is_ok_and(|said| structured.decode::<Value>().is_ok_and(|value| value == said))
}

/// It keeps the code and the words of an error that is structured as the hub's own are.
fn failure(text: Option<String>, structured: Option<Json>) -> Fault {
    let mut error = structured.as_ref().and_then(|all| all.decode::<Object>().ok()).unwrap_or_default().object("error");
    let is_word = |code: &String| (1..=limits::WORD_BYTES).contains(&code.len()) && !code.contains(char::is_control);
    let (mut fault, details) = match error.text("code").filter(is_word).zip(error.text("message")) {
        Some((code, message)) => (Fault::new(code, message), error.take("details")),
        None => {
            let message = text.unwrap_or_else(|| "the tool says that it failed, and not why".into());
            (Fault::new(code::REMOTE_FAILED, message), structured)
        }
    };
    if let Some(details) = details.filter(|details| details.text().len() <= limits::NOTE_BYTES) {
        fault = fault.with_details(details);
    }
    error.text("suggestion").into_iter().fold(fault, Fault::with_suggestion).permanent()
}

/// Stores a block that is not text as an artifact. A link is passed on, and never fetched.
async fn keep(claim: &Claim, number: usize, block: Object) -> Result<(), Fault> {
    let (kind, id) = (block.text("type").unwrap_or_default(), format!("content-{number}"));
    let contents = if kind == "resource" { block.object("resource") } else { block.clone() };
    let (uri, media_type) = (contents.text("uri"), contents.text("mimeType"));
    let last_segment = || Some(uri.as_ref()?.split(['?', '#']).next()?.rsplit('/').next()?.to_owned());
    let named = block.object("_meta").text(wire::NAME).or_else(|| block.text("name")).or_else(last_segment);
    let name = named.and_then(|name| plain_name(&name)).unwrap_or_else(|| id.clone());
    let is_artifact = uri.as_ref().is_some_and(|uri| uri.starts_with(wire::ARTIFACTS));
    let bytes = match (contents.text("text"), contents.text("blob").or_else(|| contents.text("data"))) {
        (Some(text), _) if is_artifact => {
            return keep_text(claim, id, name, text, media_type.as_deref() == Some("application/json")).await;
        }
        (Some(text), _) => text.into_bytes(),
        (None, Some(base64)) => BASE64_STANDARD
            .decode(base64.replace(['\r', '\n'], ""))
            .map_err(|_| CallError::invalid(format!("has content that is not base64: {name}")))?,
        (None, None) if kind == "resource_link" => {
            let part = object("url", &uri).with("filename", &name).with("mediaType", media_type);
            return Ok(artifact(claim, id, name, part).await?);
        }
        (None, None) => return Ok(artifact(claim, id, name, object("data", block)).await?),
    };
    let name = with_extension(name, media_type.as_deref());
    let file = claim.upload(&name, bytes).await?;
    Ok(artifact(claim, id, name, object("file", file.id)).await?)
}

async fn keep_text(claim: &Claim, id: String, name: String, text: String, is_json: bool) -> Result<(), Fault> {
    // It is no file of the agent's, though it may be stored as one.
    let text = match Json::parse(text.as_str()).ok().filter(|_| is_json) {
        Some(mut data) => {
            claim.blank_json(&mut data);
            data.into_text().into()
        }
        None => claim.blank(&text).into_owned(),
    };
    // Escaping can make text six times as long.
    let part = match is_json.then(|| Json::parse(text.as_str()).ok()).flatten() {
        _ if text.len() > limits::DOCUMENT_BYTES / 8 => object("file", claim.upload(&name, text).await?.id),
        Some(data) => object("data", data),
        None => object("text", text),
    };
    Ok(artifact(claim, id, name, part).await?)
}

async fn artifact(claim: &Claim, id: String, name: String, part: Object) -> Result<(), ClaimError> {
    let parts = vec![wire::encode(&part)];
    claim.artifact(ArtifactChunk { id: Some(id), name: Some(name), parts, append: false, last_chunk: true }).await
}

fn plain_name(name: &str) -> Option<String> {
    let name = name.replace(|character: char| character.is_control() || "/\\".contains(character), "_");
    let name = name[name.ceil_char_boundary(name.len().saturating_sub(200))..].trim();
    (!name.trim_matches('.').is_empty()).then(|| name.into())
}

/// The hub takes a file's media type from its name.
fn with_extension(name: String, media_type: Option<&str>) -> String {
    let media_type =
        media_type.filter(|kind| !name.contains('.') && !matches!(*kind, "application/octet-stream" | "text/plain"));
    let known = media_type.and_then(mime_guess::get_mime_extensions_str).unwrap_or_default();
    let usual = known.iter().find(|extension| media_type.is_some_and(|kind| kind.ends_with(&format!("/{extension}"))));
    usual.or(known.first()).map_or_else(|| name.clone(), |extension| format!("{name}.{extension}"))
}
