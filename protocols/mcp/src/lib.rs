//! MCP in both directions. `transport` carries any handler: `handler` is the hub's own, with its `tools`, and `agent`
//! serves one agent's. `outbound` calls a server, over HTTP or on stdio.
//!
//! The server puts the caller's [`Session`] and [`BaseUrl`] into each request's extensions.

mod agent;
mod arguments;
mod call;
mod handler;
mod outbound;
mod parameter;
mod parameter_headers;
mod reach;
mod resources;
mod tasks;
mod tools;
mod transport;
mod view;
mod wire;

use axum::extract::{FromRequestParts, Path, Request, State};
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, RequestPartsExt, Router};
use errandry_hub::{BaseUrl, Hub, Session};

use crate::agent::AgentTools;
use crate::handler::HubTools;
pub use crate::outbound::{Launch, StdioServer, ToolServer};
use crate::transport::{Served, TransportError, Transports};

/// The routes `mcp` and `sse`, at the root and under each agent.
pub fn router(hub: Hub) -> Router {
    routes::<HubTools>("").merge(routes::<AgentTools>("/agents/{name}")).with_state(Transports::new(hub))
}

fn routes<S: Served + FromRequestParts<Transports>>(folder: &str) -> Router<Transports> {
    type Shared = State<Transports>;
    type Caller = Extension<Session>;
    let streamable = async |State(transports): Shared, session: Caller, served: S, request: Request| {
        transports.streamable.serve(&session, served, request).await
    };
    let open =
        async |State(transports): Shared, session: Caller, base: Extension<BaseUrl>, served: S, request: Request| {
            transports.sse.open(&session, served, &base, &request)
        };
    let post = async |State(transports): Shared, session: Caller, served: S, request: Request| {
        transports.sse.post(&session, served, request).await
    };
    ["", "/"].into_iter().fold(Router::new(), |router, end| {
        router
            .route(&format!("{folder}/mcp{end}"), any(streamable))
            .route(&format!("{folder}/sse{end}"), get(open).post(post))
    })
}

impl FromRequestParts<Transports> for HubTools {
    type Rejection = Response;

    async fn from_request_parts(head: &mut Parts, _: &Transports) -> Result<Self, Response> {
        let Extension::<Session>(session) = head.extract().await.map_err(IntoResponse::into_response)?;
        // A GET opens a stream whose handler serves every later call, and those are no part of that request's trace.
        Ok(Self::new(if head.method == Method::GET { session.with_trace(None) } else { session }))
    }
}

impl FromRequestParts<Transports> for AgentTools {
    type Rejection = Response;

    async fn from_request_parts(head: &mut Parts, _: &Transports) -> Result<Self, Response> {
        let (Extension(session), Extension(base), Path::<String>(name)) = head.extract().await?;
        Self::find(session, &name, base).await.map_err(|problem| TransportError::from(problem).into_response())
    }
}
