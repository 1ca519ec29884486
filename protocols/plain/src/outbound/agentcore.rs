//! An AgentCore runtime: a container of one's own, or one behind the AWS service.

use errandry_api::{Description, Json, Task, Timestamp};
use errandry_outbound::{
    CHECK_SESSION, CallError, Peer, Remote, SESSION_HEADER, call_id, conversation_id, input_without_tools,
};
use errandry_worker::{Claim, Fault, Handler, Outcome};
use parking_lot::Mutex;
use reqwest::header::ACCEPT;
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use super::{Fields, call_once, counted, failure, stream, unhealthy};
use crate::{HEALTH_CHECK, KEY_HEADER};

pub struct Runtime {
    peer: Peer,
    probing: Mutex<Probing>,
}

/// What a runtime with no `/ping` makes of the prompt `health_check`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Probing {
    Untried,
    Understood,
    /// From then on it counts as healthy while the service answers at all.
    Costly,
}

impl Runtime {
    pub fn new(peer: Peer) -> Self {
        Self { peer, probing: Probing::Untried.into() }
    }

    /// The operator may give `/invocations` or what comes before it. An ARN in the path keeps its escapes.
    fn root(&self) -> &str {
        let given = self.peer.url().path().trim_end_matches('/');
        given.strip_suffix("/invocations").unwrap_or(given)
    }

    fn invocation(&self, body: &Json, session: &str) -> RequestBuilder {
        let request = self.peer.request(Method::POST, self.peer.at(&format!("{}/invocations", self.root())));
        request.header(SESSION_HEADER, session).header(ACCEPT, "application/json, text/event-stream").json(body)
    }

    async fn invoke(&self, claim: &Claim) -> Result<Result<Outcome, Fault>, CallError> {
        let task = claim.task();
        let request = self.invocation(&request(task), &conversation_id(task)).header(KEY_HEADER, call_id(task));
        let reply = self.peer.send(request).await?;
        let output =
            if reply.is_event_stream() { stream::gather(reply.events(), claim).await? } else { reply.json().await? };
        Ok(opened(output).map(counted))
    }

    /// Sends the prompt `health_check`, and returns the reply or the first event. A runtime that does not speak of its health
    /// has passed it to its model, at a price, and so is not sent it again.
    async fn probe(&self) -> Result<Json, Fault> {
        let before = *self.probing.lock();
        if before == Probing::Untried {
            // A model may take longer than a check has, and then this call never returns.
            *self.probing.lock() = Probing::Costly;
        }
        let asking = async {
            let reply = self.peer.send(self.invocation(&json!({"prompt": HEALTH_CHECK}).into(), CHECK_SESSION)).await?;
            if reply.is_event_stream() { stream::first(reply.events()).await } else { reply.json().await }
        };
        let answer = asking.await.map_err(Fault::from).and_then(opened);
        *self.probing.lock() = match &answer {
            Ok(reply) if status(reply).is_some_and(|word| word.contains("health") || word == "ok") => {
                Probing::Understood
            }
            Ok(reply) if before == Probing::Untried && is_well(reply) => Probing::Costly,
            _ => before,
        };
        answer
    }
}

fn status(reply: &Json) -> Option<String> {
    let fields: Fields = reply.decode().ok()?;
    let data: Fields = fields.get("data").and_then(|data| data.decode().ok()).unwrap_or_default();
    Some(fields.get("status").or(data.get("status"))?.as_string()?.to_ascii_lowercase())
}

/// An object is the request itself, text is its prompt, and any other value its `input`.
fn request(task: &Task) -> Json {
    let input = input_without_tools(task);
    let field = match input.text().as_bytes().first() {
        Some(b'{') => return input,
        Some(b'"') => "prompt",
        _ => "input",
    };
    let mut metadata = json!({"request_id": call_id(task), "orchestrator_session_id": conversation_id(task)});
    if let Some(deadline) = task.deadline_at {
        metadata["timeout_seconds"] =
            json!(Timestamp::now().duration_until(deadline).as_secs_f64().ceil().max(1.0) as u64);
    }
    Json::encode(&Fields::from([(field.into(), input), ("metadata".into(), metadata.into())])).unwrap_or_default()
}

/// A success stays whole, since its `metadata` says where its data came from.
pub(super) fn opened(reply: Json) -> Result<Json, Fault> {
    let fields: Fields = reply.decode().unwrap_or_default();
    let is_error = match fields.get("success") {
        Some(success) => success.text() == "false",
        // This is how the AgentCore SDK ends a stream that failed.
        None => fields.contains_key("error") && fields.contains_key("error_type"),
    };
    if !is_error {
        return Ok(reply);
    }
    let fault = failure(fields.get("error"), &reply);
    let inner = |value: Option<Json>, name: &str| value?.decode::<Fields>().ok()?.remove(name);
    let is_recoverable =
        inner(inner(fields.get("error").cloned(), "details"), "recoverable").is_some_and(|flag| flag.text() == "true");
    Err(Fault::reported(errandry_api::ReportedError { retryable: Some(is_recoverable), ..fault.error().clone() }))
}

impl Handler for Runtime {
    async fn handle(&self, claim: Claim) -> Result<Outcome, Fault> {
        call_once(&self.peer, &claim, self.invoke(&claim)).await
    }
}

impl Remote for Runtime {
    /// The contract has no card.
    async fn describe(&self) -> Result<Description, Fault> {
        Ok(Description::default())
    }

    async fn check(&self) -> Result<(), Fault> {
        let ping = self.peer.request(Method::GET, self.peer.at(&format!("{}/ping", self.root())));
        let (reply, needs_status): (Json, _) = match self.peer.send(ping.header(SESSION_HEADER, CHECK_SESSION)).await {
            Ok(reply) => (reply.json().await?, true),
            // The service has no `/ping` for callers, and refuses a route that it does not know in more than one way.
            Err(error)
                if error.is_absent() || error.status.is_some_and(|status| matches!(status.as_u16(), 400 | 403)) =>
            {
                if *self.probing.lock() == Probing::Costly {
                    return Ok(());
                }
                (self.probe().await?, false)
            }
            Err(error) => return Err(error.into()),
        };
        let is_healthy = is_well(&reply) && (!needs_status || status(&reply).is_some());
        if is_healthy { Ok(()) } else { Err(unhealthy(&self.peer, &reply)) }
    }
}

fn is_well(reply: &Json) -> bool {
    match status(reply) {
        Some(status) => ["healthy", "healthybusy", "ok", "success", "completed"].contains(&status.as_str()),
        None => reply.decode::<Fields>().unwrap_or_default().get("error").is_none_or(Json::is_null),
    }
}
