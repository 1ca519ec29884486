//! The HTTP+JSON binding of 1.0. A route, its query and its body make the parameters of the same methods.

use std::collections::BTreeMap;

use a2a::error_code;
use a2a::methods::*;
use axum::extract::{Path, Request, State};
use axum::response::Response;
use errandry_api::Json;
use errandry_hub::Hub;

use super::call::{check_content_type, named_version, read};
use super::{Answer, Call, ErrorReply, Result, json};
use crate::wire::{Version, encode};

type Ids<'a> = Vec<(&'static str, &'a str)>;

pub(super) async fn serve(hub: State<Hub>, Path((agent, route)): Path<(String, String)>, request: Request) -> Response {
    match answer(hub.0, agent, &route, request).await {
        Ok(Answer::One(body)) => json(body),
        Ok(Answer::Stream(events)) => events.respond(|event| match event {
            Ok(event) => (None, event),
            Err(refusal) => (Some("error"), refusal.rest_error()),
        }),
        Err(refusal) => refusal.into_rest(),
    }
}

async fn answer(hub: Hub, agent: String, route: &str, request: Request) -> Result<Answer> {
    let (mut request, body) = request.into_parts();
    let body = super::call::read_body(&request, body).await?;
    let (method, ids) = choose(request.method.as_str(), route).ok_or_else(|| {
        let is_route = ["GET", "POST"].iter().any(|verb| choose(verb, route).is_some());
        let message = format!("A2A has no route {} {route:.100}", request.method);
        ErrorReply::new(error_code::METHOD_NOT_FOUND, message).with_status(if is_route { 405 } else { 404 })
    })?;
    if named_version(&request)? == Some(Version::Legacy) {
        return Err(ErrorReply::new(error_code::VERSION_NOT_SUPPORTED, "this agent speaks A2A 0.3 over JSON-RPC only"));
    }
    let mut params = match body.trim_ascii() {
        b"" => Json::default(),
        text => {
            check_content_type(&request)?;
            serde_json::from_slice(text).map_err(|error| {
                ErrorReply::new(error_code::PARSE_ERROR, format!("the body is not valid JSON: {error}"))
            })?
        }
    };
    if !matches!(method, SEND_MESSAGE | SEND_STREAMING_MESSAGE) {
        let mut fields: BTreeMap<String, Json> = read(&params)?;
        fields.remove("task_id");
        let query = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        fields.extend(query.map(|(key, value)| (key.into(), Json::from(&*value))));
        fields.extend(ids.into_iter().map(|(key, value)| (key.into(), value.into())));
        params = encode(&fields);
    }
    Call::new(hub, agent, &mut request, Version::Current)?.answer(method, &params).await
}

fn choose<'a>(verb: &str, route: &'a str) -> Option<(&'static str, Ids<'a>)> {
    Some(match (verb, &route.trim_matches('/').split('/').collect::<Vec<_>>()[..]) {
        ("POST", ["message:send"]) => (SEND_MESSAGE, vec![]),
        ("POST", ["message:stream"]) => (SEND_STREAMING_MESSAGE, vec![]),
        ("GET", ["extendedAgentCard"]) => (GET_EXTENDED_AGENT_CARD, vec![]),
        ("GET", ["tasks"]) => (LIST_TASKS, vec![]),
        (_, ["tasks", task]) => match (verb, task.split_once(':').unwrap_or((task, ""))) {
            ("GET", (id, "")) => (GET_TASK, vec![("id", id)]),
            ("POST", (id, "cancel")) => (CANCEL_TASK, vec![("id", id)]),
            // The specification's text says POST, and its protobuf GET.
            ("GET" | "POST", (id, "subscribe")) => (SUBSCRIBE_TO_TASK, vec![("id", id)]),
            _ => return None,
        },
        (_, ["tasks", task, "pushNotificationConfigs", rest @ ..]) => match (verb, rest) {
            ("POST", []) => (CREATE_PUSH_CONFIG, vec![("taskId", *task)]),
            ("GET", []) => (LIST_PUSH_CONFIGS, vec![("taskId", *task)]),
            ("GET", [id]) => (GET_PUSH_CONFIG, vec![("taskId", *task), ("id", *id)]),
            ("DELETE", [id]) => (DELETE_PUSH_CONFIG, vec![("taskId", *task), ("id", *id)]),
            _ => return None,
        },
        _ => return None,
    })
}
