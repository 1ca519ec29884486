//! The `errandry` binary: arguments and output. The rules are the hub's.

mod commands;
mod exit;
mod follow;
mod input;
mod outcome;
mod submit;
mod teams;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// A request is allocated on one thread and freed on another, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By default, freed memory stays resident for a second and more. After large requests that is 100 MB that no budget counts.
#[expect(unsafe_code, reason = "the allocator's options have no safe setter")]
fn return_freed_memory_soon() {
    // SAFETY: it only stores a number, and no other thread is running yet.
    unsafe { mimalloc::sys::mi_option_set(mimalloc::sys::mi_option_purge_delay, 10) };
}

fn main() -> ExitCode {
    return_freed_memory_soon();
    commands::Cli::parse().run().unwrap_or_else(|error| exit::report(&error)).into()
}
