//! Tables of tasks and of agents.

use errandry_api::{Agent, TaskState, Timestamp};
use errandry_hub::Summary;
use errandry_text::{clip_characters, grouped};
use maud::{Markup, html};

use super::chart::{Window, latency};
use super::usage::Cost;
use super::{agent, markdown, presence, state, table, tags, words};
use crate::link;

/// Who has it, or who could.
pub fn target(task: &Summary) -> String {
    match &task.agent {
        Some(agent) => agent.clone(),
        None if task.is_plan => "plan".into(),
        None if task.is_fanout => "fan-out".into(),
        None if task.can.is_empty() => "nobody".into(),
        None => format!("can {}", task.can.join(" + ")),
    }
}

pub fn duration(task: &Summary, now: Timestamp) -> String {
    errandry_text::duration(words::seconds_between(task.created_at, task.finished_at.unwrap_or(now)))
}

/// A link that says what the task is about.
pub fn title(task: &Summary) -> Markup {
    html! {
        a href=(link::task(&task.id)) {
            @if let Some(tool) = &task.tool { code { (tool) } " " }
            @if !task.opening.is_empty() { (clip_characters(&task.opening, 90)) }
            @else if task.tool.is_none() { "Task " (words::short_id(&task.id)) }
        }
    }
}

pub fn tasks(tasks: &[Summary]) -> Markup {
    let now = Timestamp::now();
    let rows = html! {
        @for task in tasks {
            tr id={ "task-" (task.id) } {
                td.wide {
                    (title(task))
                    @for label in task.labels.iter().take(5) {
                        " " a.tag href=(link::tasks("label", label)) { (label) }
                    }
                    @match (&task.error, &task.progress) {
                        (Some(error), _) => div.muted { (clip_characters(&error.to_string(), 160)) },
                        (None, Some(progress)) if task.state == TaskState::Working => div.muted {
                            (super::progress(progress))
                        },
                        _ => {}
                    }
                }
                td { (state(task.state)) @if task.dead { div.muted { "dead letter" } } }
                td { @if let Some(name) = &task.agent { (agent(name)) } @else { (target(task)) } }
                td { (agent(&task.from)) }
                td.number { (duration(task, now)) }
                td.number { (words::when(task.created_at)) }
            }
        }
    };
    table("tasks", &["Task", "State", "Agent", "From", "#Took", "#Submitted"], rows)
}

/// With what each has done in the window.
pub fn agents(agents: &[&Agent], window: &Window<'_>, with_descriptions: bool) -> Markup {
    let rows = html! {
        @for one in agents {
            @let done: Vec<_> = window.tasks().filter(|task| task.agent.as_ref() == Some(&one.name)).collect();
            @let failed = done.iter().filter(|task| task.state == TaskState::Failed).count();
            @let attempts = window.tasks().flat_map(|task| &task.attempts).filter(|attempt| attempt.agent == one.name);
            tr id={ "agent-" (one.name) } {
                td.wide[with_descriptions] {
                    (agent(&one.name))
                    @if with_descriptions {
                        " " (tags(&one.capabilities[..one.capabilities.len().min(8)]))
                        @if let Some(text) = &one.description { div.muted { (markdown::line(text, 160)) } }
                    }
                }
                td { (presence(one)) }
                td.number { (one.load) @if let Some(most) = one.max_concurrent { " of " (most) } }
                td.number { (grouped(done.len() as u64)) }
                td.number.bad[failed > 0] { (grouped(failed as u64)) }
                td.number { (latency(&done, 0.5).map_or("–".into(), errandry_text::duration)) }
                td.number { (Cost::of(attempts).words().as_deref().unwrap_or("–")) }
            }
        }
    };
    table("agents", &["Agent", "Presence", "#Load", "#Ended", "#Failed", "#Median", "#Cost"], rows)
}
