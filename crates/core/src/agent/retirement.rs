//! An agent that has left its settings file. It is given no new work, and keeps all that it has in case it returns.

use serde_json::json;

use super::presence::go_offline;
use super::{Agent, Health};
use crate::declaration::Source;
use crate::{Code, Name, Refusal, Result, Step, Wake};

/// Makes it one of those that this file declares.
pub(crate) fn adopt(step: &mut Step<'_>, mut agent: Agent, source: Source) -> Result<()> {
    if agent.declared_by.replace(source) == Some(source) {
        return Ok(());
    }
    if std::mem::take(&mut agent.retired) {
        announce(step, &agent)?;
    }
    Ok(step.tx.save_agent(&agent)?)
}

pub(crate) fn retire(step: &mut Step<'_>, name: &Name) -> Result<()> {
    let Some(mut agent) = step.tx.lock_agent(name)? else { return Ok(()) };
    (agent.retired, agent.declared_by) = (true, None);
    agent.health = agent.health.map(|_| Health::Unchecked);
    announce(step, &agent)?;
    go_offline(step, &mut agent)
}

fn announce(step: &mut Step<'_>, agent: &Agent) -> Result<()> {
    step.wake(Wake::Agent(agent.name.clone()));
    if agent.health.is_some() || agent.bridged.is_some() {
        step.wake(Wake::Remote(agent.name.clone()));
    }
    step.agent_event("agent.updated", &agent.name, json!({ "fields": ["retired"] }))
}

/// The refusal of a task for it.
pub(crate) fn retired(name: &Name) -> Refusal {
    Code::UnknownAgent.because(format!("{name} is retired, since it has left the settings file")).suggest(
        "choose another agent, or put it back in that file; a hub that is running then needs `errandry reload`",
    )
}
