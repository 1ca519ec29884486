//! How errandry's rate over REST holds on a crowded or a full hub, each measured in turns with an empty one.

use std::time::Duration;

use anyhow::{Result, ensure};
use errandry_client::Client;
use errandry_client::api::{NewBranch, NewFanout, NewTask, TaskState};
use errandry_load::{Dialect, Line, add_agent, median, payload};
use errandry_services::until_within;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::compare::{IN_FLIGHT, Plan, sample};
use crate::echo::AGENT;
use crate::hub;
use crate::report::number;
use crate::system::Stage;

const BRANCHES: usize = 100;
const SETUP_CALLS: usize = 256;
const OTHER: &str = "other";
const DRAINING: Duration = Duration::from_secs(1800);

/// A condition, the ratio in each round, and the least that it should be, or under 0 the most.
pub type Ratio = (String, Vec<f64>, f64);

struct Site {
    stage: Stage,
    operator: Client,
}

pub async fn measure(plan: &Plan) -> Result<Vec<Ratio>> {
    let mut ratios = vec![(
        "A fan-out of 100 against 100 single tasks, in speed".into(),
        Site::new(plan).await?.fan_out(plan).await?,
        1.0,
    )];
    if plan.fill == 0 {
        return Ok(ratios);
    }
    let (agents, tasks) = (number((plan.fill / 100).into()), number(plan.fill.into()));
    let crowded = Site::new(plan).await?;
    let waiting = crowded.add_waiting_agents(plan.fill / 100).await?;
    ratios.push((format!("{agents} agents waiting, against none"), crowded.against_empty(plan).await?, 0.8));
    drop((waiting, crowded));

    let mut full = Site::new(plan).await?;
    full.queue(plan.fill).await?;
    ratios.push((format!("{tasks} tasks queued, against none"), full.against_empty(plan).await?, 0.8));
    eprintln!("finishing them");
    hub::add_worker(&mut full.stage, &full.operator, OTHER).await?;
    until_within(DRAINING, "the queue is empty", async || {
        Ok(full.operator.status().await.map(|it| it.queued + it.working)? == 0)
    })
    .await?;
    ratios.push((format!("{tasks} tasks finished, against none"), full.against_empty(plan).await?, 0.8));
    Ok(ratios)
}

impl Site {
    async fn new(plan: &Plan) -> Result<Self> {
        let mut stage = Stage::new()?;
        let operator = hub::start(&mut stage, &plan.programs, &[])?;
        hub::add_worker(&mut stage, &operator, AGENT).await?;
        Ok(Self { stage, operator })
    }

    async fn rate(&self, time: Duration) -> Result<f64> {
        let measured =
            sample(&self.stage, &hub::calling(&self.stage, Dialect::Rest), IN_FLIGHT[1], time).await?.measured;
        ensure!(measured.errors == 0, "a round trip went wrong: {}", measured.first_error.unwrap_or_default());
        Ok(measured.round_trips_per_second)
    }

    async fn against_empty(&self, plan: &Plan) -> Result<Vec<f64>> {
        let (empty, mut ratios) = (Self::new(plan).await?, Vec::new());
        for site in [self, &empty] {
            site.rate(plan.time() / 3).await?;
        }
        for _ in 0..plan.rounds {
            ratios.push(self.rate(plan.time()).await? / empty.rate(plan.time()).await?);
        }
        Ok(ratios)
    }

    /// Each agent holds a claim open, as an idle worker does.
    async fn add_waiting_agents(&self, agents: u32) -> Result<JoinSet<()>> {
        eprintln!("adding {agents} agents");
        let add = async |number: u32| add_agent(&self.operator, &format!("idle-{number}")).await;
        let (tokens, mut waiting): (Vec<_>, _) =
            (stream::iter(0..agents).map(add).buffered(SETUP_CALLS).try_collect().await?, JoinSet::new());
        for line in tokens.iter().map(|token| Line::new(self.operator.url()).with_token(token)) {
            line.prepare(1).await?;
            waiting.spawn(async move {
                while line.post("/v1/claims?wait=50", &[], "{}".into()).await.is_ok_and(|it| it.0 == 200) {}
            });
        }
        errandry_services::until("they are online", async || {
            Ok(self.operator.status().await?.agents_online > agents.into())
        })
        .await?;
        Ok(waiting)
    }

    async fn queue(&self, tasks: u32) -> Result<()> {
        eprintln!("queueing {tasks} tasks");
        add_agent(&self.operator, OTHER).await?;
        let Some(line) = &self.stage.line else { return Ok(()) };
        let submit = async |_| {
            let task = format!(r#"{{"to":"{OTHER}","key":"{}","input":"{}"}}"#, uuid::Uuid::now_v7(), payload());
            let (status, reply) = line.post("/v1/tasks", &[], task).await?;
            ensure!(status < 300, "a task was refused: {reply}");
            Ok(())
        };
        stream::iter(0..tasks).map(submit).buffer_unordered(SETUP_CALLS).try_collect().await
    }

    async fn fan_out(&self, plan: &Plan) -> Result<Vec<f64>> {
        let singly = async || {
            let task = || NewTask { to: Some(AGENT.into()), input: payload().as_str().into(), ..NewTask::default() };
            let (tasks, start): (Vec<_>, _) = (std::iter::repeat_with(task).take(BRANCHES).collect(), Instant::now());
            let done =
                try_join_all(tasks.into_iter().map(|task| self.operator.submit_and_wait(task, Duration::MAX))).await?;
            ensure!(done.iter().all(|task| task.output == task.input), "a task did not echo");
            Ok(start.elapsed())
        };
        let together = async || {
            let branch = |at: usize| NewBranch {
                name: Some(at.to_string()),
                to: Some(AGENT.into()),
                input: Some(payload().as_str().into()),
                ..<_>::default()
            };
            let (branches, start): (Vec<_>, _) = ((0..BRANCHES).map(branch).collect(), Instant::now());
            let id = self.operator.fan_out(NewFanout { branches: branches.clone(), ..<_>::default() }).await?.id;
            let done = self.operator.wait(&id).await?;
            let outputs = done
                .output
                .decode::<errandry_client::api::FanoutOutput>()?
                .branches
                .into_iter()
                .map(|it| Some(it.output));
            ensure!(
                done.state == TaskState::Completed && outputs.eq(branches.into_iter().map(|it| it.input)),
                "a branch did not echo"
            );
            Ok(start.elapsed())
        };
        let mut ratios = Vec::new();
        for _ in 0..plan.rounds {
            ratios.push(
                median(31, plan.time(), &singly).await?.div_duration_f64(median(31, plan.time(), &together).await?),
            );
        }
        Ok(ratios)
    }
}
