//! Two contracts of one request and one JSON reply: plain agents and tool servers, and AgentCore's runtimes.
//!
//! The server puts the caller's [`Session`](errandry_hub::Session) into each request's extensions.

mod inbound;
mod outbound;

pub use inbound::{is_open, router};
pub use outbound::{PlainAgent, Runtime};

/// The prompt that asks a runtime only whether it is well.
const HEALTH_CHECK: &str = "health_check";
/// A request that is sent again with the same value makes no second task.
const KEY_HEADER: &str = "idempotency-key";
