//! Making a loaded agent one of this process's workers.

use std::time::Duration;

use anyhow::Result;
use errandry_client::api::{AgentUpdate, Heartbeat, code};
use errandry_client::worker::Worker;
use errandry_folder::{Agent, Level};
use errandry_local::Hub;
use errandry_telemetry::Exporting;
use futures_util::future::LocalBoxFuture;

use crate::log::{Log, Logged};
use crate::workers::Workers;

/// A process that dies loses its tasks to the next one this soon.
const CLAIM: Duration = Duration::from_secs(10);

/// The spans of model calls and skills are this process's to export.
pub(super) fn export_spans(log: &Log) -> Option<Exporting> {
    errandry_telemetry::start("errandry-agents", log.aside())
}

/// Registers `agent` under `name`, and adds its worker. With its own token it sets only what an agent may.
/// It is boxed so that the folder runtime is compiled here once, and not again in each team.
pub(super) fn register<'a>(
    workers: &'a mut Workers,
    hub: &'a Hub,
    agent: &'a Agent,
    name: &'a str,
    team: Option<&'a str>,
    log: Option<&'a Log>,
) -> LocalBoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let update = AgentUpdate { team: team.map(|team| Some(team.into())), ..agent.registration() };
        let (known, token) = match hub.register(name, &update).await {
            Err(error)
                if error.downcast_ref::<errandry_client::Error>().is_some_and(|error| error.is(code::FORBIDDEN)) =>
            {
                hub.register(name, &AgentUpdate { capabilities: None, team: None, ..update }).await?
            }
            registered => registered?,
        };
        let (client, config) = (hub.client.clone().with_token(&token.secret)?, &agent.folder().config);
        // A process that was killed has left its model's fault behind.
        if known.fault.is_some() {
            client.heartbeat(name, &Heartbeat::default()).await?;
        }
        let log = log.map(|log| log.of(name, config.structured_log));
        let handler = Logged {
            handler: agent.handler(&client, name),
            log: log.clone(),
            only_failures: config.log_level > Level::Info,
        };
        let worker = Worker::new(client.clone(), handler).concurrency(config.concurrency).claim_length(CLAIM);
        workers.add(name, client, token, worker.on_notice(move |notice| log.iter().for_each(|log| log.line(&notice))));
        Ok(())
    })
}
