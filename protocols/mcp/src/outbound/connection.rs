//! One caller's connection to a server: the revision, the transport and the session that were agreed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use errandry_api::{Description, Json};
use errandry_outbound::{CallError, Peer};
use reqwest::header::ACCEPT;
use reqwest::{Method, RequestBuilder, Url};
use rmcp::model::{ErrorCode, ErrorData};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::inbox::Inbox;
use super::stdio::Pipe;
use crate::wire::{self, CURRENT, Object, object};

/// How long a server has to take a message that needs no answer.
const DELIVERY: Duration = Duration::from_secs(3);

/// All that it takes to send a message into a session, from any hub.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Address {
    /// `None` until the handshake has settled it.
    pub revision: Option<String>,
    pub session: Option<String>,
    /// Where the SSE transport takes messages.
    pub endpoint: Option<String>,
}

#[derive(Clone)]
pub struct Line {
    pub transport: Transport,
    pub address: Address,
}

#[derive(Clone)]
pub enum Transport {
    Http(Peer),
    Stdio(Pipe),
}

/// Dropping it ends its session.
pub struct Connection {
    pub line: Line,
    /// Set on stdio and the SSE transport, where all replies come on one stream.
    pub inbox: Option<Inbox>,
    /// What the handshake said of the server.
    pub about: Description,
    is_stale: AtomicBool,
}

impl Line {
    pub fn over_http(peer: &Peer, address: Address) -> Self {
        Self { transport: Transport::Http(peer.clone()), address }
    }

    pub fn is_current(&self) -> bool {
        self.address.revision.as_deref() == Some(CURRENT)
    }

    pub fn request(&self, peer: &Peer, method: Method) -> RequestBuilder {
        let endpoint = self.address.endpoint.as_deref().and_then(|endpoint| Url::parse(endpoint).ok());
        let request = peer.request(method, endpoint.unwrap_or_else(|| peer.url().clone()));
        let headers = [(wire::REVISION_HEADER, &self.address.revision), (wire::SESSION_HEADER, &self.address.session)];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        headers.fold(request, |request, (name, value)| request.header(name, value))
    }

    pub fn post(&self, peer: &Peer, message: &Object) -> RequestBuilder {
        let request =
            self.request(peer, Method::POST).header(ACCEPT, "application/json, text/event-stream").json(message);
        match message.text("method").filter(|_| self.is_current()) {
            Some(method) => request.header(wire::METHOD_HEADER, method),
            None => request,
        }
    }

    /// Sends a notification or a response.
    pub async fn tell(&self, message: &Object) -> Result<(), CallError> {
        let silence =
            |_| CallError::unanswered(format!("the remote agent took no message in {} s", DELIVERY.as_secs()));
        let sending = async {
            match &self.transport {
                Transport::Http(peer) => peer.send(self.post(peer, message)).await.map(drop),
                Transport::Stdio(pipe) => pipe.send(message).await,
            }
        };
        timeout(DELIVERY, sending).await.map_err(silence)?
    }

    pub async fn cancel(&self, call: u64) -> Result<(), CallError> {
        let params = object("requestId", call).with("reason", "the task has ended");
        self.tell(&wire::notification("notifications/cancelled", params)).await
    }

    /// Answers a server's request that no caller needs to see. If that is lost, the call that waits on it fails by itself.
    pub async fn dismiss(&self, id: &Json, method: &str) {
        let refusal =
            || ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("the hub cannot serve {method:.100} here"), None);
        let _ = self.tell(&wire::response(id, (method == "ping").then(Object::default).ok_or_else(refusal))).await;
    }
}

impl Connection {
    pub fn new(line: Line, inbox: Option<Inbox>) -> Self {
        Self { line, inbox, about: Description::default(), is_stale: false.into() }
    }

    pub fn is_usable(&self) -> bool {
        !self.is_stale.load(Ordering::Relaxed) && self.inbox.as_ref().is_none_or(Inbox::is_usable)
    }

    /// A server on stdio forgets no session, and a new connection would be a second process.
    pub fn retire(&self) {
        self.is_stale.store(matches!(self.line.transport, Transport::Http(_)), Ordering::Relaxed);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let (Some(_), Transport::Http(peer)) = (&self.line.address.session, &self.line.transport)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let (peer, request) = (peer.clone(), self.line.request(peer, Method::DELETE));
            runtime.spawn(async move { timeout(DELIVERY, peer.exchange(request)).await.is_ok() });
        }
    }
}
