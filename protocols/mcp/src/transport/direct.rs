//! Requests that a handler answers without rmcp, which would rewrite users' JSON and spends several tasks on each.
//!
//! Only a request that is in order comes this way. Any other goes on to rmcp, which words the refusal.

use std::future::ready;

use axum::http::HeaderMap;
use bytes::Bytes;
use errandry_api::Json;
use errandry_hub::Account;
use rmcp::ServerHandler;
use rmcp::model::{ErrorData, TASKS_EXTENSION_ID};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::wire::{self, CURRENT, Message, OLDER, Object};

pub trait Served: ServerHandler + Clone {
    /// The methods that go to `answer`.
    const DIRECT: &[&str] = &[];

    /// Why a request of the current revision is refused for the headers that repeat its arguments.
    fn check_headers(&self, _: &Direct, _: &HeaderMap) -> Result<(), String> {
        Ok(())
    }

    /// `None` if the client has cancelled the request, or has gone.
    fn answer(&self, _: Direct, _: &Client) -> impl Future<Output = Option<Result<Object, ErrorData>>> + Send {
        ready(None)
    }

    /// Takes a client's response to a request that `answer` sent, on this hub or on another.
    fn hear(&self, _: Message) -> impl Future<Output = errandry_hub::Result<()>> + Send {
        ready(Ok(()))
    }
}

pub struct Direct {
    pub method: String,
    pub params: Object,
    pub meta: Object,
    /// Whether it is of the current revision.
    pub is_current: bool,
    /// Whether the client can put a question to its user.
    pub can_ask: bool,
    pub follows_tasks: bool,
}

/// The way back to whoever made one request.
pub struct Client {
    pub messages: mpsc::Sender<Outgoing>,
    /// Set if messages may outlast their request, while they wait for a stream that is read slowly.
    pub account: Option<Account>,
    pub cancelled: CancellationToken,
    /// Whether hanging up is how this client cancels.
    pub cancels_by_leaving: bool,
}

/// One message, as one line of JSON.
pub struct Outgoing {
    pub line: Bytes,
    pub is_reply: bool,
}

impl Direct {
    /// Takes the request out of `message`. A client of an older revision said in its handshake whether it `can_ask`.
    pub fn take<S: Served>(message: &mut Message, headers: Option<&HeaderMap>, can_ask: bool) -> Option<Self> {
        let method = message.method.clone().filter(|method| S::DIRECT.contains(&method.as_str()))?;
        let params = message.params.take().unwrap_or_default();
        let meta = params.object("_meta");
        let (revision, offered) = (meta.text(wire::REVISION), meta.get::<Object>(wire::CAPABILITIES));
        let is_current = revision.as_deref() == Some(CURRENT);
        let is_known =
            revision.as_deref().is_none_or(|named| OLDER.contains(&named)) || is_current && offered.is_some();
        let agrees = headers.is_none_or(|headers| agree(headers, revision.as_deref(), &method, &params));
        let can_ask = offered.as_ref().map_or(can_ask, offers_forms);
        let follows_tasks =
            offered.is_some_and(|offered| offered.object("extensions").0.contains_key(TASKS_EXTENSION_ID));
        let is_offered = follows_tasks || !method.starts_with("tasks/");
        (message.jsonrpc == "2.0" && is_known && agrees && is_offered).then_some(Self {
            method,
            params,
            meta,
            is_current,
            can_ask,
            follows_tasks,
        })
    }

    /// The response, unless the client no longer wants one.
    pub async fn answer(self, id: &Json, served: &impl Served, client: &Client) -> Option<Object> {
        let is_current = self.is_current;
        let typed = |result: Object| match is_current && !result.0.contains_key("resultType") {
            true => result.with("resultType", "complete"),
            false => result,
        };
        Some(wire::response(id, served.answer(self, client).await?.map(typed)))
    }
}

fn agree(headers: &HeaderMap, revision: Option<&str>, method: &str, params: &Object) -> bool {
    let says = |name: &str, value: &str| headers.get_all(name).iter().eq([value]);
    match revision {
        Some(CURRENT) => {
            says(wire::REVISION_HEADER, CURRENT)
                && says(wire::METHOD_HEADER, method)
                && wire::subject(params).is_none_or(|name| says(wire::NAME_HEADER, &wire::header_value(&name)))
        }
        Some(older) => says(wire::REVISION_HEADER, older),
        None => headers.get(wire::REVISION_HEADER).is_none_or(|named| OLDER.iter().any(|older| named == older)),
    }
}

fn offers_forms(capabilities: &Object) -> bool {
    capabilities.get::<Object>("elicitation").is_some_and(|modes| modes.0.is_empty() || modes.0.contains_key("form"))
}

/// If this is a handshake, whether its client can ask its user.
pub fn introduction(message: &Message) -> Option<bool> {
    let params = message.params.as_ref().filter(|_| message.method.as_deref() == Some("initialize"))?;
    Some(offers_forms(&params.object("capabilities")))
}

impl Client {
    /// Sends a notification or a request ahead of the reply.
    pub async fn tell(&self, message: Object) {
        self.send(&message, false).await;
    }

    pub(super) async fn send(&self, message: &Object, is_reply: bool) {
        let mut line = String::from(wire::encode(message).into_text());
        // In JSON these are only ever white space, but they would end an event's data.
        if line.contains(['\n', '\r']) {
            line = line.replace(['\n', '\r'], " ");
        }
        let _ = self
            .cancelled
            .run_until_cancelled(self.messages.send(Outgoing::new(line, is_reply, self.account.as_ref())))
            .await;
    }
}

impl Outgoing {
    pub fn new(line: String, is_reply: bool, account: Option<&Account>) -> Self {
        let line = match account {
            Some(account) => account.send(line.into()),
            None => line.into(),
        };
        Self { line, is_reply }
    }

    pub fn frame(&self) -> Bytes {
        [b"event: message\ndata: ", &*self.line, b"\n\n"].concat().into()
    }
}
