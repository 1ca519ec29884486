//! Streamable HTTP. The hub keeps no sessions, so any request works alone, on any hub.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use errandry_api::Json;
use errandry_api::limits::{BODY_BYTES, KEEP_ALIVE};
use errandry_hub::Session;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rmcp::model::{ErrorCode, ErrorData, RequestId};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::direct::{self, Outgoing};
use super::{Client, Direct, Owner, STREAM_HEADERS, Served, TransportError, body};
use crate::wire::{self, Message, Object, SESSION_HEADER};

/// A session id is all that is kept of a handshake. It begins with this if the client can ask its user.
const CAN_ASK: &str = "asks-";
/// The code that JSON-RPC servers conventionally give a request that was cancelled.
const CANCELLED: i32 = -32800;
const HEADER_MISMATCH: i32 = -32020;

type RequestKey = (Owner, RequestId);
type Open = Arc<Mutex<HashMap<RequestKey, Vec<Arc<CancellationToken>>>>>;

#[derive(Clone)]
pub struct Streamable {
    config: StreamableHttpServerConfig,
    /// The requests under way. A client of an older revision cancels one with a notification and leaves its connection
    /// open, so without this a wait that nobody hears would go on to take mail or a task.
    open: Open,
}

/// One entry of `open`, which lasts as long as its request.
struct Entry {
    open: Open,
    key: RequestKey,
    cancelled: Arc<CancellationToken>,
}

impl Streamable {
    pub fn new(stopped: CancellationToken) -> Self {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_sse_keep_alive(Some(KEEP_ALIVE))
            .with_sse_retry(None)
            .with_max_request_body_bytes(BODY_BYTES)
            .with_cancellation_token(stopped)
            .disable_allowed_hosts();
        Self { config, open: Arc::default() }
    }

    /// The reply is JSON, or a stream if the handler sends a notification first.
    pub async fn serve<S: Served>(
        &self,
        session: &Session,
        served: S,
        request: Request,
    ) -> Result<Response, TransportError> {
        let owner = Owner::of(session, &request);
        let (mut head, body) = request.into_parts();
        let body = body::read(session, body).await?;
        let mut message: Message = serde_json::from_slice(&body).unwrap_or_default();
        let introduction = direct::introduction(&message).filter(|_| !S::DIRECT.is_empty());
        let accepted = head.headers.get(header::ACCEPT).map_or(Ok("*/*"), HeaderValue::to_str).unwrap_or_default();
        let (takes_json, takes_events) =
            (accepted.contains("*/*") || accepted.contains("application/json"), accepted.contains("text/event-stream"));
        let can_ask = owner.session.as_ref().is_some_and(|id| id.as_bytes().starts_with(CAN_ASK.as_bytes()));

        let id = message.id.clone().unwrap_or_default();
        let entry = match (id.decode::<RequestId>(), message.method.as_deref()) {
            (Ok(_), None) if !S::DIRECT.is_empty() && (message.result.is_some() || message.error.is_some()) => {
                served.hear(message).await?;
                return Ok(StatusCode::ACCEPTED.into_response());
            }
            (Ok(id), _) => Some(self.enter((owner, id))),
            (_, Some("notifications/cancelled")) => {
                if let Some(id) = message.params.as_ref().and_then(|params| params.get("requestId")) {
                    self.cancel(&(owner, id));
                }
                None
            }
            _ => None,
        };
        let is_json =
            head.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
        let is_in_order = head.method == "POST" && is_json && takes_json;
        let entry = match (entry, Direct::take::<S>(&mut message, Some(&head.headers), can_ask)) {
            (Some(entry), Some(direct)) if is_in_order => {
                drop(body);
                if direct.is_current
                    && let Err(fault) = served.check_headers(&direct, &head.headers)
                {
                    let refusal = wire::response(&id, Err(ErrorData::new(ErrorCode(HEADER_MISMATCH), fault, None)));
                    return Ok((StatusCode::BAD_REQUEST, axum::Json(refusal)).into_response());
                }
                return Ok(answer(served, id, direct, entry, takes_events).await);
            }
            (entry, _) => entry,
        };

        drop(message);
        let body = body::for_rmcp(session, body).await?;
        // rmcp wants both kinds named, though only a request for progress gets a stream. `curl --json` names one.
        if takes_json {
            head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        }
        let sessions = Arc::new(NeverSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(served.clone()), sessions, self.config.clone());
        let reply = async { service.handle(Request::from_parts(head, Body::from(body))).await.into_response() };
        let Some(entry) = entry else { return Ok(reply.await) };
        let mut reply = tokio::select! {
            biased;
            reply = reply => reply,
            () = entry.cancelled.cancelled() => axum::Json(cancelled(&id)).into_response(),
        };
        let session =
            introduction.map(|asks| format!("{}{}", if asks { CAN_ASK } else { "" }, Uuid::now_v7().simple()));
        if let Some(Ok(session)) = session.map(HeaderValue::try_from) {
            reply.headers_mut().insert(SESSION_HEADER, session);
        }
        Ok(reply)
    }

    fn enter(&self, key: RequestKey) -> Entry {
        let cancelled = Arc::new(CancellationToken::new());
        self.open.lock().entry(key.clone()).or_default().push(Arc::clone(&cancelled));
        Entry { open: Arc::clone(&self.open), key, cancelled }
    }

    /// Clients that share a token may also share an id. It is then unknown whose request is meant, and none is ended.
    fn cancel(&self, key: &RequestKey) {
        if let Some([only]) = self.open.lock().get(key).map(Vec::as_slice) {
            only.cancel();
        }
    }
}

fn cancelled(id: &Json) -> Object {
    wire::response(id, Err(ErrorData::new(ErrorCode(CANCELLED), "the client cancelled the request", None)))
}

/// The answer runs by itself, so that it can tidy up after a client that hangs up. One that takes long starts its
/// reply early, in order to keep the connection alive.
async fn answer(served: impl Served, id: Json, direct: Direct, entry: Entry, takes_events: bool) -> Response {
    let (messages, mut outgoing) = mpsc::channel(1);
    let mut client = Client {
        messages,
        account: None,
        cancelled: (*entry.cancelled).clone(),
        cancels_by_leaving: direct.is_current,
    };
    tokio::spawn(async move {
        let reply = direct.answer(&id, &served, &client).await.unwrap_or_else(|| cancelled(&id));
        drop(entry);
        client.cancelled = CancellationToken::new();
        client.send(&reply, true).await;
    });
    let (json, unbuffered) = (("content-type", "application/json"), ("x-accel-buffering", "no"));
    let first = match timeout(KEEP_ALIVE, outgoing.recv()).await {
        Ok(Some(Outgoing { line, is_reply: true })) => return ([json], line).into_response(),
        first => first.ok().flatten(),
    };
    let is_stream = takes_events || first.is_some();
    let piece = move |message: Option<Outgoing>| match (message, is_stream) {
        (Some(message), true) => message.frame(),
        (None, true) => ":\n\n".into(),
        (Some(Outgoing { line, is_reply: true }), false) => line,
        (_, false) => "\n".into(),
    };
    let rest = stream::unfold(outgoing, async |mut outgoing| match timeout(KEEP_ALIVE, outgoing.recv()).await {
        Ok(message) => Some((Some(message?), outgoing)),
        Err(_) => Some((None, outgoing)),
    });
    let body = Body::from_stream(stream::iter([first]).chain(rest).map(piece).map(Ok::<_, Infallible>));
    if is_stream { (STREAM_HEADERS, body).into_response() } else { ([json, unbuffered], body).into_response() }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut open = self.open.lock();
        let Some(requests) = open.get_mut(&self.key) else { return };
        requests.retain(|other| !Arc::ptr_eq(other, &self.cancelled));
        if requests.is_empty() {
            open.remove(&self.key);
        }
    }
}
