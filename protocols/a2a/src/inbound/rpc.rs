//! The JSON-RPC binding of both versions, whose methods have different names.

use a2a::{error_code, methods};
use axum::extract::{Path, Request, State};
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use axum::response::Response;
use errandry_api::Json;
use errandry_hub::Hub;
use serde::{Deserialize, Serialize};

use super::call::{check_content_type, named_version, read_body};
use super::{Answer, Call, ErrorReply, Result, json, stream};
use crate::wire::{LEGACY_METHODS, Version, encode};

/// Each field is any JSON, so that a request that is wrong still gets its id back.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    jsonrpc: Json,
    id: Json,
    method: Json,
    params: Json,
}

#[derive(Serialize)]
struct Reply<'a> {
    jsonrpc: &'static str,
    id: &'a Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Json>,
}

pub(super) async fn serve(State(hub): State<Hub>, Path(agent): Path<String>, request: Request) -> Response {
    let (mut request, body) = request.into_parts();
    let envelope = match (read_body(&request, body).await.and_then(|bytes| parse(&bytes)), check_content_type(&request))
    {
        (Ok(envelope), Ok(())) => envelope,
        (Ok(envelope), Err(refusal)) => return refuse(&envelope.id, Version::Current, refusal),
        (_, Err(refusal)) | (Err(refusal), _) => return refuse(&Json::default(), Version::Current, refusal),
    };
    let (method, version) = match choose(&envelope, &request) {
        Ok(chosen) => chosen,
        Err(refusal) => return refuse(&envelope.id, Version::Current, refusal),
    };
    let Envelope { id, params, .. } = envelope;
    let answering = async { Call::new(hub, agent, &mut request, version)?.answer(&method, &params).await };
    match answering.await {
        Ok(Answer::One(result)) => json(reply(&id, version, Ok(result))),
        Ok(Answer::Stream(events)) => events.respond(move |event| (None, reply(&id, version, event))),
        // The Python client of 0.3 reads nothing but events in answer to these.
        Err(refusal) if version == Version::Legacy && refusal.is_in_band() && wants_events(&method, &request) => {
            stream::single(&reply(&id, version, Err(refusal)))
        }
        Err(refusal) => refuse(&id, version, refusal),
    }
}

fn parse(body: &[u8]) -> Result<Envelope> {
    let unreadable = |error| ErrorReply::new(error_code::PARSE_ERROR, format!("the body is not valid JSON: {error}"));
    let wrong = |message: &str| ErrorReply::new(error_code::INVALID_REQUEST, message);
    if !body.trim_ascii_start().starts_with(b"{") {
        serde_json::from_slice::<serde::de::IgnoredAny>(body).map_err(unreadable)?;
        return Err(wrong("a request is one object; A2A has no batches"));
    }
    match serde_json::from_slice::<Envelope>(body) {
        Ok(envelope) if envelope.id.text().starts_with(['{', '[', 't', 'f']) => {
            Err(wrong("an id is a string or a number"))
        }
        Ok(envelope) if envelope.id.text().len() > errandry_api::limits::MESSAGE_BYTES => {
            Err(wrong("the id is over 8 KiB"))
        }
        Ok(envelope) => Ok(envelope),
        Err(error) if error.is_data() => Err(wrong(&error.to_string())),
        Err(error) => Err(unreadable(error)),
    }
}

/// The method's name in 1.0, and the version to answer in. No version means 0.3, but a name that only 1.0 has leaves no doubt.
fn choose(envelope: &Envelope, request: &Parts) -> Result<(String, Version)> {
    let (Some(name), r#""2.0""#) = (envelope.method.as_string(), envelope.jsonrpc.text()) else {
        return Err(ErrorReply::new(error_code::INVALID_REQUEST, r#"a request needs "jsonrpc": "2.0" and a method"#));
    };
    let named = named_version(request)?;
    let unknown = |message: String| Err(ErrorReply::new(error_code::METHOD_NOT_FOUND, message));
    let (method, version) = match LEGACY_METHODS.iter().find(|(legacy, _)| *legacy == name) {
        Some((_, current)) => (*current, Version::Legacy),
        None if methods::is_valid(&name) => (name.as_str(), Version::Current),
        None => return unknown(format!("A2A has no method {name:.100}")),
    };
    match named.filter(|named| *named != version) {
        Some(named) => {
            unknown(format!("{name} is of A2A {}, and the request names {}", version.number(), named.number()))
        }
        None => Ok((method.into(), version)),
    }
}

fn wants_events(method: &str, request: &Parts) -> bool {
    let mut accepted = request.headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    methods::is_streaming(method) && accepted.any(|accepted| accepted.contains("text/event-stream"))
}

fn reply(id: &Json, version: Version, outcome: Result<Json>) -> Json {
    let error = outcome.as_ref().err().map(|refusal| refusal.rpc_error(version));
    encode(&Reply { jsonrpc: "2.0", id, result: outcome.ok(), error })
}

fn refuse(id: &Json, version: Version, refusal: ErrorReply) -> Response {
    refusal.respond(200, encode(&Reply { jsonrpc: "2.0", id, result: None, error: Some(refusal.rpc_error(version)) }))
}
