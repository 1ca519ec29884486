//! News from a running attempt.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Attempt, AttemptOutcome, Chunk, NewLogEntry, Part, Slot, Task, artifact};
use crate::budget::{self, Spent};
use crate::policy::LATE_NOTES;
use crate::{Caller, Fact, Json, Name, Result, Step, TaskId, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    #[serde(default, skip_serializing_if = "is_default")]
    pub fraction: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: Option<StepName>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub total_steps: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StepName {
    Number(u32),
    Name(String),
}

impl Progress {
    /// What a caller is told in place of a question that it may not answer.
    pub fn awaiting_permission() -> Self {
        let message = "It waits for the operator's permission, which nobody else can give.";
        Self { message: Some(message.into()), ..Self::default() }
    }
}

/// What may come with any report, and is kept however the attempt ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    /// All that the attempt has cost so far.
    pub usage: Option<Json>,
    /// The tokens and the cost in `usage`.
    pub spent: Spent,
    pub log: Vec<NewLogEntry>,
}

#[derive(Clone, Debug, Default)]
pub struct ProgressReport {
    /// What it leaves out stays as it was.
    pub progress: Progress,
    pub artifact: Option<Chunk>,
    /// `Some(None)` clears it.
    pub checkpoint: Option<Option<Json>>,
    pub notes: Notes,
    pub key: Option<String>,
}

/// Extends a claim.
pub fn renew(step: &mut Step<'_>, caller: &Caller, id: TaskId, attempt: u32) -> Result<Task> {
    progress(step, caller, id, attempt, &ProgressReport::default())
}

/// Extends a claim and records what its worker says.
pub fn progress(
    step: &mut Step<'_>,
    caller: &Caller,
    id: TaskId,
    attempt: u32,
    report: &ProgressReport,
) -> Result<Task> {
    let mut task = caller.attempted_task(step.tx, id, attempt)?;
    task.hold(step)?;
    if !task.attempt.as_mut().is_some_and(|held| held.has_had(report.key.as_ref())) {
        task.add_notes(step, &report.notes)?;
        if let Some(checkpoint) = &report.checkpoint {
            task.checkpoint = checkpoint.clone();
        }
        if report.progress != Progress::default() {
            record(step, &mut task, &report.progress)?;
        }
        if let Some(chunk) = &report.artifact {
            artifact::add(step, caller, &mut task, chunk)?;
        }
    }
    step.tx.save_task(&task)?;
    budget::stop_if_passed(step, task)
}

/// Keeps the notes of the caller's attempt that was stopped a moment ago. Any others are passed over.
pub fn add_late_notes(
    step: &mut Step<'_>,
    caller: &Caller,
    (id, number): (TaskId, u32),
    notes: &Notes,
    key: Option<&String>,
) -> Result<()> {
    let Some(mut task) = step.tx.task(id)?.filter(|task| caller.works_on(task)) else { return Ok(()) };
    let (is_latest, slot) = (task.attempt_number() == number, Slot::Attempt(number));
    let attempt: Option<Attempt> = match is_latest {
        true => task.attempt.clone(),
        false => step.tx.part(id, slot)?.map(|part| part.decode()).transpose()?,
    };
    let is_open = |attempt: &Attempt| {
        // The agent of an attempt that has asked may wait on, and say what it has cost only once it is stopped.
        let waits = is_latest && attempt.outcome == Some(AttemptOutcome::Asked);
        let end = if waits { task.finished_at } else { attempt.finished_at };
        attempt.agent == *caller.name()
            && (waits || attempt.was_stopped())
            && end.is_none_or(|end| step.now.wall < end + LATE_NOTES)
    };
    let Some(mut attempt) = attempt.filter(is_open) else { return Ok(()) };
    if attempt.has_had(key) {
        return Ok(());
    }
    task.add_to_log(step, number, &notes.log)?;
    if let Some(usage) = &notes.usage {
        let before = attempt.usage.replace(usage.clone());
        let more = notes.spent - std::mem::replace(&mut attempt.spent, notes.spent);
        task.charge_usage(step, &attempt.agent, more)?;
        if attempt.outcome.is_some() {
            step.tell(Fact::UsageCorrected(attempt.agent.clone(), before, usage.clone()));
        }
    }
    if is_latest {
        task.attempt = Some(attempt);
    } else {
        step.tx.delete_parts(id, slot, slot)?;
        step.tx.put_part(id, &Part::new(slot, &attempt, None)?)?;
    }
    step.tx.save_task(&task)?;
    budget::stop_if_passed(step, task).map(drop)
}

impl Attempt {
    /// Whether the report before had this key too.
    fn has_had(&mut self, key: Option<&String>) -> bool {
        key.is_some_and(|key| self.progress_key.replace(key.clone()).as_ref() == Some(key))
    }
}

impl Task {
    /// For the latest attempt. The caller saves the task.
    pub(super) fn add_notes(&mut self, step: &mut Step<'_>, notes: &Notes) -> Result<()> {
        if let (Some(held), Some(usage)) = (&mut self.attempt, &notes.usage) {
            held.usage = Some(usage.clone());
            let (agent, more) = (held.agent.clone(), notes.spent - std::mem::replace(&mut held.spent, notes.spent));
            self.charge_usage(step, &agent, more)?;
        }
        self.add_to_log(step, self.attempt_number(), &notes.log)
    }

    fn charge_usage(&mut self, step: &mut Step<'_>, agent: &Name, more: Spent) -> Result<()> {
        if more == Spent::default() {
            return Ok(());
        }
        self.charge(step, agent, more, step.now.wall)?;
        step.charge_agent(agent, more)
    }
}

fn record(step: &mut Step<'_>, task: &mut Task, news: &Progress) -> Result<()> {
    let old = task.progress.take().unwrap_or_default();
    let new = Progress {
        fraction: news.fraction.or(old.fraction),
        message: news.message.clone().or(old.message),
        step: news.step.clone().or(old.step),
        total_steps: news.total_steps.or(old.total_steps),
    };
    let data = json!({
        "attempt": task.attempt_number(),
        "progress": new.fraction,
        "message": new.message,
        "step": new.step,
        "total_steps": new.total_steps,
    });
    task.progress = Some(new);
    step.task_event("task.progress", task, data)
}
