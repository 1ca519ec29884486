//! A hub, and workers, that run as child processes in a temporary folder and leave nothing behind.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use errandry_client::Client;
use errandry_client::worker::ProcessGroup;
use errandry_files::{DataFolder, read_value};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::{Instant, sleep};

const START_TIME: Duration = Duration::from_secs(30);
const STOP_TIME: Duration = Duration::from_secs(6);
const LOG: &str = "log";
const SETTINGS: &str = "errandry.toml";
const ANY_PORT: &str = "127.0.0.1:0";

pub struct Scratch {
    workers: Vec<ProcessGroup>,
    hub: Option<ProcessGroup>,
    second_hub: Option<ProcessGroup>,
    database: Option<String>,
    broker: Option<String>,
    listen: String,
    // Last, so that it outlasts the processes when this is dropped.
    root: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let root = tempfile::Builder::new().prefix("errandry-").tempdir();
        let root = root.context("cannot make a temporary folder; set TMPDIR to one that you may write to")?;
        Ok(Self {
            workers: Vec::new(),
            hub: None,
            second_hub: None,
            database: None,
            broker: None,
            listen: ANY_PORT.into(),
            root,
        })
    }

    /// Has the hubs keep their data in the PostgreSQL database at `url`, instead of in the folder.
    pub fn use_database(&mut self, url: &str) {
        self.database = Some(url.into());
    }

    /// Has the hubs bridge to the broker at `url`, with these settings.
    pub fn use_broker(&mut self, url: &str, settings: &str) -> Result<()> {
        self.broker = Some(url.into());
        Ok(fs::write(self.root.path().join(SETTINGS), settings)?)
    }

    fn folder(&self) -> DataFolder {
        DataFolder::new(self.root.path().join("data"))
    }

    /// Starts the hub, on the port that it had before if any, and returns the operator's client.
    pub async fn start_hub(&mut self) -> Result<Client> {
        let (hub, operator) = self.serve(&self.listen).await?;
        (self.hub, self.listen) = (Some(hub), operator.url().trim_start_matches("http://").into());
        Ok(operator)
    }

    /// Starts another hub on the same database, and returns the operator's client for it.
    pub async fn start_second_hub(&mut self) -> Result<Client> {
        let (hub, operator) = self.serve(ANY_PORT).await?;
        self.second_hub = Some(hub);
        Ok(operator)
    }

    async fn serve(&self, listen: &str) -> Result<(ProcessGroup, Client)> {
        let folder = self.folder();
        // The address says that the hub is ready, so one from before must not be taken for it.
        let _ = fs::remove_file(folder.address());
        let mut command = self.command()?;
        command.args(["serve", "--listen", listen]);
        // Every user of the machine can read a process's arguments, and the URL may hold a password.
        command.envs(self.database.iter().map(|url| ("ERRANDRY_DATABASE", url)));
        if let Some(url) = &self.broker {
            command.env("ERRANDRY_AMQP", url).arg("--config").arg(self.root.path().join(SETTINGS));
        }
        let mut hub = ProcessGroup::spawn(command, Some(self.root.path())).context("cannot start a hub")?;
        let started = Instant::now();
        loop {
            if let Some(url) = read_value(&folder.address())? {
                let token = read_value(&folder.operator_token())?.unwrap_or_default();
                return Ok((hub, Client::new(&url)?.with_token(&token)?));
            }
            if hub.leader().try_wait()?.is_some() || started.elapsed() > START_TIME {
                bail!("the scratch hub did not start. Its log says:\n{}", self.log());
            }
            sleep(Duration::from_millis(1)).await;
        }
    }

    pub fn hub_id(&self) -> Option<u32> {
        self.hub.as_ref().map(ProcessGroup::id)
    }

    /// Ends the hub with SIGKILL.
    pub async fn kill_hub(&mut self) -> Result<()> {
        if let Some(hub) = &mut self.hub {
            hub.kill();
            hub.leader().wait().await?;
        }
        self.hub = None;
        Ok(())
    }

    /// Starts `errandry work` with these arguments.
    pub fn start_worker(&mut self, arguments: &[&std::ffi::OsStr]) -> Result<()> {
        self.start_worker_in(Path::new("."), arguments)
    }

    /// The same for a worker that runs in `folder`.
    pub fn start_worker_in(&mut self, folder: &Path, arguments: &[&std::ffi::OsStr]) -> Result<()> {
        let mut command = self.command()?;
        command.current_dir(folder).arg("work").args(arguments);
        self.workers.push(ProcessGroup::spawn(command, Some(self.root.path())).context("cannot start a worker")?);
        Ok(())
    }

    /// A folder that goes when this does.
    pub fn path(&self) -> &Path {
        self.root.path()
    }

    /// What the processes have written to stderr.
    pub fn log(&self) -> String {
        fs::read_to_string(self.root.path().join(LOG)).unwrap_or_default()
    }

    /// Stops every process, waits for it, and removes the folder.
    pub async fn close(mut self) {
        // With SIGINT on top of SIGTERM a worker ends its commands, instead of waiting for them.
        for worker in &self.workers {
            let _ = Pid::from_raw(worker.id().cast_signed()).map(|id| kill_process(id, Signal::INT));
        }
        futures_util::future::join_all(self.workers.iter_mut().map(|worker| worker.terminate(STOP_TIME))).await;
        for mut hub in [self.hub.take(), self.second_hub.take()].into_iter().flatten() {
            hub.kill();
            let _ = hub.leader().wait().await;
        }
    }

    /// This binary, cut off from the user's own hub.
    fn command(&self) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe().context("cannot find this program's own file")?);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ERRANDRY_")) {
            command.env_remove(name);
        }
        let log = File::options().create(true).append(true).open(self.root.path().join(LOG))?;
        command.env("ERRANDRY_DATA", self.folder().path()).env("TMPDIR", self.root.path());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        Ok(command)
    }
}
