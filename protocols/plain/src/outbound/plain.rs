//! A plain agent, a plain tool server, or one that is both.

use std::sync::atomic::{AtomicBool, Ordering};

use errandry_api::{Description, Json, Tool, ToolCall, code};
use errandry_outbound::{CallError, Peer, Reach, Remote, call_id, input_without_tools};
use errandry_worker::{Claim, Fault, Handler, Outcome};
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Fields, call_once, counted, failure, unhealthy};
use crate::KEY_HEADER;

const ROUTES: [&str; 4] = ["/agent/tasks", "/agent/card", "/tools/call", "/tools/list"];
const HEALTHY: [&str; 6] = ["ok", "healthy", "up", "pass", "ready", "running"];

pub struct PlainAgent {
    peer: Peer,
    has_tools: AtomicBool,
    is_only_tools: AtomicBool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Card {
    description: Option<String>,
    version: Option<Json>,
    capabilities: Json,
}

#[derive(Deserialize)]
struct Listing {
    tools: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    description: Option<String>,
    #[serde(rename = "inputSchema", alias = "input_schema")]
    input_schema: Option<Json>,
}

#[derive(Serialize)]
struct TaskRequest {
    input: Json,
}

impl PlainAgent {
    pub fn new(peer: Peer) -> Self {
        Self { peer, has_tools: false.into(), is_only_tools: false.into() }
    }

    /// The operator may give the agent's root, or any of its routes.
    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let given = self.peer.url().path().trim_end_matches('/');
        let root = ROUTES.iter().find_map(|route| given.strip_suffix(route)).unwrap_or(given);
        self.peer.request(method, self.peer.at(&format!("{root}{route}")))
    }

    /// `None` if it has no such route.
    async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<Option<T>, CallError> {
        match self.peer.send(self.request(Method::GET, route)).await {
            Ok(reply) => reply.json().await.map(Some),
            Err(call_error) if call_error.is_absent() => Ok(None),
            Err(call_error) => Err(CallError { cause: format!("{} (at {route})", call_error.cause), ..call_error }),
        }
    }

    async fn post(&self, route: &str, body: &impl Serialize, key: String) -> Result<(Json, Fields), CallError> {
        let reply: Json =
            self.peer.send(self.request(Method::POST, route).header(KEY_HEADER, key).json(body)).await?.json().await?;
        self.peer.decode(reply.text().as_bytes()).map(|fields| (reply, fields))
    }

    async fn call_tool(&self, call: ToolCall, key: String) -> Result<Result<Outcome, Fault>, CallError> {
        let (reply, mut fields) = self.post("/tools/call", &call, key).await?;
        match fields.get("ok").map(Json::text) {
            Some("true") => Ok(Ok(counted(fields.remove("result").unwrap_or_default()))),
            Some("false") => Ok(Err(failure(fields.get("error"), &reply))),
            _ => Err(CallError::invalid("has no `ok` that is true or false")),
        }
    }

    async fn run_task(&self, input: Json, key: String) -> Result<Result<Outcome, Fault>, CallError> {
        let (reply, mut fields) = self.post("/agent/tasks", &TaskRequest { input }, key).await?;
        let (status, result) =
            (fields.get("status").and_then(Json::as_string), fields.remove("result").unwrap_or_default());
        let is_denied =
            ["success", "ok"].iter().any(|flag| fields.get(*flag).is_some_and(|flag| flag.text() == "false"));
        if is_denied || matches!(status.as_deref(), Some("error" | "failed")) {
            let inner: Fields = result.decode().unwrap_or_default();
            return Ok(Err(failure(inner.get("error").or(fields.get("error")).or(Some(&result)), &reply)));
        }
        match status.as_deref() {
            Some("completed") => Ok(Ok(counted(result))),
            _ => Err(CallError::invalid("has no `status` that is \"completed\" or \"error\"")),
        }
    }
}

impl Handler for PlainAgent {
    async fn handle(&self, claim: Claim) -> Result<Outcome, Fault> {
        let (input, key) = (input_without_tools(claim.task()), call_id(claim.task()));
        let call = input
            .decode::<ToolCall>()
            .ok()
            .filter(|_| input.text().starts_with('{') && self.has_tools.load(Ordering::Relaxed));
        match call {
            Some(call) => call_once(&self.peer, &claim, self.call_tool(call, key)).await,
            None if self.is_only_tools.load(Ordering::Relaxed) => {
                let fault = Fault::new(code::UNKNOWN_TOOL, "this agent is a tool server, and the task names no tool");
                Err(fault.with_suggestion("name one of its tools").permanent())
            }
            None => call_once(&self.peer, &claim, self.run_task(input, key)).await,
        }
    }
}

impl Remote for PlainAgent {
    async fn describe(&self) -> Result<Description, Fault> {
        // A gateway may refuse a route that it does not know, or answer it with a page.
        let is_no_route = |call_error: &CallError| {
            call_error.reach == Reach::Refused || call_error.code == code::REMOTE_INVALID_REPLY
        };
        let (card, listing) = match tokio::join!(self.get::<Card>("/agent/card"), self.get::<Listing>("/tools/list")) {
            (Ok(Some(card)), Err(call_error)) if is_no_route(&call_error) => (Some(card), None),
            (Err(call_error), Ok(Some(listing))) if is_no_route(&call_error) => (None, Some(listing)),
            (card, listing) => (card?, listing?),
        };
        self.has_tools.store(listing.is_some(), Ordering::Relaxed);
        self.is_only_tools.store(listing.is_some() && card.is_none(), Ordering::Relaxed);
        let Card { description, version, capabilities } = card.unwrap_or_default();
        let tool =
            |Listed { name, description, input_schema }| Tool { name, description, input_schema, idempotent: false };
        Ok(Description {
            description,
            version: version.and_then(|version| version.as_string()),
            capabilities: capabilities.decode().unwrap_or_default(),
            tools: listing.map(|listing| listing.tools.into_iter().map(tool).collect()).unwrap_or_default(),
        })
    }

    /// One with no health route must at least have a card or tools.
    async fn check(&self) -> Result<(), Fault> {
        let Some(reply) = self.get::<Json>("/health").await? else {
            return match self.get::<Card>("/agent/card").await?.is_some()
                || self.get::<Listing>("/tools/list").await?.is_some()
            {
                true => Ok(()),
                false => Err(Fault::new(code::REMOTE_REFUSED, "it has none of /health, /agent/card and /tools/list")),
            };
        };
        let status = reply.decode::<Fields>().ok().and_then(|fields| fields.get("status")?.as_string());
        let is_healthy = status.is_some_and(|status| HEALTHY.iter().any(|word| word.eq_ignore_ascii_case(&status)));
        if is_healthy { Ok(()) } else { Err(unhealthy(&self.peer, &reply)) }
    }
}
