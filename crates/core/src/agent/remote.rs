//! Agents that the hub calls. A worker inside the hub claims for each, and health checks alone set its presence.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::presence::{go_offline, refresh};
use super::{Agent, Profile, Tool};
use crate::{Capability, Name, Result, Step, Wake, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub protocol: Protocol,
    pub url: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub token_env: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub token_file: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub token_command_of: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sigv4: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers_env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    A2a,
    Mcp,
    Plain,
    Invocations,
}

/// What the last check of a remote agent found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Health {
    #[default]
    Unchecked,
    /// With the hub that says so.
    Up(u64),
    Down(String),
}

/// What a remote agent says of itself. It fills in for what the operator has not said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Imported {
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub capabilities: Vec<Capability>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tools: Vec<Tool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub endpoint: Endpoint,
    /// The capabilities that the operator gave it. It has the imported ones too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub given: Vec<Capability>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub imported: Imported,
}

impl Remote {
    pub(super) fn capabilities(&self) -> Vec<Capability> {
        let imported = self.imported.capabilities.iter().filter(|capability| !self.given.contains(capability));
        self.given.iter().chain(imported).cloned().collect()
    }
}

impl Profile {
    pub fn offered_tools(&self) -> &[Tool] {
        self.remote.as_ref().filter(|_| self.tools.is_empty()).map_or(&self.tools, |remote| &remote.imported.tools)
    }
}

/// What one hub found when it checked an endpoint.
#[derive(Clone, Debug)]
pub struct Check {
    pub hub: u64,
    pub endpoint: Endpoint,
    pub fault: Option<String>,
    /// Set if it also read the description.
    pub imported: Option<Imported>,
}

/// A check of an endpoint that the agent no longer has means nothing.
pub fn record_check(step: &mut Step<'_>, name: &Name, check: &Check) -> Result<()> {
    let (agent, mut profile) = (step.tx.lock_agent(name)?, step.tx.profile(name)?);
    let remote = profile.remote.as_mut().filter(|remote| remote.endpoint == check.endpoint);
    let (Some(mut agent), Some(remote)) = (agent, remote) else { return Ok(()) };
    if let Some(imported) = check.imported.as_ref().filter(|imported| **imported != remote.imported) {
        remote.imported = imported.clone();
        agent.capabilities = remote.capabilities();
        step.tx.put_agent(&agent)?;
        step.tx.put_profile(name, &profile)?;
        step.agent_event("agent.updated", &agent.name, json!({ "fields": ["imported"] }))?;
        step.wake(Wake::Agent(agent.name.clone()));
    }
    match &check.fault {
        None => come_up(step, agent, check.hub),
        Some(fault) => go_down(step, agent, check.hub, fault),
    }
}

fn come_up(step: &mut Step<'_>, mut agent: Agent, hub: u64) -> Result<()> {
    let was_up = agent.online && matches!(agent.health, Some(Health::Up(_)));
    agent.health = Some(Health::Up(hub));
    if !was_up {
        agent.seen_at = None;
        step.wake(Wake::Agent(agent.name.clone()));
    }
    refresh(step, &mut agent)
}

/// One hub may be cut off from an agent that another reaches. That one's word stands until it would have renewed it.
fn go_down(step: &mut Step<'_>, mut agent: Agent, hub: u64, fault: &str) -> Result<()> {
    let is_vouched_for = agent.is_online(step.now.wall + step.policy.presence.times(0.25), step.policy);
    match &agent.health {
        Some(Health::Up(other)) if *other != hub && is_vouched_for => return Ok(()),
        Some(Health::Down(known)) if known == fault => return Ok(()),
        _ => {}
    }
    agent.health = Some(Health::Down(fault.into()));
    step.wake(Wake::Agent(agent.name.clone()));
    go_offline(step, &mut agent)
}
