//! Tests of the real binary: hubs, workers and callers as processes, each test in a folder of its own.

#![allow(clippy::unwrap_used, reason = "in a test, a panic is the report")]

mod a2a;
mod agents;
mod ask;
mod backup;
mod batch;
mod children;
mod coders;
mod command_failures;
mod commands;
mod compatibility;
mod connect;
mod connection;
mod connection_limits;
mod console;
mod damage;
mod doctor;
mod failover;
mod fanouts;
mod hook;
mod hub_crash;
mod inbox;
mod leases;
mod management;
mod manual;
mod mcp_agents;
mod ops;
mod plans;
mod proxy;
mod remotes;
mod rest;
mod schedules;
mod scratch;
mod sdk;
mod secrets;
mod serving;
mod supervisor;
mod support;
mod telemetry;
mod terminal;
mod travel;
mod wildfire;
mod worker_loss;
mod worker_signals;
mod worktrees;
