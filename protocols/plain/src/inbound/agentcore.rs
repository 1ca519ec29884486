//! An agent as an AgentCore runtime, with the success and error envelopes.

use std::collections::BTreeMap;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use errandry_api::{Agent, Json, NewTask, Problem, Task, TaskError};
use errandry_hub::{DecodeBounded, Hub, Session};
use errandry_outbound::SESSION_HEADER;
use serde::Serialize;
use serde_json::json;

use super::{read, refusal, reply, run, text, words};
use crate::HEALTH_CHECK;

type Fields = BTreeMap<String, Json>;

#[derive(Serialize)]
struct Envelope {
    success: bool,
    platform: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
    metadata: serde_json::Value,
    agent_info: serde_json::Value,
}

#[derive(Serialize)]
struct Error {
    code: String,
    message: String,
    details: Fields,
}

pub(super) async fn ping(State(hub): State<Hub>, Path(name): Path<String>) -> Response {
    let agent = match hub.public_agent(&name).await {
        Ok(agent) => agent,
        Err(problem) => return refused(&problem),
    };
    let (code, status) = match agent.load {
        _ if !agent.online => (StatusCode::SERVICE_UNAVAILABLE, "Unhealthy"),
        0 => (StatusCode::OK, "Healthy"),
        _ => (StatusCode::OK, "HealthyBusy"),
    };
    (code, reply(None, json!({"status": status, "time_of_last_update": since(&agent, status)}))).into_response()
}

/// When this hub first gave this answer. A time that moved with every ping would keep a runtime's session from idling.
fn since(agent: &Agent, status: &'static str) -> i64 {
    const MOST_KEPT: usize = 10_000;
    static ANSWERS: parking_lot::Mutex<BTreeMap<String, (&str, i64)>> = parking_lot::Mutex::new(BTreeMap::new());
    let (mut answers, now) = (ANSWERS.lock(), errandry_api::Timestamp::now().as_second());
    if answers.len() >= MOST_KEPT {
        answers.clear();
    }
    let last = answers.entry(agent.name.clone()).or_insert((status, now));
    if last.0 != status {
        *last = (status, now);
    }
    last.1
}

pub(super) async fn invoke(
    Extension(session): Extension<Session>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let invoking = async {
        let (request, agent): (Json, _) = (read(&session, body).await?, session.agent(&name).await?);
        let fields: Fields = request.decode().unwrap_or_default();
        let prompt = fields.get("prompt").filter(|prompt| prompt.text().starts_with('"'));
        if prompt.and_then(Json::as_string).is_some_and(|prompt| prompt == HEALTH_CHECK) {
            return Ok(health(agent));
        }
        let metadata: Fields = fields.get("metadata").and_then(|metadata| metadata.decode().ok()).unwrap_or_default();
        let session_id = text(&headers, SESSION_HEADER).map(str::to_owned);
        // A prompt with nothing to go with it is simply text, which any worker understands.
        let input =
            prompt.filter(|_| fields.keys().all(|key| key == "prompt" || key == "metadata")).unwrap_or(&request);
        let task = NewTask {
            thread: session_id.clone().or_else(|| metadata.get("orchestrator_session_id")?.as_string()).map(shortened),
            deadline_seconds: metadata.get("timeout_seconds").and_then(|seconds| seconds.decode().ok()),
            metadata: fields.get("metadata").cloned(),
            ..NewTask::from_input(&name, input.clone())
        };
        let task = run(&session, task, &headers).await?;
        let mut response =
            answer(&agent, &task, metadata.get("request_id").and_then(Json::as_string), session_id.as_deref());
        response.headers_mut().extend(
            headers.get(SESSION_HEADER).map(|id| (axum::http::HeaderName::from_static(SESSION_HEADER), id.clone())),
        );
        Ok(response)
    };
    invoking.await.unwrap_or_else(|problem: Problem| refused(&problem))
}

/// A session's id may be one byte longer than a thread.
fn shortened(mut id: String) -> String {
    if id.len() == errandry_api::limits::WORD_BYTES + 1 {
        id.pop();
    }
    id
}

fn refused(problem: &Problem) -> Response {
    refusal(problem, json!({"error": problem.code, "details": words(problem)}))
}

fn health(agent: Agent) -> Response {
    let envelope = Envelope::of(&agent, None);
    if agent.online {
        return reply(None, Envelope { data: Some(json!({"status": "healthy"}).into()), ..envelope });
    }
    let error = TaskError {
        code: "agent_unavailable".into(),
        message: format!("{} is offline", agent.name),
        retryable: true,
        ..TaskError::default()
    };
    (StatusCode::SERVICE_UNAVAILABLE, reply(None, envelope.failing(&error))).into_response()
}

fn answer(agent: &Agent, task: &Task, request_id: Option<String>, session_id: Option<&str>) -> Response {
    // An agent that writes the envelope itself knows more of its search than the hub does.
    if task.error.is_none() && is_envelope(&task.output) {
        return reply(Some(task), &task.output);
    }
    let mut envelope = Envelope::of(agent, session_id.or(task.thread.as_deref()).or(Some(&task.id)));
    envelope.metadata["task_id"] = json!(task.id);
    envelope.metadata["search_duration_ms"] = json!(task.updated_at.duration_since(task.created_at).as_millis() as i64);
    if let Some(model) = task.usage.as_ref().and_then(|usage| usage.decode::<Fields>().ok()?.get("model")?.as_string())
    {
        envelope.agent_info["model_used"] = json!(model);
    }
    if let Some(id) = request_id {
        envelope.metadata["request_id"] = json!(id);
    }
    match &task.error {
        None => reply(Some(task), Envelope { data: Some(task.output.clone()), ..envelope }),
        Some(error) => match error.details.as_ref().filter(|details| is_envelope(details)) {
            Some(own) => reply(Some(task), own),
            None => reply(Some(task), envelope.failing(error)),
        },
    }
}

fn is_envelope(value: &Json) -> bool {
    let fields: Fields = value.decode_bounded().unwrap_or_default();
    match fields.get("success").map(Json::text) {
        Some("true") => fields.contains_key("data"),
        Some("false") => fields.contains_key("error"),
        _ => false,
    }
}

impl Envelope {
    fn of(agent: &Agent, session_id: Option<&str>) -> Self {
        Self {
            success: true,
            platform: agent.name.clone(),
            data: None,
            error: None,
            metadata: json!({"agent_version": agent.version.as_deref().unwrap_or("1.0.0")}),
            agent_info: json!({"agent_type": agent.kind.as_ref().unwrap_or(&agent.name), "session_id": session_id}),
        }
    }

    fn failing(self, error: &TaskError) -> Self {
        let given = error.details.as_ref();
        let mut details = given
            .map(|given| given.decode().unwrap_or_else(|_| Fields::from([("details".into(), given.clone())])))
            .unwrap_or_default();
        details.entry("recoverable".into()).or_insert_with(|| json!(error.retryable).into());
        details.extend(error.suggestion.as_deref().map(|suggestion| ("suggestion".into(), suggestion.into())));
        Self {
            success: false,
            error: Some(Error { code: error.code.clone(), message: error.message.clone(), details }),
            ..self
        }
    }
}
