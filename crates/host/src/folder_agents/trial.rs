//! An agent that runs only for a question or for its cases.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{NewTask, Task};
use errandry_folder::{Agent, Folder, Host, Role};
use errandry_local::{Connection, Hub, Scratch, names};
use errandry_telemetry::Exporting;

use super::load::load;
use super::register::{export_spans, register};
use crate::workers::Workers;

pub struct Trial {
    workers: Workers,
    hub: Hub,
    name: String,
    /// `None` on the user's own hub.
    scratch: Option<Scratch>,
    _exporting: Option<Exporting>,
}

impl Trial {
    /// It gets a hub of its own, together with the folders beside it that it calls. One that needs other agents joins the
    /// user's hub if that is running, under a name of its own so that it takes no task of anyone else's.
    pub async fn start(agent: &Agent, host: &Host, connection: &Connection) -> Result<Self> {
        let (mut agents, mut needs_others, mut index) = (vec![agent.clone()], false, 0);
        while let Some(caller) = agents.get(index).cloned() {
            let Folder { config, path, .. } = caller.folder();
            needs_others |= config.calls.is_none() && config.role == Role::Orchestrator;
            for name in config.calls.iter().flatten() {
                match path.join("..").join(name) {
                    _ if agents
                        .iter()
                        .any(|known| known.folder().path.ends_with(name) || known.folder().config.name == *name) => {}
                    beside if Folder::is_at(&beside) => agents.push(load(&beside, host)?),
                    _ => needs_others = true,
                }
            }
            index += 1;
        }
        let mut name = agent.folder().config.name.clone();
        let (hub, scratch) = match if needs_others { connection.hub_within(Duration::ZERO).await.ok() } else { None } {
            Some(hub) => {
                agents.truncate(1);
                name = names::suffixed(&name, &format!("-trial-{}", std::process::id()));
                (hub, None)
            }
            None => {
                let mut scratch = Scratch::new()?;
                (Hub::of_operator(scratch.start_hub().await?), Some(scratch))
            }
        };
        let mut workers = Workers::new(false);
        let _exporting = export_spans(&workers.log());
        for (index, agent) in agents.iter().enumerate() {
            register(
                &mut workers,
                &hub,
                agent,
                if index == 0 { &name } else { &agent.folder().config.name },
                None,
                None,
            )
            .await?;
        }
        workers.until_online(&hub).await;
        Ok(Self { workers, hub, name, scratch, _exporting })
    }

    /// A hub of its own, for an agent that another process runs.
    pub(crate) async fn with_no_worker(name: &str) -> Result<Self> {
        let mut scratch = Scratch::new()?;
        let hub = Hub::of_operator(scratch.start_hub().await?);
        Ok(Self { workers: Workers::new(false), hub, name: name.into(), scratch: Some(scratch), _exporting: None })
    }

    pub(crate) fn hub(&self) -> &Hub {
        &self.hub
    }

    pub fn client(&self) -> &Client {
        &self.hub.client
    }

    pub async fn submit(&self, mut request: NewTask, files: &[PathBuf]) -> errandry_client::Result<Task> {
        for path in files {
            request.files.push(self.client().upload_file(Path::new(path)).await?.id);
        }
        self.client().submit(NewTask { to: Some(self.name.clone()), ..request }).await
    }

    pub async fn close(mut self) {
        self.workers.abandon().await;
        match self.scratch {
            Some(scratch) => scratch.close().await,
            None => {
                let _ = self.hub.client.remove_agent(&self.name).await;
                let _ = self.hub.token_file(&self.name).map(std::fs::remove_file);
            }
        }
    }
}
