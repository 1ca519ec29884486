//! The two ways in which a rule does not apply: it refuses, or its store fails.

use crate::Span;

pub type Result<T> = std::result::Result<T, Error>;
pub type StoreResult<T> = std::result::Result<T, StoreError>;

/// Whichever it is, the command leaves no trace.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the disk is full: {0}")]
    Full(String),
    #[error("{0}")]
    Unavailable(String),
    /// What is stored makes no sense, or a rule has a fault. Trying again does not help.
    #[error("{0}")]
    Broken(String),
    /// A [`crate::Meter`] has stopped the query.
    #[error("there is no room in memory for a reply of {0} bytes")]
    NoRoom(u64),
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Broken(format!("a stored record is unreadable: {error}"))
    }
}

/// The kinds of refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    UnknownAgent,
    UnknownTool,
    UnknownResource,
    NoAgentOnline,
    KeyConflict,
    StaleAttempt,
    WrongState,
    DelegationCycle,
    OverCapacity,
    ThreadLimit,
    LimitExceeded,
    OutputTooLarge,
    CursorExpired,
    QueueFull,
    BudgetExceeded,
}

impl Code {
    pub fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { code: self, detail: detail.into(), suggestion: None, retry_after: None }
    }
}

/// What happened, to what, and what to do next.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub code: Code,
    pub detail: String,
    pub suggestion: Option<String>,
    pub retry_after: Option<Span>,
}

impl Refusal {
    pub fn suggest(self, suggestion: impl Into<String>) -> Self {
        Self { suggestion: Some(suggestion.into()), ..self }
    }

    /// Names the part of the request that it is about.
    pub fn at(self, path: &str) -> Self {
        Self { detail: format!("{path}: {}", self.detail), ..self }
    }

    pub fn retry_after(self, wait: Span) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}

impl<T> From<Refusal> for Result<T> {
    fn from(refusal: Refusal) -> Self {
        Err(refusal.into())
    }
}
