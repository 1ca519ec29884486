//! Seeing the team, and being seen by it.

use errandry_api::{AgentQuery, Heartbeat, LeaseQuery, Page, Visit};
use errandry_hub::Result;
use serde_json::{Value, json};

use super::{Effect, Tool};
use crate::arguments::{Arguments, invalid};
use crate::call::Call;
use crate::parameter::{AFTER, Kind, OFFSET, Parameter, optional, required, unlisted};
use crate::view::{self, CONTENT_BYTES};

const MOST_ITEMS: u32 = 100;
const STATUSES: &[&str] = &["online", "idle", "busy", "blocked", "offline"];
const STATUS: Parameter = required("status", Kind::Choice(STATUSES), "");

pub const REPORT_STATUS: Tool = Tool {
    name: "report_status",
    about: "Set the status that list_agents shows for you. It sends no mail.",
    effect: Effect::Adds,
    parameters: &[
        STATUS,
        optional("current_task_id", Kind::Text, "").or(&["task_id", "task", "current_task"]),
        optional("details", Kind::Json, ""),
    ],
    run: |call, given| Box::pin(report_status(call, given)),
};

pub const LIST_AGENTS: Tool = Tool {
    name: "list_agents",
    about: "List the agents, with their capabilities and status, and whether each is listening for tasks now.",
    effect: Effect::Reads,
    parameters: &[
        optional("capability", Kind::Text, "").or(&["can", "required_capability"]),
        optional("name", Kind::Text, "One agent in full").or(&["agent"]),
        optional("leases", Kind::Flag, "List who holds which paths and resources instead").or(&["reservations"]),
        OFFSET,
        AFTER,
        unlisted("limit", Kind::Count),
    ],
    run: |call, given| Box::pin(list(call, given)),
};

async fn report_status(call: &mut Call, given: Arguments) -> Result<Value> {
    let status = given.text(STATUS.name).unwrap_or_default().trim().to_lowercase();
    if !STATUSES.contains(&status.as_str()) {
        return Err(invalid("status is not a known one", format!("pass status as {}", STATUS.expected())));
    }
    let current_task = given.text("current_task_id");
    let beat = Heartbeat { status: Some(status), details: given.json("details"), current_task, ..Heartbeat::default() };
    let agent = call.session.heartbeat(&call.agent, beat).await?;
    if !agent.online {
        call.visit = Visit::Glance;
    }
    Ok(view::compact(json!({"agent_id": agent.name, "status": agent.status, "current_task_id": agent.current_task})))
}

async fn list(call: &mut Call, given: Arguments) -> Result<Value> {
    // So that the caller finds itself online.
    call.look(std::time::Duration::ZERO).await?;
    let (session, name, after) = (&call.session, given.text("name"), given.text(AFTER.name));
    let limit = given.count("limit").filter(|limit| *limit > 0).unwrap_or(MOST_ITEMS).min(MOST_ITEMS);
    let mut reply = if given.flag("leases") == Some(true) {
        let query = LeaseQuery { agent: name, after, ..Default::default() };
        let fetch = |limit| session.leases(LeaseQuery { limit: Some(limit), ..query.clone() });
        page("leases", limit, fetch, view::lease::marked).await?
    } else if let Some(name) = name {
        view::agent::whole(&session.agent(&name).await?, given.offset())
    } else {
        let query = AgentQuery { can: given.text("capability"), limit: None, after };
        let fetch = |limit| session.agents(AgentQuery { limit: Some(limit), ..query.clone() });
        page("agents", limit, fetch, view::agent::brief).await?
    };
    reply["you"] = call.agent.clone().into();
    Ok(reply)
}

/// The longest page that fits a reply. A cursor is opaque, so the one for a shorter page comes from asking for that page.
async fn page<T, F: Future<Output = Result<Page<T>>>>(
    field: &str,
    mut limit: u32,
    fetch: impl Fn(u32) -> F,
    show: fn(&T) -> Value,
) -> Result<Value> {
    loop {
        let page = fetch(limit).await?;
        let shown = view::fitting(page.items.iter().map(show), CONTENT_BYTES);
        if shown.len() < page.items.len() && limit > 1 {
            limit = shown.len().max(1) as u32;
            continue;
        }
        let mut reply = json!({field: shown});
        if let Some(after) = page.next {
            view::add_more(&mut reply, format!("For more, repeat this call with after {after}."));
            reply["after"] = after.into();
        }
        return Ok(reply);
    }
}
