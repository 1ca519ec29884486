//! The calls to a remote agent, in the version and the binding that it speaks.

use std::time::Duration;

use a2a::methods::*;
use a2a::{TaskState, error_code};
use errandry_api::Json;
use errandry_outbound::{CallError, Events, Peer, Reach, Reply, SESSION_HEADER};
use reqwest::Method;
use reqwest::header::ACCEPT;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use url::Url;

use super::ContextIds;
use super::error::A2aError;
use crate::wire::{Event, Message, Part, Task, Version, encode};

/// The longest that a call which does no work may take.
const CALL_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct A2aClient {
    pub peer: Peer,
    pub card: Url,
    pub url: Url,
    pub version: Version,
    pub is_rest: bool,
    pub tenant: Option<String>,
    pub streams: bool,
    pub is_hub: bool,
    pub context_ids: ContextIds,
    /// Set if the agent is on AgentCore.
    pub session: Option<String>,
    /// Those that the task's caller has asked for, as a header lists them.
    pub extensions: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Params {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configuration: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

#[derive(Serialize)]
struct RpcRequest<'a> {
    jsonrpc: &'static str,
    id: u8,
    method: &'static str,
    params: &'a Params,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Answer {
    result: Option<Json>,
    error: Option<Json>,
}

/// What answers a message or a subscription. An agent may give one event where a stream was asked for.
pub(super) enum Feed {
    One(Option<Json>),
    Many(Box<Events>),
}

impl Feed {
    /// How long the agent wants no new stream after this one.
    pub fn retry(&self) -> Duration {
        match self {
            Self::Many(events) => events.retry.unwrap_or_default(),
            Self::One(_) => Duration::ZERO,
        }
    }
}

impl A2aClient {
    /// The same client for the calls of one session.
    pub fn in_session(&self, session: Option<String>) -> Self {
        Self { session: self.session.clone().map(|own| session.unwrap_or(own)), ..self.clone() }
    }

    pub fn params(&self, task: Option<&str>) -> Params {
        Params { id: task.map(Into::into), tenant: self.tenant.clone(), ..Params::default() }
    }

    pub async fn open(&self, method: &'static str, params: &Params) -> Result<Feed, A2aError> {
        let reply = self.exchange(method, params).await?;
        if reply.is_event_stream() {
            return Ok(Feed::Many(reply.events().into()));
        }
        Ok(Feed::One(Some(self.result(&reply.bytes().await?)?)))
    }

    /// It may be dropped while it waits.
    pub async fn next(&self, feed: &mut Feed) -> Result<Option<Event>, A2aError> {
        let result = match feed {
            Feed::One(result) => result.take(),
            Feed::Many(events) => match events.next().await?.and_then(|event| event.data) {
                Some(data) => Some(self.result(data.as_bytes())?),
                None => None,
            },
        };
        Ok(result.map(|result| self.event(&result)).transpose()?)
    }

    pub async fn get(&self, task: &str) -> Result<Task, A2aError> {
        match self.call(GET_TASK, Some(task)).await.and_then(|result| Ok(self.event(&result)?)) {
            Ok(Event::Task(task)) => Ok(task),
            Ok(_) => Err(CallError::invalid("is not a task").into()),
            // The HTTP+JSON binding of 0.3 gives its errors no reasons.
            Err(a2a_error) if self.is_protobuf() && a2a_error.call.status.is_some_and(|status| status == 404) => {
                Err(A2aError { code: Some(error_code::TASK_NOT_FOUND), ..a2a_error })
            }
            Err(a2a_error) => Err(a2a_error),
        }
    }

    /// Succeeds once the task has taken the cancellation, has ended or is unknown. Returns its state, if that was shown.
    pub async fn stop(&self, task: &str) -> Result<Option<TaskState>, CallError> {
        let refusal = match self.call(CANCEL_TASK, Some(task)).await.map(|result| self.event(&result)) {
            Ok(Ok(Event::Task(task))) => return Ok(Some(task.status.state())),
            Ok(_) => return Ok(None),
            Err(refusal) => refusal,
        };
        match self.get(task).await {
            Ok(task) if task.status.state().is_terminal() => Ok(Some(task.status.state())),
            Err(a2a_error) if a2a_error.is_unknown_task() => Ok(None),
            _ => Err(refusal.call),
        }
    }

    pub async fn call(&self, method: &'static str, task: Option<&str>) -> Result<Json, A2aError> {
        let calling = async { self.result(&self.exchange(method, &self.params(task)).await?.bytes().await?) };
        let silence = format!("the remote agent did not answer in {} s", CALL_TIME.as_secs());
        timeout(CALL_TIME, calling).await.map_err(|_| CallError::unanswered(silence))?
    }

    /// Whether it speaks the HTTP+JSON of 0.3, whose objects are unlike that version's others.
    pub fn is_protobuf(&self) -> bool {
        self.is_rest && self.version == Version::Legacy
    }

    async fn exchange(&self, method: &'static str, params: &Params) -> Result<Reply, A2aError> {
        let request = if self.is_rest {
            let (verb, url) = self.route(method, params.id.as_deref().unwrap_or_default())?;
            let request = self.peer.request(verb.clone(), url);
            match params.message {
                Some(_) => request.json(params),
                None if verb == Method::POST => request.json(&encode(&Params::default())),
                None => request,
            }
        } else {
            let body = RpcRequest { jsonrpc: "2.0", id: 1, method: self.version.method(method), params };
            self.peer.request(Method::POST, self.url.clone()).json(&body)
        };
        let accepted = if is_streaming(method) { "text/event-stream" } else { "application/json" };
        let request = request.header(ACCEPT, accepted).header("a2a-version", self.version.number());
        let others = [(SESSION_HEADER, &self.session), (self.version.extensions_header(), &self.extensions)];
        let others = others.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let reply =
            self.peer.exchange(others.fold(request, |request, (name, value)| request.header(name, value))).await?;
        if reply.status().is_success() {
            return Ok(reply);
        }
        let (call_error, body) = reply.into_error().await;
        Err(A2aError::of_status(&self.peer, call_error, &body))
    }

    fn route(&self, method: &str, task: &str) -> Result<(Method, Url), CallError> {
        let is_legacy = self.version == Version::Legacy;
        let of_task = |action: &str| vec!["tasks".to_owned(), format!("{task}{action}")];
        let (verb, path) = match method {
            SEND_MESSAGE => (Method::POST, vec!["message:send".into()]),
            SEND_STREAMING_MESSAGE => (Method::POST, vec!["message:stream".into()]),
            GET_TASK => (Method::GET, of_task("")),
            CANCEL_TASK => (Method::POST, of_task(":cancel")),
            SUBSCRIBE_TO_TASK => (if is_legacy { Method::GET } else { Method::POST }, of_task(":subscribe")),
            _ => (Method::GET, vec![if is_legacy { "card" } else { "extendedAgentCard" }.into()]),
        };
        let mut url = self.url.clone();
        let unusable = |()| CallError::new(Reach::Refused, errandry_api::code::REMOTE_REFUSED, "its URL has no path");
        let prefix = if is_legacy { Some("v1") } else { self.tenant.as_deref() };
        url.path_segments_mut().map_err(unusable)?.pop_if_empty().extend(prefix).extend(path);
        Ok((verb, url))
    }

    fn result(&self, body: &[u8]) -> Result<Json, A2aError> {
        match self.peer.decode(body)? {
            Answer { error: Some(error), .. } => Err(A2aError::of_error(&self.peer, &error)),
            _ if self.is_rest => Ok(self.peer.decode(body)?),
            Answer { result, .. } => {
                Ok(result.ok_or_else(|| CallError::invalid("has neither a `result` nor an `error`"))?)
            }
        }
    }

    fn event(&self, result: &Json) -> Result<Event, CallError> {
        let wrong = |fault: &str| CallError::invalid(format!("is not A2A: {:.300}", self.peer.secrets().blank(fault)));
        let mut event = Event::read(result).map_err(|error| wrong(&error.to_string()))?;
        for part in event.parts() {
            if self.is_protobuf() {
                part.leave_protobuf();
            }
            // Protobuf's JSON can leave an empty text out. A part of a kind that A2A does not have leaves a mark.
            if *part == (Part { kind: part.kind.clone(), ..Part::default() }) {
                match part.kind.take().filter(|kind| kind != "text") {
                    Some(kind) => part.data = Some(serde_json::json!({ "unreadable_part": kind }).into()),
                    None => part.text = Some(String::new()),
                }
            }
            part.normalize().map_err(|fault| wrong(&format!("a part is wrong, since {fault}")))?;
        }
        match event.subject() {
            Some((task, context)) if task.is_empty() || task.len() + context.map_or(0, str::len) > 1024 => {
                Err(wrong("its task has no id, or ids of over 1 KiB"))
            }
            _ => Ok(event),
        }
    }
}
