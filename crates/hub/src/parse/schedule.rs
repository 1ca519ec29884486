//! Schedules.

use errandry_api::{self as api, Problem, ScheduleUpdate, limits};
use errandry_core::schedule::{Update, Work};
use errandry_core::task::Submission;
use errandry_core::{Json, Name};

use super::field::*;
use crate::Result;

const SHORTEST_INTERVAL: f64 = 0.1;

pub(crate) fn schedule_name(text: &str) -> Result<Name> {
    named("the schedule's name", text)
}

/// The update has no work yet. That comes apart, so that its tool calls can be checked.
pub(crate) fn schedule(update: ScheduleUpdate) -> Result<(Update, Option<(Submission, Json)>)> {
    let ScheduleUpdate { cron, time_zone, every_seconds, task, plan, paused } = update;
    if every_seconds.is_some() && (cron.is_some() || time_zone.is_some()) {
        return Err(invalid("every_seconds", "it does not go with `cron` or `time_zone`"));
    }
    let shown = ScheduleUpdate { task, plan, ..ScheduleUpdate::default() };
    let text = api::Json::encode(&shown).map_err(|error| invalid("task", error))?.into_text();
    let (field, submission) = match (shown.task, shown.plan) {
        (Some(_), Some(_)) => return Err(invalid("task", "give `task` or `plan`, not both")),
        (Some(task), None) => ("task", Some(super::task(task))),
        (None, plan) => ("plan", plan.map(super::plan)),
    };
    sized(field, text.len(), limits::SCHEDULE_BYTES)?;
    let inside = |problem: Problem| Problem { detail: format!("{field}.{}", problem.detail), ..problem };
    let submission = submission.map(|submission| submission.and_then(repeatable).map_err(inside)).transpose()?;
    let update = Update {
        cron: maybe_word("cron", cron)?,
        zone: maybe_word("time_zone", time_zone)?,
        every: seconds("every_seconds", every_seconds, SHORTEST_INTERVAL..=*POSITIVE.end())?,
        work: None,
        paused,
    };
    Ok((update, submission.map(|submission| (submission, Json::trusted(text)))))
}

pub(crate) fn work((submission, shown): (Submission, Json)) -> Work {
    Work { request: submission.request, input: submission.input, shown }
}

fn repeatable(submission: Submission) -> Result<Submission> {
    let request = &submission.request;
    let of_steps = request.routing.branches().iter().flat_map(|step| step.files.iter().flatten());
    match () {
        () if submission.key.is_some() => Err(invalid("key", "each run has its planned time as its key")),
        () if submission.parent.is_some() => Err(invalid("parent", "a schedule's runs stand alone")),
        () if request.not_before.is_some() => Err(invalid("not_before", "the schedule says when each run starts")),
        () if request.files.iter().chain(of_steps).next().is_some() => {
            Err(invalid("files", "a schedule has none, since retention would remove them"))
        }
        () => Ok(submission),
    }
}
