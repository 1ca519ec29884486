//! What plans and schedules cost, on SQLite: a step's start, a large plan against as many tasks, and idle schedules.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use errandry_client::Client;
use errandry_client::api::{Json, NewPlan, NewStep, NewTask, PlanOutput, ScheduleUpdate, TaskState};
use errandry_client::worker::{Claim, Fault, Outcome, Worker};
use errandry_load::{add_agent, milliseconds, payload, usage};
use errandry_services::Hub;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use crate::echo::AGENT;
use crate::hub;
use crate::report::{self, spread};
use crate::scale::Ratio;
use crate::system::Stage;

const STEPS: usize = 1000;
const SCHEDULES: usize = 10_000;
const SETUP_CALLS: usize = 256;
/// Linux counts CPU time in hundredths of a second, so the least that shows in this time is 1 ms a second.
const IDLE: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Alone {
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=20))]
    rounds: u8,
    /// The binary to measure
    #[arg(long)]
    errandry: PathBuf,
}

impl Alone {
    pub async fn run(self) -> Result<()> {
        println!("{}", report::plans(measure(&self.errandry, self.rounds).await?));
        Ok(())
    }
}

struct Site {
    stage: Stage,
    operator: Client,
    process: u32,
}

pub async fn measure(errandry: &Path, rounds: u8) -> Result<Vec<Ratio>> {
    let site = Site::new(errandry).await?;
    let starts = site.step_starts(rounds).await?;
    let mut rows = vec![("p50 from a step's end to the next one's start, ms".into(), starts, -5.0)];
    rows.extend(
        site.against_tasks("A chain of 1,000 steps against 1,000 tasks in turn", chain(&[AGENT]), 1, rounds).await?,
    );
    rows.extend(site.against_tasks("A fan of 1,000 steps against 1,000 tasks at once", fan(), STEPS, rounds).await?);
    drop(site);
    let idle = idle_schedules(errandry, rounds).await?;
    rows.push(("What 10,000 idle schedules add to the hub's CPU time, ms a second".into(), idle, -1.0));
    Ok(rows)
}

fn task() -> NewTask {
    NewTask { to: Some(AGENT.into()), input: payload().as_str().into(), ..NewTask::default() }
}

fn step(place: usize, agent: &str, after: impl IntoIterator<Item = usize>) -> NewStep {
    let after = after.into_iter().map(|earlier| earlier.to_string()).collect();
    NewStep { name: Some(place.to_string()), to: Some(agent.into()), after, ..NewStep::default() }
}

/// The agents take turns.
fn chain(agents: &[&str]) -> Vec<NewStep> {
    (0..STEPS).map(|place| step(place, agents[place % agents.len()], place.checked_sub(1))).collect()
}

/// One step releases all the others but the last, which waits for them.
fn fan() -> Vec<NewStep> {
    let middle = 1..STEPS - 1;
    let last = NewStep { input: Some(Json::from("{{input}}")), ..step(middle.end, AGENT, middle.clone()) };
    [step(0, AGENT, None)].into_iter().chain(middle.map(|place| step(place, AGENT, Some(0)))).chain([last]).collect()
}

/// Both hubs are watched over the same seconds.
async fn idle_schedules(errandry: &Path, rounds: u8) -> Result<Vec<f64>> {
    let (full, empty) = (Site::new(errandry).await?, Site::new(errandry).await?);
    let daily = ScheduleUpdate { every_seconds: Some(86_400.0), task: Some(task()), ..ScheduleUpdate::default() };
    let add = async |number| full.operator.put_schedule(&format!("idle-{number}"), &daily).await.map(drop);
    stream::iter(0..SCHEDULES).map(add).buffer_unordered(SETUP_CALLS).try_collect::<()>().await?;
    // The checkpoint that follows those writes is no part of idling.
    sleep(IDLE / 2).await;
    let mut added = Vec::new();
    for _ in 0..rounds {
        let before = (full.cpu()?, empty.cpu()?);
        sleep(IDLE).await;
        let (with, without) = (full.cpu()? - before.0, empty.cpu()? - before.1);
        eprintln!("CPU time in {IDLE:?}: {with:?} with idle schedules, and {without:?} with none");
        added.push(milliseconds(with.saturating_sub(without)) / IDLE.as_secs_f64());
    }
    Ok(added)
}

impl Site {
    async fn new(errandry: &Path) -> Result<Self> {
        let mut stage = Stage::new()?;
        let mut hub = Hub::start(errandry, &stage.folder.path().join("hub"), &[])?;
        let process = hub.server().context("the hub has ended")?.id();
        let operator = Client::new(&hub.url())?.with_token(&hub.operator_token()?)?;
        stage.keep(hub);
        let mut site = Self { stage, operator, process };
        hub::add_worker(&mut site.stage, &site.operator, AGENT).await.map(|()| site)
    }

    fn cpu(&self) -> Result<Duration> {
        usage::cpu_time(self.process).context("cannot read the hub's CPU time")
    }

    /// The time that it takes, and the hub's CPU time.
    async fn cost(&self, work: impl Future<Output = Result<()>>) -> Result<[Duration; 2]> {
        let (cpu, start) = (self.cpu()?, Instant::now());
        timeout(PATIENCE, work).await??;
        Ok([start.elapsed(), self.cpu()? - cpu])
    }

    async fn run_plan(&self, steps: Vec<NewStep>) -> Result<()> {
        let plan = self.operator.submit_plan(NewPlan::new(steps, task())).await?;
        let done = self.operator.wait(&plan.id).await?;
        ensure!(done.state == TaskState::Completed, "a plan is {}: {:?}", done.state, done.error);
        let echoes = done.output.decode::<PlanOutput>()?.steps.iter().filter(|step| step.output == done.input).count();
        ensure!(echoes == STEPS, "only {echoes} steps echoed");
        Ok(())
    }

    async fn run_tasks(&self, at_once: usize) -> Result<()> {
        let one = async |_| {
            let done = self.operator.submit_and_wait(task(), Duration::MAX).await?;
            ensure!(done.output == done.input, "a task did not echo");
            Ok(())
        };
        stream::iter(0..STEPS).map(one).buffer_unordered(at_once).try_collect().await
    }

    async fn against_tasks(&self, title: &str, steps: Vec<NewStep>, at_once: usize, rounds: u8) -> Result<[Ratio; 2]> {
        // This opens the connections, which a plan has no need of.
        self.cost(self.run_tasks(at_once)).await?;
        let mut rows = ["time", "the hub's CPU time"].map(|unit| (format!("{title}, in {unit}"), Vec::new(), -2.0));
        for _ in 0..rounds {
            let plan = self.cost(self.run_plan(steps.clone())).await?;
            let tasks = self.cost(self.run_tasks(at_once)).await?;
            eprintln!("{title}: {plan:.2?} and {tasks:.2?}");
            for (row, (plan, tasks)) in rows.iter_mut().zip(plan.into_iter().zip(tasks)) {
                row.1.push(plan.div_duration_f64(tasks));
            }
        }
        Ok(rows)
    }

    /// Two agents' workers run in this process, so that one clock times the whole way from one's handler to the other's.
    /// The hub's own times would leave out the syncs.
    async fn step_starts(&self, rounds: u8) -> Result<Vec<f64>> {
        let (agents, (sender, calls)) = (["even", "odd"], std::sync::mpsc::sync_channel(2 * STEPS));
        let worker = async |name| {
            let client = Client::new(self.operator.url())?.with_token(&add_agent(&self.operator, name).await?)?;
            let sender = sender.clone();
            anyhow::Ok(Worker::new(client, move |claim: Claim| {
                let _ = sender.try_send(Instant::now());
                async move { Ok::<_, Fault>(Outcome::output(claim.task().input.clone())) }
            }))
        };
        let (even, odd) = (worker(agents[0]).await?, worker(agents[1]).await?);
        let measuring = async {
            let mut medians = Vec::new();
            for _ in 0..rounds {
                self.cost(self.run_plan(chain(&agents))).await?;
                let calls: Vec<_> = calls.try_iter().collect();
                ensure!(calls.len() == STEPS, "{STEPS} steps made {} calls", calls.len());
                medians.push(spread(calls.windows(2).map(|pair| milliseconds(pair[1] - pair[0])))[1]);
            }
            Ok(medians)
        };
        tokio::select! {
            medians = measuring => medians,
            ended = async { tokio::try_join!(even.run(), odd.run()) } => bail!("a worker has ended: {ended:?}"),
        }
    }
}
