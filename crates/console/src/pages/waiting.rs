//! Why a queued task has not been claimed.

use errandry_api::{Agent, Task, Timestamp, limits};
use errandry_hub::{Result, Summary};
use errandry_text::{clip_characters, counted, duration};
use maud::{Markup, html};

use crate::draw::{self, form, words};
use crate::link;
use crate::viewer::Viewer;

const AGENTS: usize = 10;
/// No list of agents has it.
pub const OPERATOR: &str = "operator";

/// The agents that a route admits.
pub fn takers<'a>(agents: &'a [Agent], to: Option<&str>, can: &[String], team: Option<&str>) -> Vec<&'a Agent> {
    let admits = |agent: &&Agent| match to {
        Some(name) => agent.name.eq_ignore_ascii_case(name),
        None => {
            can.iter().all(|wanted| agent.capabilities.iter().any(|own| own.eq_ignore_ascii_case(wanted)))
                && team.is_none_or(|team| agent.team.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(team)))
        }
    };
    agents.iter().filter(admits).collect()
}

/// In a few words, for a queue.
pub fn in_short(to: Option<&str>, takers: &[&Agent]) -> String {
    let at_work = takers.iter().filter(|agent| agent.online && !agent.paused).count();
    match takers {
        [] if to == Some(OPERATOR) => "it waits for you".into(),
        [] => "no agent matches".into(),
        [only] if only.listening && only.load == 0 && only.held_back_until.is_none() && only.rate.is_none() => {
            format!("{} is free; each task says why it waits", only.name)
        }
        [only] => format!("{} is {}", only.name, hindrance(only)),
        _ => format!("{at_work} of {} agents at work", takers.len()),
    }
}

/// What keeps an agent from claiming, as the rest of a sentence that starts with "It is".
fn hindrance(agent: &Agent) -> String {
    let until = |time| duration(words::seconds_between(Timestamp::now(), time));
    match agent {
        Agent { paused: true, .. } => "paused".into(),
        Agent { online: false, fault: Some(fault), .. } => format!("offline: {}", clip_characters(fault, 200)),
        Agent { online: false, last_seen_at: None, .. } => "offline, and has never connected".into(),
        Agent { online: false, .. } => "offline".into(),
        _ if let Some(fault) = agent.stopping_fault() => format!("stopped: {}", clip_characters(fault, 200)),
        Agent { held_back_until: Some(time), over_budget: true, .. } => {
            format!("over its budget for {} more", until(*time))
        }
        Agent { held_back_until: Some(time), .. } => {
            format!("held back for {} more, since it deferred a task", until(*time))
        }
        Agent { max_concurrent: Some(most), load, .. } if load >= most => {
            format!("at its limit of {} at once", counted(*most as usize, "task"))
        }
        Agent { load: load @ 1.., .. } => format!("busy with {}", counted(*load as usize, "task")),
        Agent { listening: false, .. } => "online, but will hear nothing until its user next speaks".into(),
        Agent { rate: Some(rate), .. } => {
            format!(
                "free, but may start only {} in {}",
                counted(rate.tasks as usize, "task"),
                duration(rate.per_seconds)
            )
        }
        _ => "free".into(),
    }
}

pub async fn explain(viewer: &Viewer, task: &Task, summary: &Summary) -> Result<Markup> {
    if let Some(time) = task.retry_at.filter(|time| *time > Timestamp::now()) {
        return Ok(html! {
            p { "It is backing off after attempt " (task.attempt) ". The next may start " (words::when(time)) "." }
        });
    }
    if let Some(time) = summary.starts_at {
        return Ok(html! { p { "Its caller wants it to start " (words::when(time)) "." } });
    }
    if let Some(earlier) = &task.waits_for {
        return Ok(
            html! { p { "It waits for " a href=(link::task(earlier)) { "an earlier turn" } " of its session." } },
        );
    }
    let agents = viewer.agents().await?;
    // After a reply or a checkpoint a task stays with its agent, whatever it first asked for.
    let to = summary.agent.as_deref().filter(|_| summary.can.is_empty());
    if to == Some(OPERATOR) {
        return Ok(html! {
            p { "It waits for the operator." }
            @if viewer.me.operator { (form::complete(&task.id)) }
        });
    }
    let takers = takers(&agents, to, &summary.can, task.team.as_deref());
    let resources = match task.resources.is_empty() {
        true => Vec::new(),
        false => viewer.session.resources(Some(limits::BATCH as u32), None).await?.items,
    };
    let short = resources.iter().filter_map(|resource| {
        let needed = task.resources.get(&resource.name)?.0;
        (needed > resource.available.0 || resource.waiting > 0).then_some((resource, needed))
    });
    let whom = if viewer.me.operator { "No agent" } else { "No agent that you may see" };
    Ok(html! {
        ul {
            @for (resource, needed) in short {
                li {
                    "It needs " (needed) " of " a href="leases" { (resource.name) }
                    ", and " (resource.available.0) " is free"
                    @if resource.waiting > 0 {
                        ", with " (counted(resource.waiting as usize, "request")) " in line"
                    }
                    "."
                }
            }
            @if takers.is_empty() {
                li {
                    (whom) @if let Some(name) = to { " is named " (name) } @else { " can " (summary.can.join(" and ")) }
                    @if let Some(team) = &task.team { " in the team " (team) } "."
                }
            }
            @for agent in takers.iter().take(AGENTS) {
                li {
                    (draw::agent(&agent.name))
                    @if summary.excluded.contains(&agent.name) { " holds a task above this one, and so may not take it" }
                    @else { " is " (hindrance(agent).trim_end_matches('.')) }
                    "."
                }
            }
        }
        (draw::value::more(takers.len().saturating_sub(AGENTS)))
    })
}
