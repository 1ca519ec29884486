//! What becomes of the tasks that a damaged store has lost something of. A repair applies these rules in their order.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use errandry_codes as code;
use serde_json::Value;

use super::{
    Attempt, Chunk, Exchange, Key, Origin, Outcome, Parent, Part, Request, Routing, Slot, State, Task, TaskError,
    draft, end, load,
};
use crate::event::Event;
use crate::fanout::BranchSlot;
use crate::policy::TREE_TASKS;
use crate::{Code, Json, Name, Result, Step, TaskId, Time, plan};

/// What other rows say of a task whose own is lost.
#[derive(Clone, Debug, Default)]
pub struct Remains {
    /// Oldest first.
    pub events: Vec<Event>,
    pub key: Option<Key>,
}

impl Slot {
    /// Whether `record` is of the type that a part in this slot has.
    pub fn can_hold(self, record: &str) -> bool {
        match self {
            Self::Request => serde_json::from_str::<Request>(record).is_ok(),
            Self::Output | Self::Question => true,
            Self::Attempt(_) => serde_json::from_str::<Attempt>(record).is_ok(),
            Self::Exchange(_) => serde_json::from_str::<Exchange>(record).is_ok(),
            Self::Artifact(_) => serde_json::from_str::<Chunk>(record).is_ok(),
            Self::StepLinks(_) | Self::StepWork(_) | Self::StepEnd(_) => plan::can_hold(self, record),
        }
    }
}

/// Stores a task in the place of each lost one. One that had ended keeps its outcome, and no agent can claim the others.
pub fn replace_lost(step: &mut Step<'_>, lost: &BTreeMap<TaskId, Remains>) -> Result<()> {
    let mut has_input = BTreeMap::new();
    for (id, Remains { events, key }) in lost {
        let data = |event: Option<&Event>| {
            event.and_then(|it| serde_json::from_str::<Value>(it.data.text()).ok()).unwrap_or_default()
        };
        let submitted = data(events.iter().find(|event| event.kind == "task.submitted"));
        let from = events.iter().find_map(|event| event.from.clone()).unwrap_or_else(Name::operator);
        let request = step.tx.part(*id, Slot::Request)?.map(|part| part.decode()).transpose()?;
        let request = request.unwrap_or_else(stand_in);
        let mut task = Task { id: *id, key: key.clone(), ..draft(step, Origin::root(&from), &request, None)? };
        (task.has_children, task.has_leases, task.has_pushes, task.deadline_at) = (true, true, true, None);
        task.agent = events.iter().rev().find_map(|event| event.agent.clone()).or(task.agent);
        task.created_at = created_at(*id).unwrap_or(task.created_at);
        let parent = serde_json::from_value(submitted["parent"].clone()).ok();
        if let Some(parent) = parent.map(|parent| step.tx.task(parent)).transpose()?.flatten() {
            task.parent = Some(Parent { id: parent.id, attempt: 0, root: parent.root(), level: 1 });
            task.branch = submitted["branch"].as_str().map(|name| slot(step, &parent, name)).transpose()?;
        }
        let ending = events.iter().find_map(|event| {
            let state: State = serde_json::from_value(event.kind.strip_prefix("task.")?.into()).ok()?;
            state.is_final().then_some((state, event))
        });
        if let Some((state, event)) = ending {
            (task.state, task.finished_at) = (state, Some(event.at));
            task.error = serde_json::from_value(data(Some(event))["error"].take()).ok();
        }
        step.tx.insert_task(&task, &[])?;
        step.tx.save_task(&task)?;
        stand_in_for_request(step, &task, &mut has_input)?;
    }
    Ok(())
}

/// Gives a stand-in to each task that has lost its request. Returns the tasks that have lost any part that matters.
pub fn make_whole(step: &mut Step<'_>, ids: &[TaskId]) -> Result<Vec<TaskId>> {
    let (mut damaged, mut has_input) = (Vec::new(), BTreeMap::new());
    for id in ids {
        let mut task = load(step.tx, *id)?;
        if !task.state.is_final() {
            // The turn that was to release it may be lost. A claim finds out whether it must still wait.
            task.waits_for = None;
            // The damage may be in what the store derives from the task.
            step.tx.save_task(&task)?;
        }
        let has_history = has_parts(step, &task, (0..task.history.count).map(Slot::Exchange))?;
        let is_whole = has_history && plan::is_whole(step, &task)?;
        if stand_in_for_request(step, &task, &mut has_input)? || !is_whole || !has_result(step, &task)? {
            damaged.push(*id);
        }
    }
    Ok(damaged)
}

/// Fails each of these tasks that is unfinished, or has completed with a result that is lost.
pub fn end_damaged(step: &mut Step<'_>, ids: &[TaskId]) -> Result<()> {
    for id in ids {
        let task = load(step.tx, *id)?;
        let (message, suggestion) = match task.state {
            State::Completed if !has_result(step, &task)? => (
                "it had completed, and damage to the hub's database has destroyed its result",
                "if it is safe to do twice, ",
            ),
            state if state.is_final() => continue,
            _ => ("damage to the hub's database has destroyed a part of it", ""),
        };
        let retryable = !is_stand_in(&task.request(step.tx)?.0);
        let suggestion = format!("{suggestion}{}", if retryable { "retry it" } else { "submit it again" });
        let error =
            TaskError { retryable, suggestion: Some(suggestion), ..TaskError::new(code::DATA_DAMAGED, message) };
        if task.state.is_final() {
            // Its caller and its fan-out have heard of its outcome, so no event follows.
            step.tx.save_task(&Task { state: State::Failed, error: Some(error), ..task })?;
        } else {
            end(step, task, Outcome::Failed(error))?;
        }
    }
    Ok(())
}

pub(super) fn refuse_stand_in(task: &Task, request: &Request) -> Result<()> {
    if !is_stand_in(request) {
        return Ok(());
    }
    Code::WrongState
        .because(format!("damage to the hub's database has destroyed the input of task {}", task.id))
        .suggest("submit it again")
        .into()
}

/// It has no branch, which no caller's request can have.
fn stand_in() -> Request {
    Request::new(Routing::Branches { branches: Vec::new(), quorum: None })
}

fn is_stand_in(request: &Request) -> bool {
    request.routing == stand_in().routing
}

/// Returns whether the task needed one. `has_input` remembers that of each fan-out, whose branches may share it.
fn stand_in_for_request(step: &mut Step<'_>, task: &Task, has_input: &mut BTreeMap<TaskId, bool>) -> Result<bool> {
    let is_whole = match (step.tx.part(task.id, Slot::Request)?, task.parent) {
        (Some(Part { payload: Some(_), .. }), _) => true,
        (Some(_), Some(fanout)) => match has_input.entry(fanout.id) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let request = step.tx.part(fanout.id, Slot::Request)?.map(|part| part.decode()).transpose()?;
                *unknown.insert(request.is_some_and(|request| !is_stand_in(&request)))
            }
        },
        _ => false,
    };
    if !is_whole {
        step.tx.delete_parts(task.id, Slot::Request, Slot::Request)?;
        step.tx.put_part(task.id, &Part::new(Slot::Request, &stand_in(), Some(Json::default()))?)?;
    }
    Ok(!is_whole)
}

/// Whether it has what its state promises: the output and the artifacts, or the question. A fan-out reads its branches'.
fn has_result(step: &mut Step<'_>, task: &Task) -> Result<bool> {
    let slot = match task.state {
        State::Completed if task.tally.is_none() => Some(Slot::Output),
        State::InputRequired if task.tally.is_none() => Some(Slot::Question),
        _ => None,
    };
    has_parts(step, task, slot.into_iter().chain((0..task.artifacts.count).map(Slot::Artifact)))
}

fn has_parts(step: &mut Step<'_>, task: &Task, slots: impl Iterator<Item = Slot>) -> Result<bool> {
    for slot in slots {
        if step.tx.part(task.id, slot)?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The slot of the branch with this name, or else the first that no task has.
fn slot(step: &mut Step<'_>, fanout: &Task, name: &str) -> Result<BranchSlot> {
    let taken: Vec<_> =
        step.tx.children(fanout.id, None, TREE_TASKS as usize)?.into_iter().filter_map(|task| task.branch).collect();
    let request: Option<Request> = step.tx.part(fanout.id, Slot::Request)?.map(|part| part.decode()).transpose()?;
    let listed = request.and_then(|request| request.routing.branches().iter().position(|branch| branch.name == name));
    let same = taken.iter().find(|slot| slot.name == name).map(|slot| slot.index).or(listed.map(|index| index as u32));
    let index = same.or_else(|| (0..).find(|index| taken.iter().all(|slot| slot.index != *index))).unwrap_or(0);
    Ok(BranchSlot { index, name: name.into(), ..BranchSlot::default() })
}

fn created_at(id: TaskId) -> Option<Time> {
    let (seconds, nanoseconds) = id.0.get_timestamp()?.to_unix();
    Some(Time(seconds as i64 * 1000 + i64::from(nanoseconds / 1_000_000)))
}
