//! `errandry bench`: measure full, durable round trips over HTTP.

mod amqp;
mod fleet;
mod load;
mod mail;
mod protocols;
mod report;
mod wake;

use std::time::Duration;

use anyhow::{Result, anyhow};
use errandry_load::usage;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::time::{Instant, sleep};

use self::fleet::Fleet;
use self::report::Report;
use crate::connection::Connection;
use crate::exit::Exit;
use crate::scratch::Scratch;
use crate::signals::Signals;
use crate::terminal;

/// The longest that the hub is watched while its workers only wait.
const IDLE_TIME: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  errandry bench --concurrency 1
  errandry bench --backlog 100000 --idle-workers 1000 --json
  errandry bench --mail --backlog 1000000
  errandry bench --protocols
  errandry bench --amqp amqp://guest:guest@127.0.0.1:5672
  errandry bench --database postgres://errandry@db.example.com/errandry?schema=bench

A round trip is a task submitted, claimed, completed and answered, each step stored, and each reply checked.
It runs on a scratch hub, unless --url is given: that hub needs the operator's token, and keeps the finished tasks
for as long as it keeps any. So does a database that --database names. ERRANDRY_URL, ERRANDRY_DATABASE and
ERRANDRY_AMQP are ignored.";

/// Measure how many tasks or messages a second a hub carries, and how fast
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Bench {
    /// Measure mail in place of tasks: its rate, waking a reader, a broadcast and reading an inbox
    #[arg(long)]
    mail: bool,
    /// How many agents a broadcast reaches
    #[arg(long, value_name = "N", requires = "mail", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    team_size: u16,
    /// Measure A2A and MCP beside REST, a call to a remote agent, and the memory of open streams
    #[arg(long, conflicts_with = "mail")]
    protocols: bool,
    /// How many streams to open
    #[arg(long, value_name = "N", requires = "protocols", default_value_t = 2000, value_parser = clap::value_parser!(u16).range(..=10_000))]
    streams: u16,
    /// How many round trips are in flight
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    concurrency: u16,
    /// How long to measure, after a short warm-up
    #[arg(long, value_name = "N", default_value = "5", value_parser = seconds)]
    seconds: Duration,
    /// First queue this many tasks for other agents, or with --mail pass this many messages through the inbox
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=10_000_000))]
    backlog: u32,
    /// Keep this many other agents waiting for tasks, and report what that alone costs the hub
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=10_000))]
    idle_workers: u16,
    /// Run the scratch hub on this PostgreSQL database, and also measure how fast it wakes a second hub
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Measure round trips between RabbitMQ agents on this broker, then drain a queue of 10,000 requests, or of --backlog
    #[arg(long, value_name = "URL", conflicts_with_all = ["mail", "protocols", "idle_workers", "database"])]
    amqp: Option<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(3600);
    crate::units::duration(text).ok().filter(|time| allowed.contains(time)).ok_or("give from 0.1 to 3600 seconds")
}

/// The load takes half of the cores, and leaves the rest to a hub on the same machine.
pub fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).max(1))
}

impl Bench {
    pub async fn run(self, connection: &Connection, json: bool) -> Result<Exit> {
        if self.database.is_some() && connection.url.is_some() {
            return Err(Exit::Usage.because(
                "--database does not go with --url",
                "Give --url to measure a running hub, or --database to measure a scratch hub on that database.",
            ));
        }
        if self.protocols && connection.url.is_some() {
            let advice = "Leave --url out: the hub has to reach a remote agent on this machine's loopback.";
            return Err(Exit::Usage.because("--protocols runs on a scratch hub only", advice));
        }
        if self.amqp.is_some() && connection.url.is_some() {
            let advice = "Leave --url out: the run uses queues of its own, which a running hub does not read.";
            return Err(Exit::Usage.because("--amqp runs on a scratch hub only", advice));
        }
        // Each caller and each idle worker holds a socket. A limit that cannot be raised shows up as errors.
        let files = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

        let mut signals = Signals::catch()?;
        let mut report = Report {
            concurrency: self.concurrency,
            payload_bytes: load::PAYLOAD_BYTES,
            backlog: self.backlog,
            idle_workers: self.idle_workers,
            ..Report::default()
        };
        let ending = if connection.url.is_some() {
            let mut fleet = Fleet::new(connection.hub().await?.client);
            let ending = signals.unless_signaled(self.measure(&mut fleet, None, &mut report)).await;
            fleet.disband().await;
            ending
        } else if let Some(url) = &self.amqp {
            let mut scratch = Scratch::new()?;
            let broker = amqp::Broker::connect(url, &mut scratch).await?;
            let ending = signals.unless_signaled(broker.measure(&mut scratch, self.seconds, &mut report)).await;
            scratch.close().await;
            broker.clean_up().await;
            ending
        } else {
            let (mut scratch, mut fleet) = (Scratch::new()?, None);
            let ending = signals.unless_signaled(self.measure_scratch(&mut scratch, &mut fleet, &mut report)).await;
            match fleet {
                // A database outlasts the scratch folder.
                Some(fleet) if self.database.is_some() => fleet.disband().await,
                Some(mut fleet) => fleet.halt().await,
                None => {}
            }
            scratch.close().await;
            ending
        };
        ending.unwrap_or_else(|| Err(anyhow!("the benchmark was interrupted, and has cleaned up")))?;

        if json { terminal::json(&report) } else { report.print() }?;
        match report.errors() {
            Some((count, error)) => Err(Exit::Failed.because(
                format!("{count} round trips went wrong; the first: {error}"),
                "The figures count only those that went right. Try a lower --concurrency.",
            )),
            None => Ok(Exit::Done),
        }
    }

    /// Leaves its agents in `fleet`, where they can be cleaned up after an interruption.
    async fn measure_scratch(
        &self,
        scratch: &mut Scratch,
        fleet: &mut Option<Fleet>,
        report: &mut Report,
    ) -> Result<()> {
        if let Some(url) = &self.database {
            scratch.use_database(url);
        }
        let started = Instant::now();
        let operator = scratch.start_hub().await?;
        operator.health().await?;
        report.ready_ms = Some(load::milliseconds(started.elapsed()));
        let hub = scratch.hub_id();
        report.idle_memory_mb = hub.and_then(usage::resident_mb);
        let fleet = fleet.insert(Fleet::new(operator));
        self.measure(fleet, hub, report).await?;
        fleet.halt().await;
        report.peak_memory_mb = hub.and_then(usage::peak_resident_mb);
        if self.database.is_some() && report.tasks.is_some() {
            let second = scratch.start_second_hub().await?;
            let (agent, token) = fleet.add_sleeper().await?;
            let median = wake::median(&fleet.operator, &second.with_token(&token)?, &agent, self.seconds).await?;
            report.cross_hub_wake_p50_ms = Some(load::milliseconds(median));
        }
        Ok(())
    }

    async fn measure(&self, fleet: &mut Fleet, hub: Option<u32>, report: &mut Report) -> Result<()> {
        if self.backlog > 0 && !self.mail {
            terminal::note(&format!("queueing {} tasks for other agents", self.backlog));
            fleet.queue_backlog(self.backlog).await?;
        }
        if self.idle_workers > 0 {
            terminal::note(&format!("starting {} idle workers", self.idle_workers));
            fleet.start_idle(self.idle_workers).await?;
            if let Some(before) = hub.and_then(usage::cpu_time) {
                let started = Instant::now();
                sleep(self.seconds.min(IDLE_TIME)).await;
                let used = hub.and_then(usage::cpu_time).map(|after| after.saturating_sub(before));
                report.idle_cpu_percent =
                    used.map(|used| (used.div_duration_f64(started.elapsed()) * 1e4).round() / 1e2);
            }
        }
        let Self { concurrency, seconds: time, .. } = *self;
        if self.mail {
            let plan = mail::Plan { concurrency, time, old_messages: self.backlog, team: self.team_size };
            report.mail = Some(mail::measure(fleet, &plan).await?);
        } else if self.protocols {
            let plan = protocols::Plan { concurrency, time, streams: self.streams, hub };
            report.protocols = Some(protocols::measure(fleet, &plan).await?);
        } else {
            let echo = fleet.start_echo(concurrency).await?;
            report.tasks = Some(load::of_tasks(&fleet.operator, echo, concurrency, time).await?);
        }
        Ok(())
    }
}
