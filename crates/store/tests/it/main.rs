//! The conformance suite and the simulation: core's rules on a real database, on virtual time.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod agents;
mod assignments;
mod atomicity;
mod chat;
mod children;
mod claims;
mod fanouts;
mod formats;
mod keys;
mod leases;
mod mail;
mod outbox;
mod pacing;
mod passes;
mod remotes;
mod restore;
mod retention;
mod simulation;
mod sketches;
mod stories;
mod tasks;
mod world;
