//! What follows from a step's end: each step that waited only for it is started or skipped, and so on from those.

use std::collections::{BTreeSet, VecDeque};

use errandry_codes as code;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::changes::{self, EarlierChanges};
use super::graph::Links;
use super::input::Inputs;
use super::{StepState, StepStates, When};
use crate::fanout::{Leg, Tally, fall_back};
use crate::policy::MERGED_STEPS;
use crate::task::{Outcome, Part, Route, Slot, State, Task, TaskError, end_alone, load, missing};
use crate::{Json, Result, Step, TaskId, is_default};

/// What later steps need to know of one that has ended.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct StepEnd {
    pub name: String,
    /// `None` if it was skipped.
    pub task: Option<TaskId>,
    /// Itself if it has failed. If it was skipped, the failed steps that led to that.
    #[serde(default, skip_serializing_if = "is_default")]
    failures: BTreeSet<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    changes: Vec<EarlierChanges>,
}

/// One command's work on a plan. Its caller gives the plan the tally afterwards.
pub(super) struct Release<'a> {
    plan: &'a Task,
    tally: &'a mut Tally,
    states: StepStates,
    /// The steps of which a predecessor has ended.
    candidates: VecDeque<u32>,
    inputs: Inputs,
}

/// For a step's last task.
pub(crate) fn step_ended(step: &mut Step<'_>, plan: &Task, tally: &mut Tally, ended: &Task) -> Result<()> {
    let Some(slot) = &ended.branch else { return Ok(()) };
    let links = if slot.has_next { read(step, plan, Slot::StepLinks(slot.index))? } else { Links::default() };
    let mut release = Release::new(plan, tally);
    release.end(step, slot.index, &links, Some(ended))?;
    release.finish(step)
}

impl<'a> Release<'a> {
    pub fn new(plan: &'a Task, tally: &'a mut Tally) -> Self {
        let states = tally.steps.take().unwrap_or_else(|| StepStates::new(0));
        Self { plan, tally, states, candidates: VecDeque::new(), inputs: Inputs::default() }
    }

    pub fn store(&mut self, step: &mut Step<'_>, slot: Slot, record: &impl Serialize) -> Result<u64> {
        let part = Part::new(slot, record, None)?;
        self.states.parts += 1;
        step.tx.put_part(self.plan.id, &part)?;
        Ok(part.bytes())
    }

    /// Releases every step whose predecessors have now all ended.
    pub fn finish(mut self, step: &mut Step<'_>) -> Result<()> {
        while let Some(index) = self.candidates.pop_front() {
            if self.states.of(index) == StepState::Waiting && !self.plan.is_overdue(step.now.wall) {
                let links: Links = read(step, self.plan, Slot::StepLinks(index))?;
                if links.after.iter().all(|earlier| self.states.of(*earlier).has_ended()) {
                    self.release(step, index, &links, None)?;
                }
            }
        }
        self.tally.steps = Some(self.states);
        Ok(())
    }

    /// `leg` is given for a step that has not been stored.
    pub fn release(&mut self, step: &mut Step<'_>, index: u32, links: &Links, leg: Option<Leg>) -> Result<()> {
        if let Some(kept) = links.kept {
            let kept = load(step.tx, kept)?;
            return self.end(step, index, links, Some(&kept));
        }
        let mut endings = links.after.iter().map(|earlier| self.states.of(*earlier));
        let is_wanted = match links.when {
            When::Succeeded => endings.all(|state| state == StepState::Succeeded),
            When::Failed => endings.any(StepState::has_failed),
            When::Ended => true,
        };
        if !is_wanted {
            return self.skip(step, index, links);
        }
        let leg = leg.map_or_else(|| read(step, self.plan, Slot::StepWork(index)), Ok)?;
        if self.tally.shortage.is_none() && !leg.slot.is_approval {
            self.tally.shortage = self.plan.shortage(step, true)?.map(Box::new);
        }
        if self.tally.shortage.is_some() { self.skip(step, index, links) } else { self.start(step, links, leg) }
    }

    fn skip(&mut self, step: &mut Step<'_>, index: u32, links: &Links) -> Result<()> {
        step.task_event("task.step_skipped", self.plan, json!({ "step": links.name }))?;
        self.end(step, index, links, None)
    }

    fn start(&mut self, step: &mut Step<'_>, links: &Links, mut leg: Leg) -> Result<()> {
        let (index, before) = (leg.slot.index, self.ends_before(step, links)?);
        self.states.set(index, StepState::Started);
        for end in &before {
            let is_meant = links.when == When::Ended || links.when == When::Failed && end.task.is_some();
            end.failures.iter().filter(|_| is_meant).for_each(|failed| self.states.set(*failed, StepState::DealtWith));
        }
        leg.slot.has_next = !links.next.is_empty();
        let given = changes::distinct(before.iter().flat_map(|end| &end.changes));
        leg.request.earlier_changes = changes::with_shared(step, self.plan, given)?;
        let mut fault = self.inputs.fix(step, self.plan, (links, &before), &mut leg)?;
        if leg.request.earlier_changes.len() > MERGED_STEPS {
            let message = format!("it would start from the changes of over {MERGED_STEPS} steps, which is the limit");
            fault = Some(TaskError::new(code::LIMIT_EXCEEDED, message));
        }
        if fault.is_some() {
            (leg.input, leg.slot.has_fallback) = (Some(Json::default()), false);
            (leg.request.fallbacks, leg.request.earlier_changes) = Default::default();
        } else if let Route::To { name, .. } = &leg.route
            && !leg.request.allow_unmatched
            && step.tx.agent(name)?.is_none()
        {
            fault = Some(TaskError::new(code::AGENT_REMOVED, format!("the operator removed {name}")));
        }

        let mut task = leg.start(step, self.plan, self.plan.large_bytes)?;
        if let Some(error) = fault {
            let task = end_alone(step, task, Outcome::Failed(error))?;
            if !fall_back(step, self.plan, self.tally, &task)? {
                self.end(step, index, links, Some(&task))?;
            }
        } else if task.is_approval() {
            task.ask_for_approval(step)?;
            self.tally.note_question(&task);
        }
        Ok(())
    }

    /// With no task, the step is skipped.
    fn end(&mut self, step: &mut Step<'_>, index: u32, links: &Links, task: Option<&Task>) -> Result<()> {
        let state = match task.map(|task| task.state) {
            None => StepState::Skipped,
            Some(State::Completed) => StepState::Succeeded,
            Some(_) => StepState::Failed,
        };
        self.states.set(index, state);
        self.tally.succeeded += u32::from(state == StepState::Succeeded);
        self.tally.lost += u32::from(state == StepState::Failed);
        if links.next.is_empty() {
            return Ok(());
        }
        let before =
            if task.is_none() || self.states.has_changes { self.ends_before(step, links)? } else { Vec::new() };
        let mut changes = changes::distinct(before.iter().flat_map(|end| &end.changes));
        let mut failures = BTreeSet::from_iter((state == StepState::Failed).then_some(index));
        match task {
            Some(task) => changes = changes::handed_on(task, changes),
            None => failures.extend(before.iter().flat_map(|end| &end.failures)),
        }
        self.states.has_changes |= !changes.is_empty();
        let end = StepEnd { name: links.name.clone(), task: task.map(|task| task.id), failures, changes };
        self.store(step, Slot::StepEnd(index), &end)?;
        self.candidates.extend(&links.next);
        Ok(())
    }

    fn ends_before(&self, step: &mut Step<'_>, links: &Links) -> Result<Vec<StepEnd>> {
        links.after.iter().map(|earlier| step_end(step, self.plan, *earlier)).collect()
    }
}

pub(super) fn step_end(step: &mut Step<'_>, plan: &Task, index: u32) -> Result<StepEnd> {
    read(step, plan, Slot::StepEnd(index))
}

fn read<T: DeserializeOwned>(step: &mut Step<'_>, plan: &Task, slot: Slot) -> Result<T> {
    Ok(step.tx.part(plan.id, slot)?.ok_or_else(|| missing(plan.id))?.decode()?)
}

/// Whether `record` is of the type that a plan's part in this slot has.
pub(crate) fn can_hold(slot: Slot, record: &str) -> bool {
    match slot {
        Slot::StepLinks(_) => serde_json::from_str::<Links>(record).is_ok(),
        Slot::StepWork(_) => serde_json::from_str::<Leg>(record).is_ok(),
        _ => serde_json::from_str::<StepEnd>(record).is_ok(),
    }
}

/// False for an unfinished plan that has lost a part of its steps.
pub(crate) fn is_whole(step: &mut Step<'_>, task: &Task) -> Result<bool> {
    let states = task.tally.as_ref().and_then(|tally| tally.steps.as_ref());
    let Some(states) = states.filter(|_| !task.state.is_final()) else { return Ok(true) };
    Ok(step.tx.parts(task.id)?.iter().filter(|part| part.slot >= Slot::StepLinks(0)).count() == states.parts as usize)
}
