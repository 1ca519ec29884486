//! What would keep `errandry serve` from starting.

use std::path::{Path, PathBuf};

use anyhow::Result;
use errandry_host::supervisor::Supervisor;
use errandry_local::Connection;
use errandry_server::{Checkup, Listening, Logging, Options};

use super::{Report, database, hub};
use crate::commands::{BINARY, serve};

pub fn supervisor(report: &mut Report, config: &Path) -> Option<Supervisor> {
    Supervisor::read(config, BINARY).map_err(|error| report.error("settings", &serve::explain(error))).ok()
}

/// The port, the database and the broker are tried only if the hub `is_down`. One that runs has said how it stands with them.
pub async fn check(report: &mut Report, connection: &Connection, config: Option<PathBuf>, is_down: bool) {
    if config.is_none() && !is_down {
        return;
    }
    let checkup = match checkup(connection, config.clone()) {
        Ok(checkup) => checkup,
        Err(error) => return report.error("settings", &serve::explain(error)),
    };
    config.iter().for_each(|config| report.ok("settings", config.display()));
    if !is_down {
        return;
    }
    if let Err(error) = checkup.port() {
        report.warning("port", error, "Stop the program that has it, or give the hub another.");
    }
    match checkup.database().await {
        (place, Ok(true)) => report.ok("database", format!("{place} can be opened")),
        (place, Ok(false)) => report.ok("database", format!("{place} is made at the first start")),
        (_, Err(error)) => database::fault(report, &error),
    }
    match checkup.broker().await {
        Some((address, Ok(()))) => report.ok("broker", format!("{address} lets the hub in")),
        Some((address, Err(why))) => hub::unreachable_broker(report, &address, &why),
        None => {}
    }
}

fn checkup(connection: &Connection, config: Option<PathBuf>) -> Result<Checkup> {
    let options = Options {
        data: connection.folder()?,
        config,
        database: serve::database_url(None)?,
        amqp: serve::broker_url(None)?,
        operator_token: None,
        listening: Listening::default(),
        push_hosts: Vec::new(),
        no_auth: false,
        logging: Logging::default(),
        token_commands: Default::default(),
    };
    Ok(Checkup::of(&options)?)
}
