//! A folder of Google's Agent Development Kit, served by the Python SDK in the user's own Python.

mod process;
mod sdk;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use errandry_client::api::{AgentUpdate, Heartbeat};
use errandry_local::{Connection, ErrorKind, Signals, autostart, names};

pub use self::process::AdkProcess;
use self::process::Place;
use crate::folder_agents::Trial;

/// ADK takes an agent from any of these.
const DEFINITIONS: [&str; 3] = ["agent.py", "__init__.py", "root_agent.yaml"];

pub struct AdkFolder {
    path: PathBuf,
    /// The agent's name on the hub.
    name: String,
}

impl AdkFolder {
    /// With no `name`, the agent has the folder's, as in ADK's own commands.
    pub fn at(path: &Path, name: Option<&str>) -> Result<Self> {
        if !DEFINITIONS.iter().any(|file| path.join(file).is_file()) {
            let what = if path.is_dir() { "has no agent.py" } else { "is not a folder" };
            let fix = "Name the folder of one agent, whose agent.py defines `root_agent`.";
            return Err(ErrorKind::Failed.because(format!("{} {what}", path.display()), fix));
        }
        let path = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        let name = name.map_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into(), str::to_owned);
        names::check(&name)?;
        Ok(Self { path, name })
    }

    /// Serves the agent until a signal comes, on a hub that is started if there is none.
    pub async fn serve(&self, connection: &Connection) -> Result<()> {
        let (mut signals, name) = (Signals::catch()?, self.name.as_str());
        let starting = async { anyhow::Ok((AdkProcess::load(&self.path).await?, autostart::hub(connection).await?)) };
        let Some((mut process, hub)) = signals.unless_signaled(starting).await.transpose()? else { return Ok(()) };
        if hub.client.agent(name).await.is_ok_and(|known| known.protocol.is_some()) {
            let advice = format!("Remove that one with `errandry agent remove {name}`, or give this one a --name.");
            return Err(ErrorKind::Failed.because(format!("{name} is a remote agent on this hub"), advice));
        }
        let storage = path::absolute(connection.folder()?.path())?.join("adk").join(name.to_ascii_lowercase());
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&storage);
        made.with_context(|| format!("cannot make {} for the agent's sessions", storage.display()))?;
        let (_, token) = hub.register(name, &AgentUpdate::default()).await?;
        let working = async {
            let ca_file = connection.ca_file().map(path::absolute).transpose()?;
            process.join(&hub, Place { name, token: &token.secret, ca_file, storage, is_trial: false }).await?;
            process.until_signaled(&mut signals).await
        };
        let ending = working.await;
        if let Some(id) = &token.borrowed {
            let _ = hub.client.clone().with_patience(Duration::ZERO).revoke_token(name, id).await;
        }
        ending
    }

    /// Starts the agent on a hub of its own. The process must be kept for as long as the trial.
    pub async fn start_trial(&self) -> Result<(Trial, AdkProcess)> {
        let (mut process, name) = (AdkProcess::load(&self.path).await?, self.name.as_str());
        let trial = Trial::with_no_worker(name).await?;
        let (_, token) = trial.hub().register(name, &AgentUpdate::default()).await?;
        let place =
            Place { name, token: &token.secret, ca_file: None, storage: process.scratch().into(), is_trial: true };
        process.join(trial.hub(), place).await?;
        // An agent that is starting is as good as there.
        trial.client().heartbeat(name, &Heartbeat::default()).await?;
        Ok((trial, process))
    }
}
