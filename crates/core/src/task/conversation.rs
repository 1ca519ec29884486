//! A conversation whose turns are sent by capability, and so may go to several agents that keep sessions.
//!
//! A key names the turn that began last, with any agent. While that agent can work, the next turn is reserved for it. An
//! agent that takes over can read the turns that it has missed.

use serde::{Deserialize, Serialize};

use super::queues::is_open_to;
use super::tool::ToolNames;
use super::{Key, KeyEntry, Route, Routing, Target, Task, TaskView};
use crate::agent::Agent;
use crate::policy::{MISSED_TURNS, RESERVATION};
use crate::tx::Reads;
use crate::{Name, Result, Step, TaskId, Time, is_default};

/// Where a task that has begun as a turn stands in its conversation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Option<TaskId>,
}

/// Until it ends, the task waits in this agent's own queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reservation {
    pub agent: Name,
    pub until: Time,
}

impl Task {
    pub(crate) fn conversation_key(&self) -> Option<Key> {
        self.session().map(|text| Key { scope: "all conversations".into(), text, ordinal: 0 })
    }

    /// For a task that begins as a turn. The caller saves it.
    pub(super) fn take_place(&mut self, step: &mut Step<'_>) -> Result<()> {
        let Some(key) = self.conversation_key().filter(|_| self.place.is_none()) else { return Ok(()) };
        self.place = Some(Place { after: step.tx.keys(&key.scope, &key.text)?.pop().map(|entry| entry.task) });
        Ok(step.tx.put_key(&key, &KeyEntry { ordinal: 0, task: self.id, attempt: 0, request_id: None })?)
    }

    /// The agent that had the turn before, if that is not `claimer` and could have this one now.
    pub(super) fn agent_to_reserve_for(&self, step: &mut Step<'_>, claimer: &Agent) -> Result<Option<Name>> {
        let (Some(route @ Route::Can { .. }), Some(key), None, None) =
            (&self.route, self.conversation_key(), &self.attempt, &self.reservation)
        else {
            return Ok(None);
        };
        let Some(entry) = step.tx.keys(&key.scope, &key.text)?.pop() else { return Ok(None) };
        let latest = step.tx.task(entry.task)?.filter(|latest| latest.turn.is_some()).and_then(|latest| latest.attempt);
        let Some(name) = latest.map(|attempt| attempt.agent).filter(|name| *name != claimer.name) else {
            return Ok(None);
        };
        let Some(agent) = step.tx.agent(&name)? else { return Ok(None) };
        let can_work = agent.is_online(step.now.wall, step.policy) && agent.room(step.now.wall, 0).tasks > 0;
        let is_able = can_work && route.admits(&agent) && is_open_to(step, route, &agent, &mut ToolNames::default())?;
        Ok(is_able.then_some(name))
    }

    /// When the reservation ends, the next claim by another agent shows whether it is still wanted.
    pub(super) fn reserve(&mut self, step: &mut Step<'_>, agent: Name) -> Result<()> {
        self.reservation = Some(Reservation { agent, until: step.now.wall + RESERVATION });
        step.tx.save_task(self)?;
        self.announce(step);
        Ok(())
    }

    /// Whether another agent has had a turn since its own agent's last.
    pub fn follows_another_agent(&self) -> bool {
        let after = self.place.and_then(|place| place.after);
        self.turn.as_ref().is_some_and(|turn| after.is_some() && after != turn.previous)
    }

    /// Those turns, the oldest first. It leaves out any that its agent could not have been given.
    pub fn missed_turns<T>(&self, reads: &mut dyn Reads, shorten: impl Fn(TaskView) -> T) -> Result<Vec<T>> {
        let (Some(turn), Some(name)) = (&self.turn, &self.agent) else { return Ok(Vec::new()) };
        let Some(agent) = reads.agent(name)? else { return Ok(Vec::new()) };
        let (mut missed, mut place) = (Vec::new(), self.place);
        for _ in 0..MISSED_TURNS {
            let id = place.and_then(|place| place.after).filter(|id| Some(*id) != turn.previous);
            let Some(earlier) = id.map(|id| reads.task(id)).transpose()?.flatten() else { break };
            place = earlier.place;
            let routing = earlier.request(reads)?.0.routing;
            if matches!(&routing, Routing::One(Target::Can { all, team }) if agent.matches(all, team.as_ref())) {
                missed.insert(0, shorten(TaskView::of(reads, earlier)?));
            }
        }
        Ok(missed)
    }
}
