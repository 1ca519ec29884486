//! The messages that the hub sends: a task's input with its files, and the reply to a question.

use a2a::Role;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use errandry_api::{Exchange, Json, Task, code, limits};
use errandry_outbound::{call_id, conversation_id, input_without_tools};
use errandry_worker::{Claim, Fault};
use futures_util::TryStreamExt;
use serde_json::json;

use super::ContextIds;
use super::checkpoint::Checkpoint;
use super::client::{A2aClient, Params};
use crate::value::Envelope;
use crate::wire::{Message, Part, Version};

const EXTENSIONS: usize = 32;

pub(super) async fn first(client: &A2aClient, claim: &Claim) -> Result<Params, Fault> {
    let task = claim.task();
    let (envelope, input) = (Envelope::read(task.metadata.as_ref()), input_without_tools(task));
    let is_only_files = !task.attachments.is_empty() && matches!(input.text(), "null" | r#""""#);
    let mut parts = if is_only_files { Vec::new() } else { envelope.parts(&input, None) };
    parts.extend(files(claim).await?);
    let context = task.thread.is_some().then(|| context_id(task, client.context_ids));
    Ok(params(client, envelope, call_id(task), parts, (None, context)))
}

pub(super) fn context_id(task: &Task, form: ContextIds) -> String {
    let conversation = conversation_id(task);
    match hex::decode(&conversation).ok().and_then(|bytes| bytes.first_chunk().copied()) {
        Some(bytes) if form == ContextIds::Uuid => uuid::Builder::from_random_bytes(bytes).into_uuid().to_string(),
        _ => conversation,
    }
}

/// The extensions that the task's caller has asked for or used, as far as a header can list them.
pub(super) fn extensions(task: &Task) -> Option<String> {
    let envelopes = [&task.metadata].into_iter().chain(task.history.iter().map(|exchange| &exchange.metadata));
    let mut uris = Vec::new();
    for Envelope { requested_extensions, extensions, .. } in envelopes.map(|it| Envelope::read(it.as_ref())) {
        for uri in requested_extensions.into_iter().chain(extensions) {
            let is_plain = !uri.is_empty() && uri.bytes().all(|byte| byte.is_ascii_graphic() && byte != b',');
            if is_plain && uris.len() < EXTENSIONS && !uris.contains(&uri) {
                uris.push(uri);
            }
        }
    }
    (!uris.is_empty()).then(|| uris.join(","))
}

pub(super) fn reply(client: &A2aClient, task: &Task, exchange: &Exchange, remote: &Checkpoint) -> Params {
    let envelope = Envelope::read(exchange.metadata.as_ref());
    let parts = envelope.parts(&exchange.reply, None);
    params(client, envelope, reply_id(task, exchange), parts, (Some(remote.task.clone()), remote.context.clone()))
}

pub(super) fn reply_id(task: &Task, exchange: &Exchange) -> String {
    format!("{}-reply-{}", task.id, exchange.attempt)
}

/// The caller's `referenceTaskIds` stay behind, since they name the hub's tasks and not the agent's.
fn params(
    client: &A2aClient,
    envelope: Envelope,
    id: String,
    parts: Vec<Part>,
    (task_id, context_id): (Option<String>, Option<String>),
) -> Params {
    let Envelope { metadata, request_metadata, extensions, accepted_output_modes, .. } = envelope;
    let mut message =
        Message { task_id, context_id, metadata, extensions, ..Message::new(client.version, Role::User, id, parts) };
    if client.is_protobuf() {
        message.content = message.parts.drain(..).map(Part::into_protobuf).collect();
        (message.kind, message.role) = (None, "ROLE_USER".into());
    }
    // The task's id must come at once, or a hub that is killed could not rejoin it.
    let mut configuration = match client.version {
        Version::Current => json!({"returnImmediately": true}),
        Version::Legacy => json!({"blocking": false}),
    };
    if !accepted_output_modes.is_empty() {
        configuration["acceptedOutputModes"] = json!(accepted_output_modes);
    }
    let configuration = Some(Json::from(configuration));
    Params { message: Some(message), configuration, metadata: request_metadata, ..client.params(None) }
}

/// They go as bytes, since the agent has no token with which to follow a link.
async fn files(claim: &Claim) -> Result<Vec<Part>, Fault> {
    let files = &claim.task().attachments;
    if files.iter().map(|file| file.size).sum::<u64>() > limits::PAYLOAD_BYTES as u64 {
        let message = format!("an A2A agent takes {} MiB of files with a task", limits::PAYLOAD_BYTES >> 20);
        return Err(Fault::new(code::TOO_LARGE, message).with_suggestion("send a URL that it can read").permanent());
    }
    let mut parts = Vec::new();
    for file in files {
        let pieces: Vec<_> = claim.download(&file.id).await?.try_collect().await?;
        let (filename, media_type) = (Some(file.name.clone()), Some(file.media_type.clone()));
        parts.push(Part {
            raw: Some(BASE64_STANDARD.encode(pieces.concat())),
            filename,
            media_type,
            ..Part::default()
        });
    }
    Ok(parts)
}
