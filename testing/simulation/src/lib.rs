//! A real store on virtual time, and a seeded simulation that drives it. The store's own tests use both.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]
#![allow(clippy::new_without_default, reason = "these start real things, which `default` would hide")]

mod commands;
mod invariants;
mod plan_invariants;
pub mod records;
mod run;
mod sharing;
pub mod world;

pub use run::run;
