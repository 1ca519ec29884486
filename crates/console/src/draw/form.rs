//! The forms that more than one page has.

use errandry_api::{Json, Task};
use maud::{Markup, html};

use super::value::Pen;
use crate::link;

/// Where the script puts a refusal. Every form that posts has one.
pub fn fault() -> Markup {
    html! { span.fault role="alert" data-keep {} }
}

pub fn hidden(name: &str, value: Option<impl maud::Render>) -> Markup {
    html! { @if let Some(value) = value { input type="hidden" name=(name) value=(value); } }
}

/// The script uploads the files, so the input has no name.
pub fn attach() -> Markup {
    html! { input type="file" multiple aria-label="Attach files"; }
}

/// What happens once a button has done its work.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    Stay,
    ShowResult,
}

pub fn button(action: &str, label: &str, then: Then, fields: Markup) -> Markup {
    html! {
        form.inline method="post" action=(action) data-stay[then == Then::Stay] {
            (fields) button { (label) } (fault())
        }
    }
}

pub fn retry(task: &str, then: Then) -> Markup {
    button(&format!("{}/retry", link::task(task)), "Retry", then, html! {})
}

pub fn cancel(task: &str) -> Markup {
    html! {
        form.inline method="post" action={ (link::task(task)) "/cancel" } data-stay
            data-confirm="Cancel this task, and all that it has started?" {
            button { "Cancel" } (fault())
        }
    }
}

pub fn answer(action: &str, fields: Markup) -> Markup {
    html! {
        form.line method="post" action=(action) data-stay {
            (fields)
            textarea name="text" rows="1" required aria-label="Your answer" placeholder="Your answer" data-enter {}
            button.primary { "Answer" }
            (fault())
        }
    }
}

/// For a task that is addressed to the viewer.
pub fn complete(task: &str) -> Markup {
    answer(&format!("{}/complete", link::task(task)), html! {})
}

/// A request for permission is shown letter for letter, since Markdown could hide a part of a command.
pub fn asked(pen: &mut Pen, question: &Json, is_permission: bool) -> Markup {
    match question.as_string().filter(|_| is_permission) {
        Some(request) => html! { pre.request tabindex="0" { (request) } },
        None => pen.json(question),
    }
}

/// A task's question, if it has one, and perhaps a place for the answer.
pub fn question(task: &Task, may_answer: bool) -> Markup {
    // A fan-out's question is a branch's, and the answer must not reach another branch that has asked since.
    let branches = if task.question_branch.is_some() { task.started_branches() } else { Vec::new() };
    let branch = branches.iter().find(|branch| Some(&branch.name) == task.question_branch.as_ref());
    let (id, attempt) = branch.map_or((&task.id, task.attempt), |branch| (&branch.task, branch.attempt));
    html! {
        @if let Some(question) = &task.question {
            div.question id={ "question-" (id) "-" (attempt) } {
                (asked(&mut Pen::small(), question, task.awaits_permission))
                @let (action, fields) = (format!("{}/reply", link::task(id)), hidden("attempt", Some(attempt)));
                @if task.awaits_permission {
                    div.actions {
                        (button(&action, if attempt == 0 { "Approve" } else { "Allow once" }, Then::Stay, html! { (fields) (hidden("text", Some("yes"))) }))
                        (button(&action, "Refuse", Then::Stay, html! { (fields) (hidden("text", Some("no"))) }))
                    }
                }
                // An approval has no attempt, and any words would decline it.
                @if may_answer && attempt > 0 { (answer(&action, fields)) }
            }
        }
    }
}
