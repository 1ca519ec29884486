//! The operator's schedules, which fire for as long as the faults go on.

use std::time::Duration;

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{NewTask, ScheduleUpdate, Timestamp};
use errandry_services::until_within;

use crate::history::{History, Timetable, Told};
use crate::site::WORKER;

/// With their intervals in milliseconds. Most outages are longer than the first, and most runs shorter than the last.
const SCHEDULES: [(&str, i64); 3] = [("often", 100), ("odd", 333), ("seldom", 1000)];
/// All their runs have this ask. No caller counts so far, and the worker answers it at once.
const ASK: u64 = 1_000_000_000_100;

pub async fn start(operator: &Client) -> Result<()> {
    let input = format!("ask:{ASK};");
    let task = NewTask { to: Some(WORKER.into()), input: input.as_str().into(), ..NewTask::default() };
    for (name, every_ms) in SCHEDULES {
        let every_seconds = Some(every_ms as f64 / 1000.0);
        let update = ScheduleUpdate { every_seconds, task: Some(task.clone()), ..ScheduleUpdate::default() };
        operator.put_schedule(name, &update).await?;
    }
    Ok(())
}

/// A pause drops the times that are due, so each schedule first gets `patience` to catch up with the present.
pub async fn stop(operator: &Client, history: &History, patience: Duration) -> Result<()> {
    let until = Timestamp::now();
    for (name, every_ms) in SCHEDULES {
        let is_past = async || Ok(operator.schedule(name).await.is_ok_and(|it| it.next_at.is_none_or(|at| at > until)));
        // If it never does, the check names the times that are missing.
        let _ = until_within(patience, "the schedule has caught up", is_past).await;
        let pause = ScheduleUpdate { paused: Some(true), ..ScheduleUpdate::default() };
        let from = operator.put_schedule(name, &pause).await?.created_at;
        history.note(Told::Scheduled(Timetable { name, every_ms, from, until }));
    }
    Ok(())
}
