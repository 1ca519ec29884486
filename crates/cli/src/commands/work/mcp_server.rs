//! `errandry work --mcp`: an MCP server on stdio as a worker.

use anyhow::{Context, Result};
use errandry_client::api::{AgentUpdate, Description, code};
use errandry_client::worker::Secrets;
use errandry_host::{Log, program};
use errandry_local::{Connection, ErrorKind, Signals};
use errandry_mcp::{Launch, StdioServer};

use super::Work;
use crate::exit::Exit;

/// The most capabilities that an agent may have.
const CAPABILITIES: usize = 100;

impl Work {
    pub(super) async fn run_mcp_server(self, connection: &Connection) -> Result<Exit> {
        let (name, arguments) = self.command.split_first().context("no command was given")?;
        program::check_folder(self.cwd.as_deref())?;
        let log = Log::start(self.log_format.is_json()?).0.of(&self.name, false);
        let server_log = log.clone();
        let launch = Launch {
            program: program::find(name, self.cwd.as_deref())?,
            arguments: arguments.into(),
            directory: self.cwd.clone(),
            withheld: program::OWN_ACCESS.map(String::from).into(),
            secrets: Secrets::new(self.secret_values()?),
            idempotent: self.idempotent,
            log: Box::new(move |line| server_log.line(line)),
        };
        let Some(started) = Signals::catch()?.unless_signaled(StdioServer::start(launch)).await else {
            return Ok(Exit::Done);
        };
        let advice = "Run the command by itself. It must stay up, and speak MCP on its stdin and stdout.";
        let (server, about) = started.map_err(|fault| ErrorKind::Failed.because(fault, advice))?;

        let flags = self.settings.update()?;
        let joined = match self.join_as(Self::describing(&flags, about.clone(), true), connection).await {
            Err(error) if error.downcast_ref().is_some_and(is_forbidden) => {
                self.join_as(Self::describing(&flags, about, false), connection).await?
            }
            joined => joined?,
        };
        let Some(joined) = joined else { return Ok(Exit::Done) };
        let registrar = joined.hub.client.clone();
        let keeping = server.keep_running(async |about| {
            // Only what the server says is set again, so that what the operator has changed meanwhile stays.
            let AgentUpdate { tools, capabilities, version, .. } = Self::describing(&flags, about, true);
            let update = AgentUpdate { tools, capabilities, version, ..AgentUpdate::default() };
            let stored = match registrar.put_agent(&self.name, &update).await {
                Err(error) if is_forbidden(&error) => {
                    registrar.put_agent(&self.name, &AgentUpdate { capabilities: None, ..update }).await
                }
                stored => stored,
            };
            stored.err().into_iter().for_each(|error| log.line(format!("the hub did not take its new tools: {error}")));
        });
        tokio::select! {
            exit = self.serve(server.clone(), joined, false) => exit,
            () = keeping => Ok(Exit::Failed),
        }
    }

    /// The flags come first. The names of its tools are also capabilities, but an agent's own token cannot set those.
    fn describing(flags: &AgentUpdate, about: Description, adds_capabilities: bool) -> AgentUpdate {
        let mut update = flags.clone();
        if adds_capabilities {
            let all = update.capabilities.get_or_insert_default();
            for name in about.capabilities {
                if all.len() < CAPABILITIES && !all.iter().any(|known| known.eq_ignore_ascii_case(&name)) {
                    all.push(name);
                }
            }
        }
        let description = update.description.or(Some(about.description));
        AgentUpdate { tools: Some(about.tools), version: Some(about.version), description, ..update }
    }
}

fn is_forbidden(error: &errandry_client::Error) -> bool {
    error.is(code::FORBIDDEN)
}
