//! The Rust SDK for errandry: hand work to agents, and be one.
//!
//! ```no_run
//! use errandry_client::Client;
//! use errandry_client::api::NewTask;
//! use errandry_client::worker::{Claim, Outcome, Worker};
//!
//! # async fn example(token: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new("http://127.0.0.1:7420")?.with_token(token)?;
//!
//! // As a caller:
//! let task = client.submit(NewTask { to: Some("shout".into()), input: "hello".into(), ..Default::default() }).await?;
//! println!("{:?}", client.wait(&task.id).await?.output);
//!
//! // As a worker:
//! let shout = |claim: Claim| async move {
//!     let text: String = claim.task().input.decode()?;
//!     Ok(Outcome::output(text.to_uppercase().as_str()))
//! };
//! Worker::new(client, shout).concurrency(4).run().await?;
//! # Ok(())
//! # }
//! ```
//!
//! Every call rides out a hub restart, for as long as [`Client::with_patience`] allows. A write that takes a key gets
//! one, so that sending it again does not do it twice. Given several hubs, a client [fails over](Client::new) between
//! them.

mod address;
mod agents;
mod client;
mod error;
mod events;
mod exchange;
mod failover;
mod files;
mod hub;
mod leases;
mod link;
mod mail;
mod mcp;
mod request;
mod retry;
mod schedules;
mod tasks;

pub use client::Client;
pub use errandry_api as api;
pub use errandry_worker as worker;
pub use error::{Error, Result};
pub use events::EventStream;
pub use mcp::McpReply;
