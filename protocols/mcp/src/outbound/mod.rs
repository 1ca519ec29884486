//! Calling an MCP server. rmcp's client is not used: it sends calls again by itself, does not tell whether one
//! arrived, and rewrites users' JSON.

mod attempt;
mod checkpoint;
mod connection;
mod connections;
mod exchange;
mod handshake;
mod inbox;
mod result;
mod sse;
mod stdio;
mod stdio_server;
mod tools;

use std::sync::Arc;

use errandry_api::{Description, Json, code};
use errandry_outbound::{CallError, Peer, Reach, Remote};
use errandry_worker::{Claim, Fault, Handler, Outcome};
use parking_lot::Mutex;
use rmcp::model::ErrorData;

use self::attempt::Attempt;
use self::checkpoint::{Checkpoint, Place};
use self::connection::Line;
use self::connections::{Connections, HUB, Origin};
pub use self::stdio::Launch;
pub use self::stdio_server::StdioServer;
use self::tools::Listing;
use crate::wire::object;

pub struct ToolServer {
    connections: Connections,
    /// As they were last listed.
    tools: Mutex<Option<Arc<Listing>>>,
}

/// Why a request brought no result.
enum Failure {
    Call(CallError),
    /// The server turned it away unread, as it does with a session or a revision that it no longer knows.
    Stale(CallError),
    /// The server's own answer.
    Error(ErrorData),
}

impl ToolServer {
    pub fn new(peer: Peer) -> Self {
        Self::at(Origin::Http(peer))
    }

    fn at(origin: Origin) -> Self {
        Self { connections: Connections::new(origin), tools: Mutex::default() }
    }

    fn is_idempotent(&self, tool: &str, listing: &Listing) -> bool {
        match &self.connections.origin {
            Origin::Http(peer) => peer.is_idempotent(tool),
            Origin::Stdio(launch) => {
                launch.idempotent || listing.tools.iter().any(|it| it.name == tool && it.idempotent)
            }
        }
    }

    async fn description(&self) -> Result<Description, CallError> {
        let tools = self.list_tools().await?.tools.clone();
        let capabilities = tools.iter().map(|tool| tool.name.clone()).collect();
        Ok(Description { capabilities, tools, ..self.connections.get(HUB).await?.about.clone() })
    }

    async fn list_tools(&self) -> Result<Arc<Listing>, CallError> {
        let tools = Arc::new(tools::list(&self.connections).await?);
        Ok(Arc::clone(self.tools.lock().insert(tools)))
    }

    async fn known_tools(&self) -> Result<Arc<Listing>, CallError> {
        let known = self.tools.lock().clone();
        match known {
            Some(tools) => Ok(tools),
            None => self.list_tools().await.map_err(before_the_call),
        }
    }

    /// A task that the server does not know, or that has ended, is no fault.
    async fn cancel_task(&self, caller: &str, id: &str) -> Result<(), CallError> {
        match self.connections.ask(caller, "tasks/cancel", object("taskId", id)).await {
            Err(Failure::Error(error)) if error.code != rmcp::model::ErrorCode::INTERNAL_ERROR => Ok(()),
            canceled => canceled.map(drop).map_err(CallError::from),
        }
    }
}

impl Handler for ToolServer {
    async fn handle(&self, claim: Claim) -> Result<Outcome, Fault> {
        Attempt::run(self, &claim).await
    }
}

impl Remote for ToolServer {
    async fn describe(&self) -> Result<Description, Fault> {
        // Only a handshake says what the server is now.
        self.connections.forget(HUB);
        Ok(self.description().await?)
    }

    /// A server that cannot list its tools is of no use, whatever it says to a ping.
    async fn check(&self) -> Result<(), Fault> {
        self.connections.tidy();
        Ok(tools::page(&self.connections, None).await.map(drop)?)
    }

    async fn recall(&self, checkpoint: &Json) -> Result<(), Fault> {
        let Origin::Http(peer) = &self.connections.origin else { return Ok(()) };
        match checkpoint.decode::<Checkpoint>().map(|checkpoint| checkpoint.place) {
            Ok(Place::Task(id)) => Ok(self.cancel_task(HUB, &id).await?),
            Ok(Place::Held { address, call }) => match Line::over_http(peer, address).cancel(call).await {
                Err(call_error) if call_error.reach != Reach::Refused => Err(call_error.into()),
                _ => Ok(()),
            },
            Ok(Place::Round(_)) | Err(_) => Ok(()),
        }
    }
}

impl From<CallError> for Failure {
    fn from(call_error: CallError) -> Self {
        Self::Call(call_error)
    }
}

impl From<Failure> for CallError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Call(call_error) | Failure::Stale(call_error) => call_error,
            Failure::Error(ErrorData { code: number, message, .. }) => {
                let (reach, code) = match number.0 {
                    -32700 | -32602..=-32600 | -32022..=-32020 => (Reach::Refused, code::REMOTE_REFUSED),
                    _ => (Reach::Arrived, code::REMOTE_FAILED),
                };
                Self::new(reach, code, format!("the remote agent answered with the error {}: {message}", number.0))
            }
        }
    }
}

/// What goes wrong before a tool is called leaves no doubt about that call.
fn before_the_call(call_error: CallError) -> CallError {
    let code = if call_error.code == code::OUTCOME_UNKNOWN { code::REMOTE_UNREACHABLE } else { call_error.code };
    CallError {
        reach: if call_error.reach == Reach::Arrived { Reach::NotYet } else { call_error.reach },
        code,
        ..call_error
    }
}
