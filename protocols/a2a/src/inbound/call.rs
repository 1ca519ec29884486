//! One caller's request to one agent, and the methods that only look at a task or stop it.

use std::str::FromStr;
use std::time::Duration;

use a2a::{error_code, methods};
use axum::body::{Body, Bytes, HttpBody};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use errandry_api::{Cancel, Json, Problem, Task, code};
use errandry_hub::{BaseUrl, Hub, Session};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use super::stream::Stream;
use super::view::View;
use super::{ErrorReply, Result};
use crate::wire::{Version, encode, is_object};

pub(super) struct Call {
    pub hub: Hub,
    pub session: Session,
    pub agent: String,
    pub base: String,
    pub version: Version,
    /// Those that the request asks for in its headers.
    pub extensions: Vec<String>,
}

pub(super) enum Answer {
    One(Json),
    Stream(Box<Stream>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named {
    id: String,
    #[serde(default, alias = "history_length", deserialize_with = "scalar")]
    history_length: Option<usize>,
}

impl Call {
    pub fn new(hub: Hub, agent: String, request: &mut Parts, version: Version) -> Result<Self> {
        let lists = [Version::Current, Version::Legacy].map(|it| request.headers.get_all(it.extensions_header()));
        let named = lists.iter().flatten().filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
        let extensions = named.map(str::trim).filter(|uri| !uri.is_empty()).map(Into::into).collect();
        match (request.extensions.remove(), request.extensions.remove()) {
            (Some(session), Some(BaseUrl(base))) => Ok(Self { hub, session, agent, base, version, extensions }),
            _ => Err(Problem::new(code::UNAUTHORIZED, "the request has no token").into()),
        }
    }

    /// `method` has its name in 1.0.
    pub async fn answer(&self, method: &str, params: &Json) -> Result<Answer> {
        Ok(Answer::One(match method {
            methods::SEND_MESSAGE => self.send(read(params)?).await?,
            methods::SEND_STREAMING_MESSAGE => return self.stream(read(params)?).await,
            methods::SUBSCRIBE_TO_TASK => return self.subscribe(read(params)?).await,
            methods::GET_TASK => self.get(read(params)?).await?,
            methods::LIST_TASKS => self.list(read(params)?).await?,
            methods::CANCEL_TASK => self.cancel(read(params)?).await?,
            methods::GET_EXTENDED_AGENT_CARD => self.extended_card().await?,
            _ => self.manage_pushes(method, params).await?,
        }))
    }

    pub fn view(&self, task: &Task) -> View {
        View::new(self.version, &self.base, task)
    }

    /// A task that this caller gave to this agent. The hub would also show it one that it works on.
    pub async fn own_task(&self, id: &str) -> Result<Task> {
        let task = match self.session.task(id, Duration::ZERO).await {
            Err(problem) if problem.code == code::NOT_FOUND => return Err(ErrorReply::no_task(id)),
            found => found?,
        };
        let caller = self.session.identity();
        let is_own = caller.operator || task.from.eq_ignore_ascii_case(&caller.name);
        let is_here = task.agent.as_ref().is_some_and(|agent| agent.eq_ignore_ascii_case(&self.agent));
        if is_own && is_here { Ok(task) } else { Err(ErrorReply::no_task(id)) }
    }

    async fn get(&self, Named { id, history_length }: Named) -> Result<Json> {
        let task = self.own_task(&id).await?;
        Ok(encode(&self.view(&task).task(&task, history_length)))
    }

    async fn cancel(&self, Named { id, .. }: Named) -> Result<Json> {
        self.own_task(&id).await?;
        match self.session.cancel(&id, Cancel::default()).await {
            Ok(task) => Ok(encode(&self.view(&task).task(&task, None))),
            Err(problem) if problem.code == code::WRONG_STATE => {
                Err(ErrorReply::new(error_code::TASK_NOT_CANCELABLE, problem.detail))
            }
            Err(problem) => Err(problem.into()),
        }
    }

    /// 0.3 leaves open what a task that has ended gets. Showing it spares the caller a second request.
    async fn subscribe(&self, Named { id, history_length }: Named) -> Result<Answer> {
        let task = self.own_task(&id).await?;
        if task.state.is_final() && self.version == Version::Current {
            let message = format!("task {id} is {}, so there is nothing to follow; get it with GetTask", task.state);
            return Err(ErrorReply::new(error_code::UNSUPPORTED_OPERATION, message));
        }
        self.session.admit_long()?;
        // One that waits for input may get it through another connection.
        let outlasts_question = self.version == Version::Current && task.state.is_settled();
        Stream::open(self, task, history_length, outlasts_question).await
    }
}

pub(super) async fn read_body(request: &Parts, body: Body) -> Result<Bytes> {
    let no_token = || Problem::new(code::UNAUTHORIZED, "the request has no token");
    let session: &Session = request.extensions.get().ok_or_else(no_token)?;
    // The body and its parameters stay until the request is answered.
    Ok(session.read_body(body.size_hint().exact(), body.into_data_stream(), 2).await?)
}

/// A request may also give no type, or the one that `curl -d` gives to anything.
pub(super) fn check_content_type(request: &Parts) -> Result<()> {
    let given = request.headers.get(CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let kind =
        given.as_deref().and_then(|given| given.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase();
    if ["", "application/json", "application/x-www-form-urlencoded"].contains(&kind.as_str()) || kind.ends_with("+json")
    {
        return Ok(());
    }
    let message = format!("the body's type is {kind:.100}; send it as application/json");
    Err(ErrorReply::new(error_code::CONTENT_TYPE_NOT_SUPPORTED, message))
}

/// The version that the request names, in a header or its query.
pub(super) fn named_version(request: &Parts) -> Result<Option<Version>> {
    let mut query = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let header = request.headers.get("a2a-version").map(|value| String::from_utf8_lossy(value.as_bytes()));
    let named =
        header.or_else(|| query.find(|(key, _)| key.eq_ignore_ascii_case(a2a::SVC_PARAM_VERSION)).map(|(_, is)| is));
    let named = named.unwrap_or_default();
    match named.trim().split('.').collect::<Vec<_>>()[..] {
        [""] => Ok(None),
        ["1"] | ["1", "0", ..] => Ok(Some(Version::Current)),
        ["0", "3", ..] => Ok(Some(Version::Legacy)),
        _ => {
            let message = format!("this agent speaks A2A 1.0 and 0.3, and not {named:.40}");
            Err(ErrorReply::new(error_code::VERSION_NOT_SUPPORTED, message))
        }
    }
}

/// A refusal names the field that is wrong.
pub(super) fn read<T: DeserializeOwned>(params: &Json) -> Result<T> {
    let text = match params {
        _ if is_object(params) => params.text(),
        _ if params.is_null() => "{}",
        _ => return Err(ErrorReply::invalid("the parameters must be an object")),
    };
    errandry_hub::check_values::<T>(text.as_bytes())?;
    // Tracking the path costs time, so only a request that is wrong pays for it.
    serde_json::from_str(text).or_else(|_| {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
            let words = error.to_string();
            ErrorReply::invalid(format!("{:.300}", words.rsplit_once(" at line ").map_or(&*words, |(words, _)| words)))
        })
    })
}

/// A number or a truth value. A query gives it as a string, and protobuf's JSON may.
pub(super) fn scalar<'de, T: FromStr, D: Deserializer<'de>>(reader: D) -> std::result::Result<Option<T>, D::Error> {
    let Some(value) = Option::<Json>::deserialize(reader)? else { return Ok(None) };
    let text = value.text().trim_matches('"').to_ascii_lowercase();
    let wrong = |_| D::Error::custom(format!("{text:.40} is of the wrong type, or out of range"));
    text.trim_end_matches(".0").parse().map(Some).map_err(wrong)
}
