//! errandry beside the limit of its design and beside its peers, under one load generator. `cargo xtask bench` prepares
//! what it needs.

mod chart;
mod compare;
mod echo;
mod hub;
mod limit;
mod peers;
mod plans;
mod report;
mod scale;
mod system;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

/// As the hub's, so that the limit has no handicap.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Role {
    /// Measure them all
    Compare(compare::Plan),
    /// Measure only plans and schedules
    Plans(plans::Alone),
    /// Be the bare server
    Limit { port: u16, database: PathBuf },
    /// Be the worker of a hub, or with no token an agent on a broker
    Echo { url: String, token: Option<String> },
}

fn main() -> Result<()> {
    errandry_services::allow_all_files();
    // The load takes one core at most, and so does each server's HTTP.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match Role::parse() {
            Role::Compare(plan) => plan.run().await,
            Role::Plans(alone) => alone.run().await,
            Role::Limit { port, database } => limit::serve(port, &database).await,
            Role::Echo { url, token } => echo::work(&url, token).await,
        }
    })
}
