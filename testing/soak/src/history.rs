//! What the clients were told. Every ask has a number, and every answer says which ask and attempt it came from, so
//! both can be found in a reply of any protocol.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use errandry_client::api::{Event, Task, TaskState, Timestamp};
use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    pub ask: u64,
    /// 0 from an agent that is not told it.
    pub attempt: u32,
    /// Differs each time that the work is done.
    pub nonce: u32,
}

#[derive(Clone, Debug)]
pub enum Told {
    /// A hub has the ask.
    Stored(u64),
    /// The broker has it.
    Posted(u64),
    Answered(u64, Answer),
    Failed(u64),
    /// A report was accepted from an attempt that another had replaced.
    StaleAccepted(u64),
    MailStored(u64),
    /// With the message's id.
    MailShown(u64, String),
    MailAcknowledged(u64),
    Held(Hold),
    /// The digest of the next event in the feed.
    Heard(u64),
    /// Noted before the plan is sent, since a hub may store it and never say so.
    Planned(Outline),
    Scheduled(Timetable),
}

/// A plan as its caller wrote it.
#[derive(Clone, Debug)]
pub struct Outline {
    pub ask: u64,
    /// The steps' asks. Each step waits for all those of the layer before.
    pub layers: Vec<Vec<u64>>,
    /// Whether the last layer runs however the others have ended.
    pub always_ends: bool,
    /// Its budget.
    pub runs: Option<u64>,
}

/// A schedule with an interval, and a time in which it was certainly meant to fire.
#[derive(Clone, Copy, Debug)]
pub struct Timetable {
    pub name: &'static str,
    pub every_ms: i64,
    pub from: Timestamp,
    pub until: Timestamp,
}

/// A time in which a lease was certainly its holder's.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    pub subject: &'static str,
    pub fence: u64,
    pub from: Instant,
    pub until: Instant,
}

#[derive(Default)]
pub struct History {
    pub told: Mutex<Vec<Told>>,
    numbers: AtomicU64,
}

impl History {
    /// A new number, and the text that carries it.
    pub fn ask(&self) -> (u64, String) {
        let number = self.numbers.fetch_add(1, Relaxed);
        (number, format!("ask:{number};"))
    }

    pub fn note(&self, told: Told) {
        self.told.lock().push(told);
    }

    /// What a task shows of an ask.
    pub fn note_task(&self, ask: u64, task: &Task) {
        self.note_state(ask, task.state, task.output.text());
    }

    pub fn note_state(&self, ask: u64, state: TaskState, output: &str) {
        self.note(Told::Stored(ask));
        match Answer::within(output) {
            Some(answer) => self.note(Told::Answered(ask, answer)),
            None if state.is_final() && state != TaskState::Completed => self.note(Told::Failed(ask)),
            None => {}
        }
    }
}

impl Outline {
    /// Each step's layer and ask.
    pub fn steps(&self) -> impl Iterator<Item = (usize, u64)> {
        self.layers.iter().enumerate().flat_map(|(layer, asks)| asks.iter().map(move |ask| (layer, *ask)))
    }

    pub fn runs_after_failure(&self, layer: usize) -> bool {
        self.always_ends && layer + 1 == self.layers.len()
    }
}

impl Answer {
    pub fn text(ask: u64, attempt: u32) -> String {
        format!("answer:{ask}:{attempt}:{};", fastrand::u32(..))
    }

    pub fn all_within(text: &str) -> Vec<Self> {
        text.match_indices("answer:").filter_map(|(at, _)| Self::within(&text[at..])).collect()
    }

    /// The first one.
    pub fn within(text: &str) -> Option<Self> {
        let mut fields = marked(text, "answer:")?.split(':');
        let (ask, attempt, nonce) = (fields.next()?, fields.next()?, fields.next()?);
        Some(Self { ask: ask.parse().ok()?, attempt: attempt.parse().ok()?, nonce: nonce.parse().ok()? })
    }
}

pub fn ask_within(text: &str) -> Option<u64> {
    marked(text, "ask:")?.parse().ok()
}

fn marked<'a>(text: &'a str, mark: &str) -> Option<&'a str> {
    Some(text.split_once(mark)?.1.split_once(';')?.0)
}

pub fn digest(event: &Event) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&event.id, &event.kind, &event.task, event.data.text()).hash(&mut hasher);
    hasher.finish()
}
