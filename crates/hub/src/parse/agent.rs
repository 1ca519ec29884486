//! Registrations and heartbeats.

use std::collections::HashSet;

use errandry_api::{self as api, AgentUpdate, limits};
use errandry_core::agent::{Heartbeat, Rate, Tool, Update};

use super::field::*;
use crate::Result;

pub(super) const CAPABILITIES: usize = 100;
const CALLEES: usize = 1000;
pub(super) const TOOLS: usize = 500;
const MOST_TASKS: u32 = 1_000_000;

pub(crate) fn agent_update(update: AgentUpdate) -> Result<Update> {
    let capabilities = |can| set("capabilities", can, CAPABILITIES, |field, text: String| named(field, &text));
    let may_call = |names| set("may_call", names, CALLEES, |field, text: String| named(field, &text));
    Ok(Update {
        description: clearable(update.description, |text| description("description", text))?,
        kind: clearable(update.kind, |text| word("type", text))?,
        version: clearable(update.version, |text| word("version", text))?,
        repository: clearable(update.repository, |text| word("repository", text))?,
        tools: update.tools.map(tools).transpose()?,
        capabilities: update.capabilities.map(capabilities).transpose()?,
        team: clearable(update.team, |text| named("team", &text))?,
        may_call: clearable(update.may_call, may_call)?,
        max_concurrent: clearable(update.max_concurrent, |most| within("max_concurrent", most, 1..=MOST_TASKS))?,
        rate: clearable(update.rate, rate)?,
        budget: clearable(update.budget, super::budget::allowance)?,
        paused: update.paused,
        endpoint: clearable(update.endpoint, super::endpoint::endpoint)?,
    })
}

/// A field that may be left out, or be `null`.
fn clearable<T, U>(field: Option<Option<T>>, parse: impl FnOnce(T) -> Result<U>) -> Result<Option<Option<U>>> {
    field.map(|value| value.map(parse).transpose()).transpose()
}

fn description(field: &str, text: String) -> Result<String> {
    sized(field, text.len(), limits::MESSAGE_BYTES).map(|()| text)
}

fn rate(rate: api::Rate) -> Result<Rate> {
    let tasks = within("rate.tasks", rate.tasks, 1..=MOST_TASKS)?;
    Ok(Rate { tasks, per: span("rate.per_seconds", rate.per_seconds, POSITIVE)? })
}

pub(super) fn tool_bytes(tool: &api::Tool) -> usize {
    tool.description.as_ref().map_or(0, String::len) + tool.input_schema.as_ref().map_or(0, |json| json.text().len())
}

pub(super) fn tool(path: &str, tool: api::Tool) -> Result<Tool> {
    let schema = format!("{path}.input_schema");
    if tool.input_schema.as_ref().is_some_and(|json| !json.text().starts_with('{')) {
        return Err(invalid(&schema, "it must be a JSON Schema object"));
    }
    Ok(Tool {
        name: word(&format!("{path}.name"), tool.name)?,
        description: tool.description.map(|text| description(&format!("{path}.description"), text)).transpose()?,
        input_schema: maybe_json(&schema, tool.input_schema, limits::DOCUMENT_BYTES)?,
        idempotent: tool.idempotent,
    })
}

fn tools(tools: Vec<api::Tool>) -> Result<Vec<Tool>> {
    sized("tools", tools.iter().map(tool_bytes).sum(), limits::DOCUMENT_BYTES)?;
    let tools = list("tools", tools, TOOLS, tool)?;
    let mut names = HashSet::new();
    match tools.iter().find(|tool| !names.insert(&tool.name)) {
        Some(twice) => Err(invalid("tools", format!("two are named {:?}", twice.name))),
        None => Ok(tools),
    }
}

pub(crate) fn heartbeat(heartbeat: api::Heartbeat) -> Result<Heartbeat> {
    Ok(Heartbeat {
        status: maybe_word("status", heartbeat.status)?,
        details: maybe_json("details", heartbeat.details, limits::NOTE_BYTES)?,
        current_task: maybe_word("current_task", heartbeat.current_task)?,
        metrics: maybe_json("metrics", heartbeat.metrics, limits::NOTE_BYTES)?,
        fault: heartbeat.fault.filter(|fault| !fault.is_empty()).map(message),
    })
}
