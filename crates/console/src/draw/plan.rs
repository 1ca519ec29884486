//! A plan as a graph: each step one row below the last of those that it waits for.

use std::collections::HashMap;

use errandry_api::{StepResult, Timestamp, When};
use errandry_text::{clip_characters, duration};
use maud::{Markup, html};

use super::{scroll, words};
use crate::link;

/// A larger plan is only listed.
pub const MOST_STEPS: usize = 60;
const WIDTH: usize = 230;
const HEIGHT: usize = 62;
const COLUMN: usize = WIDTH + 20;
const ROW: usize = HEIGHT + 34;

pub fn graph(steps: &[StepResult]) -> Markup {
    let depths = depths(steps);
    let mut rows = vec![Vec::new(); depths.values().max().map_or(0, |deepest| deepest + 1)];
    steps.iter().for_each(|step| rows[depths[step.name.as_str()]].push(step.name.as_str()));
    let widest = rows.iter().map(Vec::len).max().unwrap_or(1);
    let mut places = HashMap::new();
    for (row, names) in rows.iter().enumerate() {
        let left = (widest - names.len()) * COLUMN / 2 + 2;
        places.extend(names.iter().enumerate().map(|(column, name)| (*name, (left + column * COLUMN, row * ROW + 2))));
    }
    let (width, height) = (widest * COLUMN + 30, rows.len() * ROW - 30);
    scroll(html! {
        svg.graph.plan width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
            role="group" aria-label="The steps, and which waits for which" {
            defs {
                marker #arrow viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" orient="auto"
                    markerUnits="userSpaceOnUse" { path d="M0 0 8 4 0 8Z" {} }
            }
            @for step in steps {
                @for earlier in step.after.iter().filter_map(|name| places.get(name.as_str())) {
                    (arrow(*earlier, places[step.name.as_str()], step.when, widest * COLUMN))
                }
            }
            @for step in steps {
                @let drawn = node(step, places[step.name.as_str()]);
                @match &step.task {
                    Some(task) => a href=(link::task(task)) { (drawn) },
                    None => (drawn),
                }
            }
        }
    })
}

/// How many steps lie before each on the longest way to it.
fn depths(steps: &[StepResult]) -> HashMap<&str, usize> {
    let mut depths: HashMap<_, _> = steps.iter().map(|step| (step.name.as_str(), 0)).collect();
    for step in steps.iter().cycle().take(steps.len() * steps.len()) {
        let below = step.after.iter().filter_map(|name| depths.get(name.as_str())).max().map_or(0, |depth| depth + 1);
        depths.insert(&step.name, below);
    }
    depths
}

/// From its release to its end, or to now.
pub fn time(step: &StepResult) -> Option<String> {
    Some(duration(words::seconds_between(step.released_at?, step.finished_at.unwrap_or_else(Timestamp::now))))
}

fn node(step: &StepResult, (x, y): (usize, usize)) -> Markup {
    let title = step.agent.as_ref().map_or(step.name.clone(), |agent| format!("{} · {agent}", step.name));
    let state = time(step).map_or(step.standing(), |time| format!("{} · {time}", step.standing()));
    let spent = step.spent.map(|spent| spent.to_string()).unwrap_or_default();
    html! {
        g.step.(step.state).unstarted[step.task.is_none()] {
            title { (title) }
            rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="6" {}
            text.name x=(x + WIDTH / 2) y=(y + 19) { (clip_characters(&title, 27)) }
            text.state x=(x + WIDTH / 2) y=(y + 36) { (state) }
            text.spent x=(x + WIDTH / 2) y=(y + 53) { (clip_characters(&spent, 36)) }
        }
    }
}

/// One that passes over rows goes through the gaps between them, and down the `side` of the widest.
fn arrow((x1, y1): (usize, usize), (x2, y2): (usize, usize), when: When, side: usize) -> Markup {
    let path = match y2 - y1 {
        ROW => {
            let (from, to, middle) = (x1 + WIDTH / 2, x2 + WIDTH / 2, y2 - (ROW - HEIGHT) / 2);
            format!("M{from} {}C{from} {middle} {to} {middle} {to} {y2}", y1 + HEIGHT)
        }
        _ => {
            let (from, to) = (x1 + WIDTH - 20, x2 + WIDTH - 20);
            format!("M{from} {}v8H{side}V{}H{to}V{y2}", y1 + HEIGHT, y2 - 14)
        }
    };
    html! {
        path.after.regardless[when != When::Succeeded] d=(path) marker-end="url(#arrow)" {
            title {
                @match when { When::Succeeded => "If it succeeds", When::Failed => "If it fails", When::Ended => "However it ends" }
            }
        }
    }
}
