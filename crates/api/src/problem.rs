//! Refusals, as RFC 9457 problem details.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Holder, code};

/// Why a request was refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    /// The HTTP status.
    pub status: u16,
    /// The phrase of that status.
    pub title: String,
    /// Stable, for programs.
    pub code: String,
    /// What happened, for people.
    pub detail: String,
    /// What to do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// When waiting helps, how long to wait. `Retry-After` says the same in whole seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<f64>,
    /// With `lease_conflict`, what is in the way: 20 at most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<Holder>,
}

impl Problem {
    /// A problem with the status that belongs to `code`.
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        let (status, title) = match code {
            code::INVALID_JSON | code::INVALID_REQUEST | code::INVALID_ARGUMENTS | code::LIMIT_EXCEEDED => {
                (400, "Bad Request")
            }
            code::UNAUTHORIZED => (401, "Unauthorized"),
            code::FORBIDDEN | code::UNTRUSTED_ORIGIN => (403, "Forbidden"),
            code::NOT_FOUND | code::UNKNOWN_AGENT | code::UNKNOWN_TOOL | code::UNKNOWN_RESOURCE => (404, "Not Found"),
            code::METHOD_NOT_ALLOWED => (405, "Method Not Allowed"),
            code::NO_AGENT_ONLINE
            | code::BUDGET_EXCEEDED
            | code::KEY_CONFLICT
            | code::STALE_ATTEMPT
            | code::WRONG_STATE
            | code::LEASE_CONFLICT
            | code::OVER_CAPACITY
            | code::THREAD_LIMIT
            | code::DELEGATION_CYCLE => (409, "Conflict"),
            code::CURSOR_EXPIRED => (410, "Gone"),
            code::TOO_LARGE | code::OUTPUT_TOO_LARGE => (413, "Content Too Large"),
            code::QUEUE_FULL | code::RATE_LIMITED | code::OVERLOADED => (429, "Too Many Requests"),
            code::UNAVAILABLE => (503, "Service Unavailable"),
            code::DISK_FULL => (507, "Insufficient Storage"),
            _ => (500, "Internal Server Error"),
        };
        Self { status, title: title.into(), code: code.into(), detail: detail.into(), ..Self::default() }
    }

    /// Adds what to do next.
    pub fn suggest(self, suggestion: impl Into<String>) -> Self {
        Self { suggestion: Some(suggestion.into()), ..self }
    }

    /// Adds how long to wait.
    pub fn retry_after(self, seconds: f64) -> Self {
        Self { retry_after_seconds: Some(seconds), ..self }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status, 429 | 502..=504 | 507)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.detail)
    }
}

impl std::error::Error for Problem {}
