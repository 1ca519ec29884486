//! Sessions: the tasks of one conversation, as an agent that remembers them gets them.
//!
//! A session's turns are claimed one at a time and in order, and each starts with the checkpoint of the one before. A key
//! names the turn that began last. A claim that meets a later turn too early takes it out of its queue, and the turn that
//! it waits for puts it back. A turn that has begun never waits, and others wait only for it or for older ones, so no two
//! wait for each other.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Key, KeyEntry, Task, load};
use crate::agent::Agent;
use crate::{Caller, Name, Result, Step, TaskId, is_default};

/// A task's place in the session in which it has begun.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// `None` if the task has no thread, and so a session to itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<Key>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub previous: Option<TaskId>,
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..20])
}

fn key_of(agent: &Caller, session: String) -> Key {
    let beginning = agent.1.map(|beginning| beginning.id).unwrap_or_default();
    Key { scope: format!("{} {beginning} sessions", agent.name().folded()), text: session, ordinal: 0 }
}

/// The turn that began last in the agent's session with this id.
pub(super) fn latest_turn(step: &mut Step<'_>, agent: &Caller, session: &str) -> Result<Option<Task>> {
    match session.parse() {
        Ok(alone) => Ok(step.tx.task(alone)?),
        Err(_) => named_by(step, &key_of(agent, session.into())),
    }
}

fn named_by(step: &mut Step<'_>, key: &Key) -> Result<Option<Task>> {
    let Some(entry) = step.tx.keys(&key.scope, &key.text)?.pop() else { return Ok(None) };
    Ok(step.tx.task(entry.task)?.filter(|task| task.has_begun_in(key)))
}

fn point(step: &mut Step<'_>, key: &Key, task: TaskId) -> Result<()> {
    Ok(step.tx.put_key(key, &KeyEntry { ordinal: 0, task, attempt: 0, request_id: None })?)
}

impl Task {
    /// Callers choose their threads, so two may choose one, and both may reach an agent through the same third.
    pub fn conversation(&self) -> Option<String> {
        let thread = self.thread.as_ref()?;
        let [owner, from] = [self.thread_owner(), &self.from].map(|name| name.as_str().to_ascii_lowercase());
        // An agent that gets a removed one's name does not get its conversations. No thread has a line break.
        let chooser = self.thread_chooser.map(|id| format!("\n{id}")).unwrap_or_default();
        Some(digest(&format!("{owner} {from} {thread}{chooser}")))
    }

    /// The id of its session, if it has a thread.
    pub fn session(&self) -> Option<String> {
        let conversation = self.conversation()?;
        Some(
            self.side_session
                .as_ref()
                .map_or_else(|| conversation.clone(), |side| digest(&(conversation.clone() + side))),
        )
    }

    /// Moves a task that is not stored yet to a session beside the one that it would have.
    pub(crate) fn move_to_side_session(&mut self, name: &str) {
        let before = self.side_session.take().unwrap_or_default();
        self.side_session = self.thread.is_some().then(|| digest(&format!("{before}\n{name}")));
    }

    fn session_key(&self, agent: &Agent) -> Option<Key> {
        self.session().map(|session| key_of(&Caller::of(agent), session))
    }

    fn has_begun_in(&self, key: &Key) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.key.as_ref() == Some(key))
    }

    /// If another turn must end before `agent` may have this one, or it is for another agent, takes it out of its queue and
    /// returns true.
    pub(super) fn wait_for_turn(&mut self, step: &mut Step<'_>, agent: &Agent) -> Result<bool> {
        if let Some(other) = self.agent_to_reserve_for(step, agent)? {
            self.line_up_with(step, &other)?;
            return self.reserve(step, other).map(|()| true);
        }
        let Some(key) = self.session_key(agent).filter(|key| !self.has_begun_in(key)) else { return Ok(false) };
        let Some(mut ahead) = self.turn_ahead(step, agent, &key)? else { return Ok(false) };
        self.line_up_with(step, &agent.name)?;
        self.waits_for = Some(ahead.id);
        step.tx.save_task(self)?;

        let mut followers = vec![self.id];
        for id in ahead.followers.iter().filter(|id| **id != self.id) {
            followers.extend(step.tx.task(*id)?.filter(|task| task.waits_for == Some(ahead.id)).map(|task| task.id));
        }
        ahead.followers = followers;
        step.tx.save_task(&ahead)?;
        Ok(true)
    }

    /// From here on, that agent's later turns wait for it.
    fn line_up_with(&mut self, step: &mut Step<'_>, agent: &Name) -> Result<()> {
        if self.agent.as_ref() != Some(agent) {
            self.leave_session(step)?;
            (self.checkpoint, self.agent) = (None, Some(agent.clone()));
        }
        Ok(())
    }

    fn turn_ahead(&self, step: &mut Step<'_>, agent: &Agent, key: &Key) -> Result<Option<Self>> {
        let mut before = self.id;
        while let Some(id) = step.tx.earlier_turn(&key.text, &agent.name, before)? {
            // It is locked only now, and may have moved on since it was found.
            let earlier = load(step.tx, id)?;
            if !earlier.state.is_final() && !earlier.is_early() && earlier.agent.as_ref() == Some(&agent.name) {
                return Ok(Some(earlier));
            }
            before = id;
        }
        Ok(named_by(step, key)?.filter(|latest| !latest.state.is_final()))
    }

    /// For an attempt that `agent` begins, with or without sessions. The caller saves the task.
    pub(super) fn take_turn(&mut self, step: &mut Step<'_>, agent: &Agent, has_sessions: bool) -> Result<()> {
        (self.waits_for, self.reservation) = (None, None);
        let key = has_sessions.then(|| self.session_key(agent));
        let is_elsewhere = self.turn.as_ref().is_some_and(|turn| Some(&turn.key) != key.as_ref());
        if is_elsewhere || self.agent.as_ref() != Some(&agent.name) {
            self.leave_session(step)?;
        }
        let Some(key) = key.filter(|_| self.turn.is_none()) else { return Ok(()) };
        let mut previous = None;
        if let Some(key) = &key {
            previous = named_by(step, key)?;
            point(step, key, self.id)?;
            self.take_place(step)?;
        }
        self.turn = Some(Turn { key, previous: previous.as_ref().map(|turn| turn.id) });
        self.checkpoint = previous.and_then(|turn| turn.checkpoint);
        Ok(())
    }

    /// The session goes on from the turn before.
    fn leave_session(&mut self, step: &mut Step<'_>) -> Result<()> {
        let turn = self.turn.take();
        self.checkpoint.take_if(|_| turn.is_some());
        if let Some(Turn { key: Some(key), previous }) = turn {
            match previous.map(|id| step.tx.task(id)).transpose()?.flatten() {
                Some(previous) => point(step, &key, previous.id)?,
                None => step.tx.delete_key(&key, self.id)?,
            }
        }
        self.release_followers(step)
    }

    /// Puts the turns that wait for it back in their queues. The caller saves the task.
    pub(super) fn release_followers(&mut self, step: &mut Step<'_>) -> Result<()> {
        for id in std::mem::take(&mut self.followers) {
            if let Some(mut follower) = step.tx.task(id)?.filter(|task| task.waits_for == Some(self.id)) {
                follower.waits_for = None;
                step.tx.save_task(&follower)?;
                follower.announce(step);
            }
        }
        Ok(())
    }
}
