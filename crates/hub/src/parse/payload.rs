//! What the payload of a standard type must hold, and what it means. The payload itself is stored as it came.

use std::collections::HashMap;

use errandry_api::{self as api, Problem, limits};
use errandry_core::Json;
use errandry_core::agent::Heartbeat;
use errandry_core::mail::{Address, Assignment, Intent, Reference, Word};
use errandry_core::task::TaskError;

use super::deadline::deadline;
use super::field::*;
use crate::Result;

const STATUSES: [&str; 5] = ["online", "idle", "busy", "blocked", "offline"];
const FEEDBACK_TYPES: [&str; 4] = ["suggestion", "clarification_request", "positive", "issue"];
const OPENING_WORDS: usize = 16;

/// A standard type. Fields that it does not list pass as they are.
struct Shape {
    kind: &'static str,
    /// It needs one of these, or `text`, or to be a bare string.
    main: &'static [&'static str],
    /// Optional strings. A number will do.
    texts: &'static [&'static str],
    /// Optional lists. One string will do.
    lists: &'static [&'static str],
}

const SHAPES: [Shape; 9] = [
    Shape { kind: "status_update", main: &["status"], texts: &["current_task_id"], lists: &[] },
    Shape { kind: "task_assignment", main: &["description"], texts: &["task_id", "parent_task_id"], lists: &[] },
    Shape { kind: "query", main: &["query_text"], texts: &["task_id"], lists: &[] },
    Shape { kind: "response", main: &["response_text"], texts: &["query_message_id"], lists: &["artifacts"] },
    Shape { kind: "blocker_report", main: &["description"], texts: &["task_id"], lists: &["attempts_made"] },
    Shape { kind: "knowledge_share", main: &["summary", "topic", "details"], texts: &[], lists: &["artifacts"] },
    Shape { kind: "feedback", main: &["comment"], texts: &["target_message_id", "target_artifact_id"], lists: &[] },
    Shape {
        kind: "request_assistance",
        main: &["problem_description", "description"],
        texts: &["task_id", "required_capability", "suggested_recipient_id"],
        lists: &["attempts_made"],
    },
    Shape {
        kind: "decision_log",
        main: &["decision"],
        texts: &[],
        lists: &["alternatives_considered", "context_refs"],
    },
];

/// These move a task, and may hold anything.
const REPORTS: [&str; 2] = ["ack", "completion"];

pub(super) struct Meaning {
    pub intent: Intent,
    pub mentions: Option<String>,
    /// Where it goes if it has no `to`.
    pub helper: Option<Result<Address>>,
}

/// `Task-Assignment` would otherwise pass as a type of its own, and silently make no task.
pub(super) fn standard_spelling(kind: String) -> String {
    let plain = kind.to_ascii_lowercase().replace(['-', ' '], "_");
    if SHAPES.iter().map(|shape| shape.kind).chain(REPORTS).any(|known| known == plain) { plain } else { kind }
}

pub(super) fn read(kind: &str, payload: &Json) -> Result<Meaning> {
    let mut meaning = Meaning { intent: Intent::Plain, mentions: None, helper: None };
    let shape = SHAPES.iter().find(|shape| shape.kind == kind);
    if shape.is_none() && !REPORTS.contains(&kind) {
        return Ok(meaning);
    }
    let payload = Payload::of(payload);
    let main =
        shape.map(|shape| shape.check(&payload).map_err(|problem| problem.suggest(shape.usage()))).transpose()?;
    let main = main.unwrap_or_default();
    match kind {
        "status_update" => meaning.intent = Intent::Status(payload.heartbeat(&main)?),
        "task_assignment" => meaning.intent = Intent::Assign(payload.assignment()?),
        "ack" => meaning.intent = Intent::Report(payload.reference(), Word::Taken),
        "blocker_report" => meaning.intent = Intent::Report(payload.reference(), Word::Blocked(message(main))),
        "completion" => meaning.intent = Intent::Report(payload.reference(), payload.outcome()),
        "request_assistance" => meaning.helper = Some(payload.helper()),
        "response" => meaning.mentions = payload.word("query_message_id").ok().flatten(),
        "feedback" => {
            if let Some(given) = payload.get("feedback_type") {
                one_of("feedback_type", &given.as_string().unwrap_or_else(|| given.text().into()), &FEEDBACK_TYPES)?;
            }
            meaning.mentions = payload.word("target_message_id").ok().flatten();
        }
        _ => {}
    }
    Ok(meaning)
}

impl Shape {
    /// Returns its main text.
    fn check(&self, payload: &Payload) -> Result<String> {
        let Self { kind, main, .. } = self;
        let is_wrong = |name: &&&str| payload.get(name).is_some() && payload.text(name).is_none();
        if let Some(name) = self.texts.iter().chain(&main[..1]).find(is_wrong) {
            return Err(invalid(&path(name), "it must be a string"));
        }
        let is_no_list = |name: &&&str| payload.get(name).is_some_and(|value| !value.text().starts_with(['[', '"']));
        if let Some(name) = self.lists.iter().find(is_no_list) {
            return Err(invalid(&path(name), "it must be a list"));
        }
        let found = main.iter().chain(&["text"]).find_map(|name| payload.text(name)).or_else(|| payload.bare.clone());
        found.ok_or_else(|| invalid(&path(main[0]), format!("it is missing, and a {kind} needs it")))
    }

    fn usage(&self) -> String {
        let others = [self.texts, self.lists].concat();
        format!("send an object with a string in `{}`; it may also have: {}", self.main[0], others.join(", "))
    }
}

/// An object's fields, or a bare string. Anything else has neither.
struct Payload {
    fields: HashMap<String, api::Json>,
    bare: Option<String>,
}

impl Payload {
    fn of(payload: &Json) -> Self {
        let bare = serde_json::from_str::<String>(payload.text()).ok().filter(|text| !text.trim().is_empty());
        // Models often send an object as a string of JSON.
        match serde_json::from_str(bare.as_deref().unwrap_or(payload.text())) {
            Ok(fields) => Self { fields, bare: None },
            Err(_) => Self { fields: HashMap::new(), bare },
        }
    }

    /// Models write `null` or a blank string for a field that they mean to leave out.
    fn get(&self, name: &str) -> Option<&api::Json> {
        let is_blank =
            |value: &api::Json| value.is_null() || value.as_string().is_some_and(|text| text.trim().is_empty());
        self.fields.get(name).filter(|value| !is_blank(value))
    }

    fn text(&self, name: &str) -> Option<String> {
        let value = self.get(name)?;
        value.as_string().or_else(|| value.decode::<f64>().ok().map(|_| value.text().into()))
    }

    fn word(&self, name: &str) -> Result<Option<String>> {
        maybe_word(&path(name), self.text(name))
    }

    fn bare_word(&self) -> Option<String> {
        maybe_word("payload", self.bare.clone()).ok().flatten()
    }

    fn heartbeat(&self, status: &str) -> Result<Heartbeat> {
        Ok(Heartbeat {
            status: Some(one_of("status", status, &STATUSES)?.into()),
            details: maybe_json("payload.details", self.get("details").cloned(), limits::NOTE_BYTES)?,
            current_task: self.word("current_task_id")?,
            ..Heartbeat::default()
        })
    }

    fn assignment(&self) -> Result<Assignment> {
        let nameless = || -> Problem {
            invalid("payload.task_id", "it is missing, and a task_assignment needs it")
                .suggest("choose a short name for the task, which the recipient's reports then repeat")
        };
        Ok(Assignment {
            checkout: None,
            name: self.word("task_id")?.or_else(|| self.bare_word()).ok_or_else(nameless)?,
            parent: self.word("parent_task_id")?,
            deadline: self.get("deadline").map(deadline).transpose()?,
            trace: None,
        })
    }

    fn reference(&self) -> Reference {
        match self.text("task_id") {
            // No task has a name that is not a word, and the sender is told so.
            Some(text) => Reference::Given(word("", text.clone()).unwrap_or_else(|_| quoted(&text))),
            None => Reference::Implied(self.bare_word().into_iter().chain(self.opening_words()).collect()),
        }
    }

    /// Free text such as "T-1, see the link" names its task among its first words.
    fn opening_words(&self) -> Vec<String> {
        let text = self.bare.clone().or_else(|| self.text("text")).unwrap_or_default();
        let words =
            text.split([' ', '\t', '\r', '\n', ',', ';']).map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        // A plain word is prose, while a name has a digit or a joining mark.
        let names = words.take(OPENING_WORDS).filter(|word| !word.chars().all(char::is_alphabetic));
        names.filter_map(|name| word("", name.into()).ok()).collect()
    }

    fn outcome(&self) -> Word {
        let status = self.text("status").unwrap_or_default().to_ascii_lowercase();
        let is_denied = self.get("success").is_some_and(|success| success.text() == "false");
        if !is_denied && !matches!(status.as_str(), "failed" | "failure" | "error") {
            return Word::Done;
        }
        let reason =
            ["error", "reason", "summary", "text", "description", "details"].iter().find_map(|name| self.text(name));
        Word::Failed(TaskError::new(
            "failed",
            reason.map_or_else(|| "its completion says that it failed".into(), message),
        ))
    }

    /// With nothing to choose by, the whole team is asked.
    fn helper(&self) -> Result<Address> {
        let can =
            maybe_named("payload.required_capability", self.text("required_capability").map(|text| text.trim().into()));
        let suggested = self.text("suggested_recipient_id").and_then(|name| name.parse().ok());
        // No agent can have a capability that is a sentence.
        let can = if suggested.is_some() { can.unwrap_or(None) } else { can? };
        Ok(match (can, suggested) {
            (None, None) => Address::Team(None),
            (None, Some(name)) => Address::Agent(name),
            (can, suggested) => Address::Helper { can, suggested },
        })
    }
}

fn one_of(name: &str, text: &str, allowed: &[&'static str]) -> Result<&'static str> {
    let found = allowed.iter().copied().find(|word| word.eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| invalid(&path(name), format!("{} is not one of {}", quoted(text), allowed.join(", "))))
}

fn path(name: &str) -> String {
    format!("payload.{name}")
}
