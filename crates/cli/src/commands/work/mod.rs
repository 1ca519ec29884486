//! `errandry work`: turn a command into an agent.

mod log;
mod program;

use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{Agent, Heartbeat, code};
use errandry_client::worker::{OutputFormat, Program, Worker, WorkerError};
use tokio::time::timeout;

use self::log::{Log, Logged};
use super::agent::Settings;
use crate::connection::Connection;
use crate::credentials::{AgentToken, Hub};
use crate::exit::Exit;
use crate::signals::Signals;
use crate::units;

/// How long to wait for a hub that is starting. Once it has answered, it may be away for any time.
const START_PATIENCE: Duration = Duration::from_secs(20);
const GOODBYE_TIME: Duration = Duration::from_secs(1);

const EXAMPLES: &str = "\
Examples:
  errandry work alpha --can review -- claude -p
  errandry work ocr --can ocr --concurrency 4 --rate 100/1h --output json -- ./read-scan.py

The command gets the input on stdin. Its stdout is the output, and its stderr lines are progress.
Exit status 0 completes the task, 65 fails it for good, 75 puts it off, and any other is retried.
Ctrl-C or SIGTERM lets running commands finish. A second one hands their tasks back.";

/// Register an agent, and run a command for each of its tasks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Work {
    /// The agent's name. Several processes with one name are a pool
    name: String,
    #[command(flatten)]
    settings: Settings,
    /// How many commands this process runs at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    concurrency: u16,
    /// The folder in which the command runs
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// How to read the command's stdout
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t = Output::Text)]
    output: Output,
    /// How long after this process dies its tasks go to another; by default the hub decides
    #[arg(long, value_name = "D", value_parser = claim_length)]
    claim: Option<Duration>,
    /// Do not log each task
    #[arg(long, short)]
    quiet: bool,
    /// The command and its arguments. No shell reads them
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
}

fn claim_length(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(24 * 3600);
    Some(units::duration(text)?).filter(|length| allowed.contains(length)).ok_or("a claim lasts 100ms to 1d".into())
}

impl Work {
    pub async fn run(self, connection: &Connection) -> Result<Exit> {
        let program = program::find(&self.command, self.cwd.as_deref())?.output(match self.output {
            Output::Text => OutputFormat::Text,
            Output::Json => OutputFormat::Json,
        });
        let mut signals = Signals::catch()?;
        let joining = async {
            let hub = connection.hub_within(START_PATIENCE).await?;
            let (agent, token) = self.register(&hub).await?;
            anyhow::Ok((hub, agent, token))
        };
        let Some(joined) = signals.unless_signaled(joining).await else { return Ok(Exit::Done) };
        let (hub, agent, token) = joined?;
        let client = hub.client.clone().with_token(&token.secret)?;
        let program = program::with_access(program, &client, &token.secret, connection.ca_file())?;

        let (log, written) = Log::start();
        log.line(greeting(&agent, &client));
        let ending = self.work(client.clone(), program, &log, &mut signals).await;
        drop(log);

        let goodbye = async {
            let leaving = Heartbeat { status: Some("offline".into()), ..Heartbeat::default() };
            let _ = client.with_patience(Duration::ZERO).heartbeat(&agent.name, &leaving).await;
            if let Some(id) = &token.borrowed {
                let _ = hub.client.revoke_token(&agent.name, id).await;
            }
        };
        let _ = tokio::join!(timeout(GOODBYE_TIME, goodbye), timeout(GOODBYE_TIME, written));
        ending.map(|()| Exit::Done).map_err(|error| explain(error, &agent.name))
    }

    async fn register(&self, hub: &Hub) -> Result<(Agent, AgentToken)> {
        let token = hub.token_at_hand(&self.name).await?;
        let registrar = match &token {
            Some(token) if !hub.has_token => hub.client.clone().with_token(&token.secret)?,
            _ => hub.client.clone(),
        };
        let agent = registrar.put_agent(&self.name, &self.settings.update()).await?;
        match token {
            Some(token) => Ok((agent, token)),
            None => Ok((agent, hub.make_token(&self.name, None).await?)),
        }
    }

    async fn work(&self, link: Client, program: Program, log: &Log, signals: &mut Signals) -> Result<(), WorkerError> {
        let handler = Logged { program, log: (!self.quiet).then(|| log.clone()) };
        let notices = log.clone();
        let mut worker = Worker::new(link, handler)
            .concurrency(self.concurrency.into())
            .on_notice(move |notice| notices.line(notice));
        if let Some(length) = self.claim {
            worker = worker.claim_length(length);
        }
        let stop = worker.stopper();
        let mut working = pin!(worker.run());
        if let Some(ending) = signals.unless_signaled(&mut working).await {
            return ending;
        }
        log.line("stopping once the running commands finish; a second signal hands their tasks back");
        stop.drain();
        if let Some(ending) = signals.unless_signaled(&mut working).await {
            return ending;
        }
        log.line("ending the running commands, and handing their tasks back");
        stop.hand_back();
        working.await
    }
}

fn greeting(agent: &Agent, client: &Client) -> String {
    let can = match &agent.capabilities[..] {
        [] => String::new(),
        capabilities => format!(" (can {})", capabilities.join(", ")),
    };
    let paused = format!(", but is paused until `errandry agent resume {}`", agent.name);
    format!("{}{can} is ready for tasks from {}{}", agent.name, client.urls(), if agent.paused { &paused } else { "" })
}

fn explain(error: WorkerError, name: &str) -> anyhow::Error {
    match error {
        WorkerError::Refused(problem) if problem.code == code::UNAUTHORIZED => Exit::Failed.because(
            format!("the hub no longer accepts {name}'s token: {problem}"),
            "The token was revoked or expired, or the agent was removed. Start `work` again with a valid one.",
        ),
        WorkerError::Refused(problem) => errandry_client::Error::Refused(problem).into(),
        error => Exit::Unreachable.because(error, "Nothing is lost: once the hub is back, it queues them again."),
    }
}
