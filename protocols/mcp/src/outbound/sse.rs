//! The HTTP+SSE transport of 2024, whose one stream carries the replies to all of a session's requests.

use errandry_api::limits;
use errandry_outbound::{CallError, Events, Peer, Reach};
use reqwest::Method;
use reqwest::header::ACCEPT;

use super::connection::{Address, Connection, Line};
use super::exchange::ended;
use super::inbox::{Inbox, Sorter};

/// A stream may only be so long. After this much it takes no new requests, and those under way have the rest.
const WORN_BYTES: usize = limits::BODY_BYTES;

/// `None` if the server has no such transport.
pub async fn open(peer: &Peer) -> Result<Option<Connection>, CallError> {
    let request = peer.request(Method::GET, peer.url().clone()).header(ACCEPT, "text/event-stream");
    let mut events = match peer.send(request).await {
        Ok(reply) if reply.is_event_stream() => reply.events(),
        Err(error) if error.reach == Reach::NotYet => return Err(error),
        _ => return Ok(None),
    };
    let named = events.next().await?.filter(|event| event.event.as_deref() == Some("endpoint"));
    let Some(named) = named.and_then(|event| peer.url().join(event.data?.trim()).ok()) else { return Ok(None) };
    // A server behind a proxy or in a container may name a host that only it can reach.
    let mut endpoint = peer.at(named.path());
    endpoint.set_query(named.query());
    let line = Line::over_http(peer, Address { endpoint: Some(endpoint.into()), ..Address::default() });
    let inbox = Inbox::start(line.clone(), |sorter| read(events, peer.clone(), sorter));
    Ok(Some(Connection::new(line, Some(inbox))))
}

async fn read(mut events: Events, peer: Peer, sorter: Sorter) -> CallError {
    let mut bytes = 0;
    loop {
        let data = match events.next().await {
            Ok(Some(event)) if event.event.as_deref().is_some_and(|name| name != "message") => continue,
            Ok(Some(event)) => event.data.unwrap_or_default(),
            Ok(None) => return ended(),
            Err(error) => return error,
        };
        bytes += data.len();
        if bytes >= WORN_BYTES {
            sorter.refuse_new_requests();
        }
        match peer.decode(data.as_bytes()) {
            Ok(message) => sorter.deliver(message).await,
            Err(error) => return error,
        }
    }
}
