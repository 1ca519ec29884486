//! Adding, changing, showing and removing schedules, which only the operator may do.

use serde_json::json;

use super::{Schedule, Timing, Work};
use crate::declaration::Source;
use crate::page::{self, ROWS};
use crate::tx::Reads;
use crate::{Caller, Code, Name, Refusal, Result, Span, Step, task};

const ACTION: &str = "manage schedules";

/// `None` leaves a field as it is.
#[derive(Clone, Debug, Default)]
pub struct Update {
    pub cron: Option<String>,
    pub zone: Option<String>,
    pub every: Option<Span>,
    pub work: Option<Work>,
    pub paused: Option<bool>,
}

impl Update {
    fn timing(&self, stored: Option<&Timing>) -> Result<Timing> {
        let (old_pattern, old_zone) = match stored {
            Some(Timing::Cron { pattern, zone }) => (Some(pattern), zone.as_str()),
            _ => (None, "UTC"),
        };
        let zone = self.zone.clone().unwrap_or_else(|| old_zone.into());
        Ok(match (self.every, self.cron.as_ref().or(old_pattern), stored) {
            (Some(span), ..) => Timing::Every(span),
            (None, Some(pattern), _) => Timing::Cron { pattern: pattern.clone(), zone },
            (None, None, Some(timing)) => timing.clone(),
            (None, None, None) => {
                return Code::Invalid.because("cron: a new schedule needs it, or `every_seconds`").into();
            }
        })
    }
}

/// Adds the schedule or changes it. One whose timing stays the same keeps its next time, even if that has passed.
pub fn put(step: &mut Step<'_>, caller: &Caller, name: &Name, update: &Update) -> Result<Schedule> {
    require_operator(caller)?;
    let (now, stored) = (step.now.wall, step.tx.lock_schedule(name)?);
    if stored.is_none() && update.work.is_none() && update.cron.is_none() && update.every.is_none() {
        return unknown(name).into();
    }
    let timing = update.timing(stored.as_ref().map(|stored| &stored.timing))?;
    if let Some(work) = &update.work {
        task::check(step, caller, &work.request)?;
    }
    let Some(work) = update.work.clone().or_else(|| Some(stored.as_ref()?.work.clone())) else {
        return Code::Invalid.because("task: a new schedule needs it, or `plan`").into();
    };
    let paused = update.paused.unwrap_or(stored.as_ref().is_some_and(|stored| stored.paused));
    let is_retimed = stored.as_ref().is_none_or(|stored| stored.timing != timing);
    if is_retimed && timing.times(now)?.after(now).is_none() {
        return Code::Invalid.because("cron: no time to come fits it").into();
    }
    let mut schedule = match stored.clone() {
        Some(stored) => Schedule { timing, work, paused, ..stored },
        None => Schedule {
            name: name.clone(),
            timing,
            work,
            paused,
            pause_reason: None,
            declared_by: None,
            retired: false,
            next_at: None,
            planned_on: now,
            timed_at: now,
            failures: 0,
            running: None,
            runs: Vec::new(),
            created_at: now,
        },
    };
    let is_toggled = stored.as_ref().is_some_and(|stored| stored.paused != paused);
    if is_toggled {
        (schedule.failures, schedule.pause_reason) = (0, None);
    }
    if is_retimed {
        schedule.timed_at = now;
    }
    let is_only_paused = update.work.is_none() && update.paused == Some(true);
    let is_back = !is_only_paused && std::mem::take(&mut schedule.retired);
    if is_retimed || is_toggled || is_back {
        schedule.plan_next(step)?;
    }
    if stored.as_ref() != Some(&schedule) {
        step.tx.put_schedule(&schedule)?;
        step.agent_event("hub.schedule_set", caller.name(), json!({ "schedule": schedule.name, "paused": paused }))?;
    }
    Ok(schedule)
}

/// Makes it one of those that this file declares, unless it is absent or retired.
pub(crate) fn adopt(step: &mut Step<'_>, name: &Name, source: Source) -> Result<()> {
    let stored = step.tx.lock_schedule(name)?.filter(|it| !it.retired && it.declared_by != Some(source));
    let Some(stored) = stored else { return Ok(()) };
    Ok(step.tx.put_schedule(&Schedule { declared_by: Some(source), ..stored })?)
}

/// It fires no more, and keeps its runs in case it returns.
pub(crate) fn retire(step: &mut Step<'_>, name: &Name) -> Result<()> {
    let Some(stored) = step.tx.lock_schedule(name)? else { return Ok(()) };
    step.tx.put_schedule(&Schedule { retired: true, declared_by: None, next_at: None, ..stored })?;
    step.agent_event("hub.schedule_retired", &Name::operator(), json!({ "schedule": name }))
}

/// For an update that cannot be made yet. The schedule is retired until then, unless it is already as the update has it.
pub(crate) fn retire_if_outdated(step: &mut Step<'_>, name: &Name, update: &Update) -> Result<()> {
    let Some(stored) = step.tx.lock_schedule(name)?.filter(|stored| !stored.retired) else { return Ok(()) };
    let is_current = update.work.as_ref().is_none_or(|work| *work == stored.work)
        && update.paused.is_none_or(|paused| paused == stored.paused)
        && update.timing(Some(&stored.timing))? == stored.timing;
    if is_current { Ok(()) } else { retire(step, name) }
}

/// A run that is under way goes on.
pub fn remove(step: &mut Step<'_>, caller: &Caller, name: &Name) -> Result<()> {
    require_operator(caller)?;
    let schedule = step.tx.lock_schedule(name)?.ok_or_else(|| unknown(name))?;
    step.tx.delete_schedule(name)?;
    step.agent_event("hub.schedule_removed", caller.name(), json!({ "schedule": schedule.name }))
}

pub fn get(reads: &mut dyn Reads, caller: &Caller, name: &Name) -> Result<Schedule> {
    caller.require_operator(ACTION)?;
    Ok(reads.schedule(name)?.ok_or_else(|| unknown(name))?)
}

/// One page by name, and whether there are more.
pub fn list(
    reads: &mut dyn Reads,
    caller: &Caller,
    mut after: Option<Name>,
    limit: usize,
) -> Result<(Vec<Schedule>, bool)> {
    caller.require_operator(ACTION)?;
    let fetch = |reads: &mut (dyn Reads + '_), count| {
        let schedules = reads.schedules(after.as_ref(), count)?;
        after = schedules.last().map(|schedule| schedule.name.clone());
        Ok(schedules)
    };
    page::fill(reads, (limit, ROWS), fetch, |_, schedule| {
        let bytes = 2 * schedule.work.shown.bytes() + 1024 * (1 + schedule.runs.len() as u64);
        Ok(Some((schedule, bytes)))
    })
}

/// Plans anew one slice of the schedules that were planned "later than now", as after the clock was set back. Returns
/// where the next slice begins, if there is one.
pub fn follow_clock(step: &mut Step<'_>, after: Option<&Name>) -> Result<Option<Name>> {
    let (now, listed) = (step.now.wall, step.tx.schedules(after, ROWS)?);
    for ahead in listed.iter().filter(|schedule| schedule.planned_on > now + Span::seconds(1)) {
        if let Some(mut schedule) = step.tx.lock_schedule(&ahead.name)? {
            schedule.plan_next(step)?;
            step.tx.put_schedule(&schedule)?;
        }
    }
    Ok(listed.get(ROWS - 1).map(|schedule| schedule.name.clone()))
}

/// A schedule's tasks are under no budget of the task that made it, so a program that runs for a task cannot make one.
pub(super) fn require_operator(caller: &Caller) -> Result<()> {
    caller.require_operator(ACTION)?;
    if caller.is_at_work() {
        return Code::Forbidden.because(format!("a program that runs for a task may not {ACTION}")).into();
    }
    Ok(())
}

pub(super) fn unknown(name: &Name) -> Refusal {
    Code::NotFound.because(format!("there is no schedule named {name}")).suggest("`errandry schedule list` shows them")
}
