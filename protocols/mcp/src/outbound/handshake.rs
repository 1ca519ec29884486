//! Finding out what a server speaks: the current revision, an older one, or the SSE transport.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use errandry_api::{Description, code};
use errandry_hub::VERSION;
use errandry_outbound::{CallError, Peer, Reach};
use futures_util::future::{Either, select};
use serde_json::json;
use tokio::time::timeout;

use super::connection::{Address, Connection, Line};
use super::exchange::Exchange;
use super::{Failure, sse};
use crate::wire::{self, CURRENT, OLDER, Object, object};

/// How long a server has to answer `server/discover`, before `initialize` is tried beside it.
const HEAD_START: Duration = Duration::from_secs(2);

/// `is_deaf` is whether the server left `server/discover` unanswered last time.
pub async fn over_http(peer: &Peer, is_deaf: &AtomicBool) -> Result<Connection, CallError> {
    let current = Line::over_http(peer, Address { revision: Some(CURRENT.into()), ..Address::default() });
    let mut discovering = pin!(async {
        let mut connection = Connection::new(current, None);
        discover(&mut connection).await.map(|is_current| is_current.then_some(connection))
    });
    let head_start = if is_deaf.load(Ordering::Relaxed) { Duration::ZERO } else { HEAD_START };
    match timeout(head_start, &mut discovering).await {
        Ok(Ok(Some(connection))) => return Ok(connection),
        Ok(Err(Failure::Call(error))) if error.reach == Reach::NotYet => return Err(error),
        // Older servers turn the question down in all manner of ways.
        Ok(_) => return in_older_revision(peer).await,
        Err(_) => {}
    }
    // A server that is only slow may know no older revision.
    let either = match select(discovering, pin!(in_older_revision(peer))).await {
        Either::Left((Ok(Some(current)), _)) => current,
        Either::Left((_, older)) => older.await?,
        Either::Right((Ok(older), _)) => older,
        Either::Right((Err(refusal), discovering)) => {
            timeout(HEAD_START, discovering).await.ok().and_then(|found| found.ok()?).ok_or(refusal)?
        }
    };
    is_deaf.store(!either.line.is_current(), Ordering::Relaxed);
    Ok(either)
}

async fn in_older_revision(peer: &Peer) -> Result<Connection, CallError> {
    let mut connection = Connection::new(Line::over_http(peer, Address::default()), None);
    let refusal = match initialize(&mut connection).await {
        Err(Failure::Stale(error)) => error,
        opened => return Ok(opened.map(|()| connection)?),
    };
    match sse::open(peer).await? {
        Some(mut connection) => Ok(initialize(&mut connection).await.map(|()| connection)?),
        None => Err(CallError {
            cause: format!("{}; an MCP server's URL often ends in /mcp or /sse", refusal.cause),
            ..refusal
        }),
    }
}

/// Here `initialize` comes first, since some servers exit if any other message does.
pub async fn on_stdio(mut connection: Connection) -> Result<Connection, CallError> {
    let refusal = match initialize(&mut connection).await {
        Err(Failure::Error(refusal)) => Failure::Error(refusal),
        opened => return Ok(opened.map(|()| connection)?),
    };
    connection.line.address.revision = Some(CURRENT.into());
    match discover(&mut connection).await {
        Ok(true) => Ok(connection),
        _ => Err(refusal.into()),
    }
}

/// What the current revision wants in each request's `_meta`.
pub fn introduced(meta: Object) -> Object {
    let offered = json!({"elicitation": {"form": {}}, "extensions": {rmcp::model::TASKS_EXTENSION_ID: {}}});
    meta.with(wire::REVISION, CURRENT)
        .with(wire::CAPABILITIES, offered)
        .with("io.modelcontextprotocol/clientInfo", client())
}

fn client() -> Object {
    object("name", "errandry").with("version", VERSION)
}

/// Whether it speaks the current revision.
async fn discover(connection: &mut Connection) -> Result<bool, Failure> {
    let found = Exchange::new().ask(connection, "server/discover", Object::default()).await?;
    connection.about = about(&found, &found.object("_meta").object("io.modelcontextprotocol/serverInfo"));
    let revisions: Vec<String> = found.get("supportedVersions").unwrap_or_default();
    Ok(revisions.iter().any(|revision| revision == CURRENT))
}

async fn initialize(connection: &mut Connection) -> Result<(), Failure> {
    let params = object("protocolVersion", OLDER[0])
        .with("capabilities", json!({"elicitation": {}}))
        .with("clientInfo", client());
    let mut exchange = Exchange::new();
    let found = exchange.ask(connection, "initialize", params).await?;
    connection.line.address.session = exchange.session;
    let revision =
        found.text("protocolVersion").ok_or_else(|| CallError::invalid("to `initialize` names no revision"))?;
    if !OLDER.contains(&revision.as_str()) {
        let cause = format!("the remote agent speaks MCP {revision:.40}, which the hub does not know");
        return Err(CallError::new(Reach::Refused, code::REMOTE_REFUSED, cause).into());
    }
    connection.line.address.revision = Some(revision);
    connection.about = about(&found, &found.object("serverInfo"));
    connection.line.tell(&wire::notification("notifications/initialized", ())).await?;
    Ok(())
}

fn about(found: &Object, server: &Object) -> Description {
    let said = [server.text("description"), found.text("instructions"), server.text("title"), server.text("name")];
    Description {
        description: said.into_iter().flatten().find(|text| !text.trim().is_empty()),
        version: server.text("version"),
        ..Description::default()
    }
}
