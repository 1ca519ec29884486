//! The agents, teams, resources and schedules that a settings file declares, and that `serve` brings up around its hub.
//!
//! Each runs as a process of its own, most of them as the `errandry` command that a user would otherwise type. So one that
//! crashes takes no other with it, and a key in the file means what its flag does.

mod agent;
mod process;
mod reader;
mod restarts;
mod schedule;
mod team;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use errandry_client::api::{AgentUpdate, ResourceUpdate, code};
use errandry_files::SettingsFile;
use errandry_local::{ErrorKind, Hub, names};
use futures_util::future::{join_all, try_join_all};
use serde::Deserialize;
use toml::Spanned;

pub use self::agent::{Hosted, TokenCommand};
use self::process::{Process, Site};
pub use self::reader::Binary;
use self::reader::{Reader, Table};
use self::schedule::DeclaredSchedule;
use crate::log::Log;

/// What a project calls its settings file.
pub const PROJECT_FILE: &str = "errandry.toml";
const STOP_SECONDS: f64 = 5.0;
/// How long a schedule waits for an agent that it needs to say what it can do.
const DESCRIBING_TIME: Duration = Duration::from_secs(60);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declared<A> {
    agents: Table<A>,
    teams: Table<Table<toml::Value>>,
    resources: Table<ResourceUpdate>,
    schedules: Table<schedule::Schedule>,
    stop_seconds: Option<Spanned<f64>>,
}

pub struct Supervisor {
    reader: Reader,
    agents: Vec<(Spanned<String>, AgentUpdate)>,
    resources: Table<ResourceUpdate>,
    schedules: Vec<DeclaredSchedule>,
    /// Whether a team, or an agent that gives its own capabilities or tools, is among the processes.
    learns_of_agents: bool,
    processes: Vec<Process>,
    /// How long running tasks have to finish when the hub is told to stop.
    stop_time: Duration,
    pub folders: Vec<Hosted>,
    pub token_commands: Vec<TokenCommand>,
}

impl Supervisor {
    /// Checks all that can be checked with no hub.
    pub fn read(path: &Path, binary: Binary) -> Result<Self> {
        let file = SettingsFile::read(path)?;
        let Declared::<agent::Agent> { agents, teams, resources, schedules, stop_seconds } = file.parse()?;
        let keys = file.parse::<Declared<Table<serde::de::IgnoredAny>>>()?.agents;
        let stop_time = match stop_seconds {
            Some(given) if !(0.0..=86_400.0).contains(given.get_ref()) => {
                return Err(file.fault(given.span().start, "it must be from 0 to 86400").into());
            }
            given => Duration::from_secs_f64(given.map_or(STOP_SECONDS, Spanned::into_inner)),
        };
        let mut reader = Reader { file, binary, secrets: ["PGPASSWORD".into()].into() };
        let (mut updates, mut processes, mut folders, mut token_commands) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for ((name, agent), keys) in agents.into_iter().zip(keys.values()) {
            check_name(name.get_ref(), &updates).map_err(|error| reader.blame(&name, error))?;
            let agent = agent::read(&mut reader, &name, agent, keys)?;
            processes.extend(agent.process);
            folders.extend(agent.folder);
            token_commands.extend(agent.token_command);
            updates.push((name, agent.update));
        }
        let describes_itself =
            |update: &AgentUpdate| update.capabilities.is_none() || matches!(update.endpoint, Some(Some(_)));
        let learns_of_agents = !teams.is_empty() || updates.iter().any(|(_, update)| describes_itself(update));
        let schedules = schedules.into_iter().map(|(name, keys)| schedule::read(&reader, name, keys));
        let schedules = schedules.collect::<Result<_>>()?;
        for (name, keys) in teams {
            processes.push(team::read(&mut reader, &name, keys)?);
        }
        Ok(Self {
            reader,
            agents: updates,
            resources,
            schedules,
            learns_of_agents,
            processes,
            stop_time,
            folders,
            token_commands,
        })
    }

    /// The agents that it runs, its teams' aside.
    pub fn workers(&self) -> impl Iterator<Item = &str> {
        self.agent_processes().map(|process| process.name.as_str())
    }

    fn agent_processes(&self) -> impl Iterator<Item = &Process> {
        self.processes.iter().filter(|process| self.agents.iter().any(|(name, _)| *name.get_ref() == process.name))
    }

    /// Its coding agents, each with the fault if its program is missing.
    pub fn coders(&self) -> impl Iterator<Item = (&str, Option<anyhow::Error>)> {
        let coders = self.processes.iter().filter(|process| process.coder.is_some());
        coders.map(|process| (process.name.as_str(), process.missing_program()))
    }

    pub fn is_empty(&self) -> bool {
        self.agents.is_empty() && self.resources.is_empty() && self.schedules.is_empty() && self.processes.is_empty()
    }

    /// Makes the hub's agents, resources and schedules those of the file. Others that it has stay as they are.
    pub async fn declare(&self, hub: &Hub, log: &Log) -> Result<()> {
        for (name, update) in &self.resources {
            hub.client.put_resource(name.get_ref(), update).await.map_err(|error| self.reader.blame(name, error))?;
        }
        let declare = async |(name, update): &(Spanned<String>, AgentUpdate)| {
            let agent =
                hub.client.put_agent(name.get_ref(), update).await.map_err(|error| self.reader.blame(name, error))?;
            if let Some(fault) = agent.fault {
                log.line(format!("{} is offline: {fault}. The hub keeps checking, and its tasks wait", agent.name));
            }
            anyhow::Ok(())
        };
        try_join_all(self.agents.iter().map(declare)).await?;
        for schedule in &self.schedules {
            match schedule.put(&hub.client).await {
                Err(error) if self.may_pass(&error) => {}
                declared => declared.map_err(|error| schedule.explain(&self.reader, error))?,
            }
        }
        let starting = self.agent_processes().filter(|process| process.missing_program().is_none());
        join_all(starting.map(|process| process.show_presence(hub, true))).await;
        Ok(())
    }

    /// Whether a schedule's refusal may pass once the processes have started.
    fn may_pass(&self, error: &errandry_client::Error) -> bool {
        self.learns_of_agents && (error.is(code::UNKNOWN_AGENT) || error.is(code::UNKNOWN_TOOL))
    }

    async fn declare_late_schedules(&self, hub: &Hub, log: &Log) {
        let end = tokio::time::Instant::now() + DESCRIBING_TIME;
        for schedule in self.schedules.iter().filter(|_| self.learns_of_agents) {
            while let Err(error) = schedule.put(&hub.client).await {
                if !self.may_pass(&error) || tokio::time::Instant::now() >= end {
                    let cause = schedule.explain(&self.reader, error);
                    log.line(format!("the schedule {} is not set: {cause:#}", schedule.name.get_ref()));
                    break;
                }
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }

    /// Runs the processes until `dismissed` ends, and then until they have. A further signal hurries them.
    pub async fn supervise(
        &self,
        hub: &Hub,
        ca_file: Option<PathBuf>,
        log: &Log,
        dismissed: impl Future<Output = ()>,
    ) -> Result<()> {
        let site = Site { hub, secrets: &self.reader.secrets, ca_file, logs_json: log.is_json() };
        let declaring = async {
            self.declare_late_schedules(hub, log).await;
            std::future::pending().await
        };
        tokio::select! {
            ending = restarts::keep_running(&self.processes, &site, self.stop_time, log, dismissed) => ending,
            never = declaring => never,
        }
    }
}

fn check_name(name: &str, earlier: &[(Spanned<String>, AgentUpdate)]) -> Result<()> {
    match earlier.iter().find(|(other, _)| other.get_ref().eq_ignore_ascii_case(name)) {
        Some((other, _)) => {
            let message = format!("{name} and {} are one agent, since names ignore case", other.get_ref());
            Err(ErrorKind::Usage.because(message, "Rename one."))
        }
        None => names::check(name),
    }
}
