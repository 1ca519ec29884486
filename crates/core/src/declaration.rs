//! Making the hub what a settings file declares, in one command, so that a file with a mistake changes nothing.
//!
//! Each agent and schedule remembers the file that declared it last. Only that file retires it, by leaving it out.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::lease::{self, Resource};
use crate::page::ROWS;
use crate::{Caller, Code, Error, Name, Refusal, Result, Step, Team, agent, outbox, schedule};

/// Tells one settings file from another. It holds hashes, because it is read with its agent at every claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    path: u64,
    machine: u64,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub source: Source,
    pub resources: Vec<Resource>,
    pub agents: Vec<(Name, agent::Update)>,
    /// The agents that the file's teams add by themselves.
    pub members: Vec<(Team, Name)>,
    /// With no update, it stays as it is.
    pub schedules: Vec<(Name, Option<schedule::Update>)>,
    /// Whether agents have yet to say what they can do, so that a schedule for one that is unknown may be right.
    pub awaits_agents: bool,
    pub notifications: Option<BTreeSet<outbox::Kind>>,
}

/// An entry of a declaration, by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Resource(usize),
    Agent(usize),
    Schedule(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub retired_agents: Vec<Name>,
    pub retired_schedules: Vec<Name>,
    /// Those that cannot be set until their agents are known.
    pub waiting_schedules: Vec<(usize, Refusal)>,
    pub lacks_members: bool,
}

impl Source {
    /// Two machines may have different files at one path.
    pub fn new(path: &str, machine: &str) -> Self {
        let hash = |text: &str| Sha256::digest(text).iter().take(6).fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        Self { path: hash(path), machine: hash(machine) }
    }

    pub fn has_path_of(self, other: Self) -> bool {
        self.path == other.path
    }
}

/// `at` is told of each entry before it is applied, so that the caller knows which one a refusal is about.
pub fn apply(step: &mut Step<'_>, file: &Declaration, at: &mut dyn FnMut(Entry)) -> Result<Declared> {
    let (operator, mut declared) = (Caller::operator(), Declared::default());
    for (index, resource) in file.resources.iter().enumerate() {
        at(Entry::Resource(index));
        lease::put_resource(step, &operator, resource)?;
    }
    for (index, (name, update)) in file.agents.iter().enumerate() {
        at(Entry::Agent(index));
        let agent = agent::register(step, &operator, name, update)?.agent;
        agent::adopt(step, agent, file.source)?;
    }
    for (team, name) in &file.members {
        match step.tx.lock_agent(name)?.filter(|agent| agent.team.as_ref() == Some(team)) {
            Some(agent) => agent::adopt(step, agent, file.source)?,
            None => declared.lacks_members = true,
        }
    }
    declared.retired_agents = retire_agents(step, file)?;
    for (index, (name, update)) in file.schedules.iter().enumerate() {
        at(Entry::Schedule(index));
        if let Some(update) = update {
            // It refuses before it writes.
            match schedule::put(step, &operator, name, update) {
                Err(Error::Refused(refusal))
                    if file.awaits_agents && matches!(refusal.code, Code::UnknownAgent | Code::UnknownTool) =>
                {
                    schedule::retire_if_outdated(step, name, update)?;
                    declared.waiting_schedules.push((index, refusal));
                }
                put => drop(put?),
            }
        }
        schedule::adopt(step, name, file.source)?;
    }
    declared.retired_schedules = retire_schedules(step, file)?;
    outbox::declare_notifications(step, file.source, file.notifications.as_ref())?;
    Ok(declared)
}

fn retire_agents(step: &mut Step<'_>, file: &Declaration) -> Result<Vec<Name>> {
    let named = file.agents.iter().map(|(name, _)| name).chain(file.members.iter().map(|(_, name)| name));
    let (kept, mut retired, mut after) = (named.collect::<BTreeSet<_>>(), Vec::new(), None);
    loop {
        let page = step.tx.agents(None, after.as_ref(), ROWS)?;
        after = page.get(ROWS - 1).map(|agent| agent.name.clone());
        for agent in page {
            if agent.declared_by == Some(file.source) && !kept.contains(&agent.name) {
                agent::retire(step, &agent.name)?;
                retired.push(agent.name);
            }
        }
        if after.is_none() {
            return Ok(retired);
        }
    }
}

fn retire_schedules(step: &mut Step<'_>, file: &Declaration) -> Result<Vec<Name>> {
    let kept: BTreeSet<_> = file.schedules.iter().map(|(name, _)| name).collect();
    let (mut retired, mut after) = (Vec::new(), None);
    loop {
        let page = step.tx.schedules(after.as_ref(), ROWS)?;
        after = page.get(ROWS - 1).map(|schedule| schedule.name.clone());
        for schedule in page {
            if schedule.declared_by == Some(file.source) && !kept.contains(&schedule.name) {
                schedule::retire(step, &schedule.name)?;
                retired.push(schedule.name);
            }
        }
        if after.is_none() {
            return Ok(retired);
        }
    }
}

/// The settings file that a hub runs with.
#[derive(Clone, Debug)]
pub struct FileInUse {
    pub source: Source,
    pub path: String,
}

/// Refuses to remove an agent that a settings file would bring back. On a database that `is_shared`, that may be the
/// file of another hub, which then keeps the agent online.
pub fn require_undeclared_agent(
    step: &mut Step<'_>,
    name: &Name,
    own: Option<&FileInUse>,
    is_shared: bool,
) -> Result<()> {
    let Some(agent) = step.tx.agent(name)? else { return Ok(()) };
    let is_run_elsewhere = is_shared && agent.declared_by.is_some() && agent.is_online(step.now.wall, step.policy);
    let path = declaring_path(agent.declared_by, own).or(is_run_elsewhere.then_some("of another hub"));
    path.map_or(Ok(()), |path| still_declared(&agent.name, path))
}

/// Refuses to remove or to replace a schedule that the settings file would put back.
pub fn require_undeclared_schedule(step: &mut Step<'_>, name: &Name, own: Option<&FileInUse>) -> Result<()> {
    let source = step.tx.lock_schedule(name)?.and_then(|schedule| schedule.declared_by);
    declaring_path(source, own).map_or(Ok(()), |path| still_declared(name, path))
}

fn declaring_path(source: Option<Source>, own: Option<&FileInUse>) -> Option<&str> {
    own.filter(|own| source.is_some_and(|source| source.has_path_of(own.source))).map(|own| own.path.as_str())
}

fn still_declared(name: &Name, path: &str) -> Result<()> {
    Code::WrongState
        .because(format!("{name} is in the settings file {path}, which would bring it back as it is there"))
        .suggest("change that file, and run `errandry reload`")
        .into()
}
