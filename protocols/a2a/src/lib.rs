//! A2A 1.0 and 0.3: every agent as an A2A server, and remote A2A agents as workers.
//!
//! The server puts the caller's [`Session`](errandry_hub::Session) and [`BaseUrl`](errandry_hub::BaseUrl) into each
//! request's extensions.
//!
//! The official `a2a-lf` gives the card, the states, the methods and the errors. Its messages are not used, nor the routers
//! and the handler trait of `a2a-server-lf` that are built on them: those pass users' JSON through `Value` and protobuf,
//! which reorders keys and turns integers into floats, and they refuse 0.3.

mod inbound;
mod outbound;
mod value;
mod wire;

pub use inbound::{is_open, push_body, router};
pub use outbound::{A2aAgent, ContextIds};

/// Where a card is, under an agent's address. The second is from before 0.3.
const CARD_PATHS: [&str; 2] = [".well-known/agent-card.json", ".well-known/agent.json"];
/// The extension by which a card says that it is a hub's, whose artifacts and messages mean exactly what they say.
const HUB_EXTENSION: &str = "urn:errandry:a2a:1";
