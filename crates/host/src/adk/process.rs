//! The user's Python with an ADK agent in it. `launch.py` is the other end of its two pipes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use errandry_client::worker::ProcessGroup;
use errandry_local::{ErrorKind, Hub, Signals, variable};
use rustix::process::{Pid, Signal, kill_process};
use serde::Serialize;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::sdk;
use crate::program::{self, OWN_ACCESS};

pub struct AdkProcess {
    group: ProcessGroup,
    // Last, so that it outlasts the process.
    scratch: TempDir,
}

/// Where an agent works.
#[derive(Serialize)]
pub(super) struct Place<'a> {
    pub name: &'a str,
    pub token: &'a str,
    pub ca_file: Option<PathBuf>,
    /// The folder for its sessions and artifacts.
    pub storage: PathBuf,
    pub is_trial: bool,
}

impl AdkProcess {
    /// Returns once the agent in `folder`, which is an absolute path, has loaded.
    pub(super) async fn load(folder: &Path) -> Result<Self> {
        let python = python(folder)?;
        let scratch = tempfile::Builder::new().prefix("errandry-").tempdir();
        let scratch = scratch.context("cannot make a temporary folder; set TMPDIR to one that you may write to")?;
        let script = sdk::unpack(scratch.path()).context("cannot write the Python SDK to a temporary folder")?;
        let mut command = Command::new(&python);
        command.arg("-u").arg(script).arg(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        for name in OWN_ACCESS {
            command.env_remove(name);
        }
        let started = ProcessGroup::spawn(command, Some(scratch.path()));
        let mut group = started.with_context(|| format!("cannot start {}", python.display()))?;
        let mut report = String::new();
        BufReader::new(group.leader().stdout.take().context("Python has no stdout")?).read_line(&mut report).await?;
        match serde_json::from_str::<Option<(String, String)>>(&report) {
            Ok(None) => Ok(Self { group, scratch }),
            Ok(Some((what, fix))) => Err(ErrorKind::Failed.because(what, fix)),
            Err(_) => Err(ErrorKind::Failed.because(
                format!("{} did not load the agent", python.display()),
                "See what it has printed above. It must be Python 3.11 or later; ERRANDRY_PYTHON names another.",
            )),
        }
    }

    /// A folder that is removed with it.
    pub(super) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Has the agent take tasks. Its token goes through the pipe, so that the programs of its tools do not inherit it.
    pub(super) async fn join(&mut self, hub: &Hub, place: Place<'_>) -> Result<()> {
        let mut order = serde_json::to_value(place)?;
        order["urls"] = hub.urls().into();
        let mut stdin = self.group.leader().stdin.take().context("Python has no stdin")?;
        stdin.write_all(format!("{order}\n").as_bytes()).await.context("the agent's Python has ended")
    }

    /// Waits for its end, which is an error unless it was asked to stop.
    pub async fn ended(&mut self) -> Result<()> {
        let status = self.group.leader().wait().await?;
        if status.success() {
            return Ok(());
        }
        Err(ErrorKind::Failed
            .because(format!("the agent's Python has ended, with {status}"), "See what it has printed above."))
    }

    /// Passes each signal on until it ends. The first lets its tasks finish, and the second hands them back.
    pub(super) async fn until_signaled(&mut self, signals: &mut Signals) -> Result<()> {
        loop {
            if let Some(ending) = signals.unless_signaled(self.ended()).await {
                return ending;
            }
            let _ = Pid::from_raw(self.group.id().cast_signed()).map(|id| kill_process(id, Signal::TERM));
        }
    }
}

fn python(folder: &Path) -> Result<OsString> {
    let own = Some(folder.join(".venv/bin/python")).filter(|python| python.exists());
    let name = variable("ERRANDRY_PYTHON").map(PathBuf::from).or(own).unwrap_or_else(|| "python3".into());
    program::find(name.as_os_str(), None).map_err(|_| {
        let fix = "Install Python 3.11 or later with google-adk, or name one with ERRANDRY_PYTHON.";
        ErrorKind::Failed.because(format!("--adk needs Python, and {} cannot be found or run", name.display()), fix)
    })
}
