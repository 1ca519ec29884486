//! The `errandry` binary: arguments and output. The rules are the hub's.

mod autostart;
mod commands;
mod connection;
mod credentials;
mod crew;
mod exit;
mod follow;
mod input;
mod log_format;
mod outcome;
mod program;
mod reminder;
mod roster;
mod scratch;
mod seat;
mod shift;
mod signals;
mod terminal;
mod tool;
mod units;
mod worktree;

use std::process::ExitCode;

use clap::Parser;

/// A request is allocated on one thread and freed on another, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    commands::Cli::parse().run().unwrap_or_else(|error| exit::report(&error)).into()
}
