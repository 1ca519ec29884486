//! What the hub holds when the run is over.

use std::collections::HashMap;

use anyhow::{Context, Result};
use errandry_client::Client;
use errandry_client::api::{Event, EventQuery, LogQuery, Task, TaskQuery, TaskState, Timestamp};
use serde_json::Value;

use crate::history::{Answer, ask_within, digest};
use crate::site::{RELAY, WORKER};
use crate::worker::log_lines;

const PAGE: u32 = 1000;

#[derive(Clone, Default)]
pub struct Record {
    pub ask: u64,
    /// Whether a remote agent made it, as the other end of a client's task.
    pub is_relayed: bool,
    /// Whether a schedule made it. All such tasks have one ask.
    pub is_scheduled: bool,
    /// Whether its answer is another task's, as a fan-out's, a plan's or a remote agent's is.
    pub is_second_hand: bool,
    pub state: TaskState,
    pub attempt: u32,
    pub answer: Option<Answer>,
    pub deadline_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    /// How often the log has its submission, this ending, and any other.
    pub logged: [u8; 3],
    /// The places in the log of its first event, and of its ending.
    pub first_event: Option<usize>,
    pub ending_event: Option<usize>,
    /// How many the log has.
    pub claims: u64,
    /// As the hub counts them. A plan has those of its steps.
    pub runs: u64,
    /// The answers in its input.
    pub given: Vec<Answer>,
    /// What the attempt that has completed it wrote to the task's own log, if it is one that writes there.
    pub written: Option<String>,
}

/// A schedule's task, or its note that it has skipped the times from `planned_at` to `through`.
#[derive(Clone, Debug)]
pub struct Firing {
    pub schedule: String,
    pub planned_at: Timestamp,
    pub through: Timestamp,
    pub is_skip: bool,
    pub at: Timestamp,
}

#[derive(Clone, Default)]
pub struct Audit {
    pub tasks: Vec<Record>,
    pub firings: Vec<Firing>,
    /// Each event's digest.
    pub log: Vec<u64>,
}

pub async fn read(operator: &Client) -> Result<Audit> {
    let (mut audit, mut places) = (Audit::default(), HashMap::new());
    let mut query = TaskQuery { limit: Some(PAGE), ..TaskQuery::default() };
    loop {
        let page = operator.tasks(&query).await?;
        for task in page.items {
            let record = record(&task).with_context(|| format!("nobody asked for task {}", task.id))?;
            audit.tasks.push(Record { written: written(operator, &task, &record).await?, ..record });
            if let Some(name) = schedule_of(&task) {
                let firing = started(name, &task);
                audit.firings.push(firing.with_context(|| format!("task {} has the key {:?}", task.id, task.key))?);
            }
            places.insert(task.id, audit.tasks.len() - 1);
        }
        query.after = page.next;
        if query.after.is_none() {
            break;
        }
    }
    let mut query = EventQuery { limit: Some(PAGE), ..EventQuery::default() };
    loop {
        let page = operator.events(&query).await?;
        for event in page.items {
            let place = audit.log.len();
            audit.log.push(digest(&event));
            if event.kind == "hub.schedule_skipped" {
                audit.firings.push(skipped(&event).with_context(|| format!("a skip says {}", event.data.text()))?);
            }
            let Some(task) = event.task.and_then(|id| places.get(&id)).map(|at| &mut audit.tasks[*at]) else {
                continue;
            };
            task.first_event.get_or_insert(place);
            match event.kind.strip_prefix("task.") {
                Some("submitted") => task.logged[0] += 1,
                Some("claimed") => task.claims += 1,
                Some(ending) if ending == task.state.to_string() => {
                    task.logged[1] += 1;
                    task.ending_event = Some(place);
                }
                Some("completed" | "failed" | "canceled") => task.logged[2] += 1,
                _ => {}
            }
        }
        query.after = page.next;
        if query.after.is_none() {
            return Ok(audit);
        }
    }
}

fn record(task: &Task) -> Option<Record> {
    Some(Record {
        ask: ask_within(task.input.text())?,
        is_relayed: task.from == RELAY,
        is_scheduled: schedule_of(task).is_some(),
        is_second_hand: !task.branches.is_empty()
            || !task.steps.is_empty()
            || task.to.as_ref().is_some_and(|to| to.starts_with(RELAY)),
        state: task.state,
        attempt: task.attempt,
        answer: Answer::within(task.output.text()),
        deadline_at: task.deadline_at,
        finished_at: task.finished_at,
        runs: task.spent.map_or(0, |spent| spent.runs),
        given: Answer::all_within(task.input.text()),
        ..Record::default()
    })
}

async fn written(operator: &Client, task: &Task, record: &Record) -> Result<Option<String>> {
    // The other agents keep no log.
    let is_workers = task.agent.as_deref() == Some(WORKER) && record.answer.is_some() && !record.is_second_hand;
    if !is_workers || log_lines(record.ask).is_empty() {
        return Ok(None);
    }
    let entries = operator.log(&task.id, &LogQuery::default()).await?.items;
    Ok(Some(entries.into_iter().filter(|entry| entry.attempt == task.attempt).map(|entry| entry.text).collect()))
}

fn schedule_of(task: &Task) -> Option<&str> {
    task.labels.iter().find_map(|label| label.strip_prefix("schedule:"))
}

fn started(name: &str, task: &Task) -> Option<Firing> {
    let planned_at = task.key.as_ref()?.strip_prefix(&format!("schedule:{name}:"))?.parse().ok()?;
    Some(Firing { schedule: name.into(), planned_at, through: planned_at, is_skip: false, at: task.created_at })
}

fn skipped(event: &Event) -> Option<Firing> {
    let data: Value = event.data.decode().ok()?;
    let time = |field: &str| data[field].as_str()?.parse().ok();
    Some(Firing {
        schedule: data["schedule"].as_str()?.into(),
        planned_at: time("planned_at")?,
        through: time("through")?,
        is_skip: true,
        at: event.created_at,
    })
}
