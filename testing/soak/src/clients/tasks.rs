//! Callers over HTTP, and a worker that reports too late.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use errandry_client::Client;
use errandry_client::api::{ClaimRequest, FanoutOutput, NewBranch, NewFanout, NewTask, Task, TaskResult};
use errandry_client::worker::Link;
use errandry_load::{Dialect, Line};
use tokio::time::timeout;

use crate::history::{Answer, History, Told, ask_within};
use crate::site::WORKER;
use crate::worker;

pub const DEADLINE_SECONDS: u32 = 8;
pub const LAGGARD: &str = "laggard";
const BRANCHES: usize = 25;
/// A caller then goes on to its next ask, and the audit finds what became of this one.
const PATIENCE: Duration = Duration::from_millis(600);

pub fn deadline(ask: u64) -> Option<f64> {
    Some(if worker::hangs(ask) { 0.5 } else { DEADLINE_SECONDS.into() })
}

pub fn task(history: &History, agent: &str) -> (u64, NewTask) {
    let (ask, text) = history.ask();
    (
        ask,
        NewTask {
            to: Some(agent.into()),
            input: text.as_str().into(),
            deadline_seconds: deadline(ask),
            ..<_>::default()
        },
    )
}

/// The SDK repeats it under its key until it gets an answer.
pub async fn ask(history: Arc<History>, client: Client, agent: &str) -> Result<()> {
    let (ask, task) = task(&history, agent);
    let mut task = client.submit_and_wait(task, if ask % 2 == 0 { Duration::ZERO } else { PATIENCE }).await?;
    history.note_task(ask, &task);
    if ask % 101 == 0 {
        history.note_task(ask, &client.cancel(&task.id, None).await?);
    }
    if !task.state.is_final() {
        task = timeout(PATIENCE, client.wait(&task.id)).await??;
        history.note_task(ask, &task);
    }
    Ok(())
}

pub async fn fan_out(history: Arc<History>, client: Client) -> Result<()> {
    let ((ask, whole), parts): (_, Vec<_>) =
        (task(&history, WORKER), (0..BRANCHES).map(|_| task(&history, WORKER)).collect());
    let branch = |(ask, part): (u64, NewTask)| NewBranch {
        name: Some(ask.to_string()),
        to: part.to,
        input: Some(part.input),
        deadline_seconds: part.deadline_seconds,
        ..NewBranch::default()
    };
    let fanout =
        client.fan_out(NewFanout { branches: parts.into_iter().map(branch).collect(), ..whole.into() }).await?;
    history.note(Told::Stored(ask));
    let fanout = client.wait(&fanout.id).await?;
    history.note_task(ask, &fanout);
    for branch in fanout.output.decode::<FanoutOutput>()?.branches {
        history.note_state(branch.name.parse()?, branch.state, branch.output.text());
    }
    Ok(())
}

/// It is sent once. Hanging up cancels an MCP call, which the audit then sees too.
pub async fn call(history: Arc<History>, line: Line, dialect: Dialect) -> Result<()> {
    let (ask, text) = history.ask();
    if let Some(answer) = Answer::within(&timeout(4 * PATIENCE, dialect.call(&line, WORKER, &text)).await??) {
        history.note(Told::Answered(ask, answer));
    }
    Ok(())
}

/// Lets a claim lapse, claims the task again, and then reports for both attempts.
pub async fn report_late(history: Arc<History>, client: Client) -> Result<()> {
    let claim = async |claim_seconds| {
        let request = ClaimRequest { claim_seconds: Some(claim_seconds), ..ClaimRequest::default() };
        anyhow::Ok(client.claim(&request, 4 * PATIENCE).await?.tasks.pop())
    };
    let report = async |task: &Task| {
        let ask = ask_within(task.input.text()).context("nobody asked for it")?;
        let output = Some(Answer::text(ask, task.attempt).as_str().into());
        let result = TaskResult { id: task.id.clone(), attempt: task.attempt, output, ..TaskResult::default() };
        let request = ClaimRequest { max: Some(0), results: vec![result], ..ClaimRequest::default() };
        anyhow::Ok(client.claim(&request, Duration::ZERO).await?.results.iter().any(|it| it.accepted).then_some(ask))
    };
    let (ask, new) = task(&history, LAGGARD);
    history.note_task(ask, &client.submit(new).await?);
    let first = claim(0.1).await?.context("no task came")?;
    while let Some(next) = claim(5.0).await? {
        let is_the_same = next.id == first.id;
        if is_the_same && let Some(ask) = report(&first).await? {
            history.note(Told::StaleAccepted(ask));
        }
        report(&next).await?;
        if is_the_same {
            break;
        }
    }
    Ok(())
}
