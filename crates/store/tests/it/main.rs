//! The conformance suite and the simulation: core's rules on a real database, on virtual time.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod agents;
mod assignments;
mod atomicity;
mod budgets;
mod chat;
mod children;
mod claims;
mod clocks;
mod damage;
mod fanouts;
mod formats;
mod keys;
mod leases;
mod logs;
mod mail;
mod outbox;
mod pacing;
mod pages;
mod passes;
mod plans;
mod remotes;
mod replies;
mod resource_lines;
mod restore;
mod retention;
mod reused_names;
mod schedules;
mod sessions;
mod simulation;
mod slices;
mod streams;
mod summaries;
mod superseded;
mod tasks;
mod tools;
