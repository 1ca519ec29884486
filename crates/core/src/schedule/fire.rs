//! Starting a schedule's runs, and noting what comes of each planned time.

use serde_json::json;

use super::manage::{require_operator, unknown};
use super::{Run, Schedule};
use crate::policy::{SCHEDULE_FAILURES, SCHEDULE_RUNS};
use crate::task::{self, Request, State, Submission, Task, TaskError};
use crate::{Caller, Code, Error, Name, Result, Span, Step, TaskId, Time};

/// How much of an error a schedule keeps.
const REASON_BYTES: usize = 500;

/// Starts a run if the schedule is due. Of several times that have passed, only the last runs.
pub fn fire(step: &mut Step<'_>, name: &Name) -> Result<()> {
    let now = step.now.wall;
    let Some(mut schedule) = step.tx.lock_schedule(name)? else { return Ok(()) };
    let Some(first) = schedule.next_at.filter(|time| *time <= now) else { return Ok(()) };
    let times = match schedule.timing.times(schedule.timed_at) {
        Ok(times) => times,
        Err(refusal) => {
            schedule.pause(step, refusal.detail)?;
            return Ok(step.tx.put_schedule(&schedule)?);
        }
    };
    let planned = times.last_until(first, now);
    if planned > first {
        let missed = (first, times.last_until(first, planned - Span(1)));
        schedule.skip(step, missed, TaskError::new("missed", "no hub was running then, and a later time had come"))?;
    }
    schedule.plan_next(step)?;
    if let Some(unfinished) = schedule.unfinished(step)? {
        let reason = TaskError::new("overlap", format!("the run before, task {unfinished}, had not ended"));
        schedule.skip(step, (planned, planned), reason)?;
    } else {
        match schedule.start(step, planned, &planned.in_utc()) {
            Ok((_, false)) => {}
            Ok((earlier, true)) => {
                let reason = TaskError::new("repeated", format!("this time has run already, as task {}", earlier.id));
                schedule.skip(step, (planned, planned), reason)?;
            }
            // A task with no parent is refused before anything is written.
            Err(Error::Refused(refusal)) => {
                let reason = TaskError::new("refused", errandry_text::clip(&refusal.detail, REASON_BYTES));
                schedule.skip(step, (planned, planned), reason.clone())?;
                schedule.count_failure(step, &reason)?;
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(step.tx.put_schedule(&schedule)?)
}

/// Starts a run beside the planned ones, also while it is paused. Returns it, and whether this key has made it before.
pub fn run_now(step: &mut Step<'_>, caller: &Caller, name: &Name, key: Option<&str>) -> Result<(Task, bool)> {
    require_operator(caller)?;
    let mut schedule = step.tx.lock_schedule(name)?.ok_or_else(|| unknown(name))?;
    if schedule.retired {
        return Code::WrongState
            .because(format!("{name} is retired, since it has left the settings file"))
            .suggest(format!("put it back in that file, or run `errandry schedule resume {name}`"))
            .into();
    }
    let key = key.map_or_else(|| step.id().to_string(), str::to_owned);
    let unfinished = schedule.unfinished(step)?;
    let (task, is_repeat) = schedule.start(step, step.now.wall, &key)?;
    if let Some(unfinished) = unfinished.filter(|_| !is_repeat) {
        return Code::WrongState
            .because(format!("the last run of {name}, task {unfinished}, has not ended"))
            .suggest("wait for it, or cancel it")
            .into();
    }
    step.tx.put_schedule(&schedule)?;
    Ok((task, is_repeat))
}

/// It does nothing for a task that no schedule has started.
pub(crate) fn run_ended(step: &mut Step<'_>, task: &Task) -> Result<()> {
    let Some(name) = &task.schedule else { return Ok(()) };
    let Some(mut schedule) = step.tx.lock_schedule(name)?.filter(|it| it.running == Some(task.id)) else {
        return Ok(());
    };
    schedule.end_run(step, task)?;
    Ok(step.tx.put_schedule(&schedule)?)
}

impl Schedule {
    fn label(&self) -> String {
        format!("schedule:{}", self.name)
    }

    /// The last run, or the retry of a run, if that has not ended.
    fn unfinished(&self, step: &mut Step<'_>) -> Result<Option<TaskId>> {
        // The task is looked at, since a repair may have ended it without a word to the schedule. If it is locked, a command
        // that is ending it has it, and waits for the schedule. So the run ends after this command.
        if let Some(id) = self.running
            && (!step.tx.try_lock_tasks(&[id])? || step.tx.task(id)?.is_some_and(|task| !task.state.is_final()))
        {
            return Ok(Some(id));
        }
        let is_retry_at_work =
            |task: &Task| task.retry_of.is_some() && task.from.is_operator() && !task.state.is_final();
        let latest = step.tx.labelled_tasks(&self.label(), None, SCHEDULE_RUNS)?;
        Ok(latest.into_iter().find(is_retry_at_work).map(|task| task.id))
    }

    fn start(&mut self, step: &mut Step<'_>, planned_at: Time, key: &str) -> Result<(Task, bool)> {
        let label = self.label();
        let mut request = Request { schedule: Some(self.name.clone()), ..self.work.request.clone() };
        if !request.labels.contains(&label) {
            request.labels.push(label.clone());
        }
        let (input, key) = (self.work.input.clone(), Some(format!("{label}:{key}")));
        let submission =
            Submission { request, input, key, parent: None, no_parent: true, request_id: None, trace: None };
        let (task, is_repeat) = task::submit(step, &Caller::operator(), &submission)?;
        if !is_repeat {
            self.running = Some(task.id);
            self.note(Run { planned_at, task: Some(task.id), ..Run::default() });
            // A plan may end as it starts.
            if task.state.is_final() {
                self.end_run(step, &task)?;
            }
        }
        Ok((task, is_repeat))
    }

    fn end_run(&mut self, step: &mut Step<'_>, task: &Task) -> Result<()> {
        let short = |error: &TaskError| TaskError::new(&error.code, errandry_text::clip(&error.message, REASON_BYTES));
        let error = task.error.as_ref().map(short);
        if let Some(run) = self.runs.iter_mut().find(|run| run.task == Some(task.id)) {
            (run.state, run.error) = (Some(task.state), error.clone());
        }
        self.running = None;
        match (task.state, error) {
            (State::Failed, Some(error)) => self.count_failure(step, &error)?,
            (State::Completed, _) => self.failures = 0,
            _ => {}
        }
        Ok(())
    }

    fn skip(&mut self, step: &mut Step<'_>, (first, last): (Time, Time), reason: TaskError) -> Result<()> {
        let data = json!({
            "schedule": self.name,
            "planned_at": first.in_utc(),
            "through": last.in_utc(),
            "reason": reason.summary(),
        });
        let error = Some(reason);
        match self.runs.last_mut().filter(|latest| latest.task.is_none() && latest.error == error) {
            Some(latest) => latest.through = Some(last),
            None => {
                self.note(Run { planned_at: first, through: (last > first).then_some(last), error, ..Run::default() })
            }
        }
        step.agent_event("hub.schedule_skipped", &Name::operator(), data)
    }

    fn note(&mut self, run: Run) {
        self.runs.push(run);
        self.runs.drain(..self.runs.len().saturating_sub(SCHEDULE_RUNS));
    }

    fn count_failure(&mut self, step: &mut Step<'_>, error: &TaskError) -> Result<()> {
        self.failures += 1;
        if self.failures < SCHEDULE_FAILURES || self.paused {
            return Ok(());
        }
        self.pause(
            step,
            format!("{} runs in a row have failed, the last with {}: {}", self.failures, error.code, error.message),
        )
    }

    fn pause(&mut self, step: &mut Step<'_>, reason: String) -> Result<()> {
        let data = json!({
            "code": "schedule_paused",
            "severity": "warning",
            "schedule": self.name,
            "message": format!("the schedule {} is paused: {reason}", self.name),
            "recommended_action": format!("put that right, and run `errandry schedule resume {}`", self.name),
        });
        (self.paused, self.pause_reason, self.next_at) = (true, Some(reason), None);
        step.agent_event("alert", &Name::operator(), data)
    }
}
