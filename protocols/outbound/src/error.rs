//! A call that went wrong, and the one rule for sending it again.

use std::time::Duration;

use errandry_api::{ReportedError, code};
use errandry_worker::Fault;
use reqwest::StatusCode;

/// How far a call is known to have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It did no work, and may succeed later.
    NotYet,
    /// It did no work, and never will.
    Refused,
    /// It may have done its work.
    Arrived,
}

#[derive(Clone, Debug)]
pub struct CallError {
    pub reach: Reach,
    pub code: &'static str,
    pub cause: String,
    /// Set if the agent answered with a status that is no success.
    pub status: Option<StatusCode>,
    pub retry_after: Option<Duration>,
}

impl CallError {
    pub fn new(reach: Reach, code: &'static str, cause: impl Into<String>) -> Self {
        Self { reach, code, cause: cause.into(), status: None, retry_after: None }
    }

    /// The call may have arrived, and no answer came.
    pub fn unanswered(cause: impl Into<String>) -> Self {
        Self::new(Reach::Arrived, code::OUTCOME_UNKNOWN, cause)
    }

    /// An answer came, and is not one of the protocol.
    pub fn invalid(cause: impl std::fmt::Display) -> Self {
        Self::new(Reach::Arrived, code::REMOTE_INVALID_REPLY, format!("the remote agent's reply {cause}"))
    }

    pub(crate) fn of_status(status: StatusCode, retry_after: Option<Duration>, words: &str, is_busy: bool) -> Self {
        let (reach, code) = match status.as_u16() {
            _ if is_busy => (Reach::NotYet, code::REMOTE_BUSY),
            408 | 409 | 425 => (Reach::NotYet, code::REMOTE_BUSY),
            // A gateway may have passed the call on.
            502 | 504 => (Reach::Arrived, code::OUTCOME_UNKNOWN),
            424 | 500.. => (Reach::Arrived, code::REMOTE_FAILED),
            _ => (Reach::Refused, code::REMOTE_REFUSED),
        };
        let cause = format!("the remote agent answered {status}{}{words}", if words.is_empty() { "" } else { ": " });
        Self { status: Some(status), retry_after, ..Self::new(reach, code, cause) }
    }

    /// Whether the agent has no such route.
    pub fn is_absent(&self) -> bool {
        self.status.is_some_and(|status| matches!(status.as_u16(), 404 | 405 | 501))
    }

    /// For a failed look at work that is under way, which a later attempt rejoins. Only an agent that is away, or that asks
    /// for a pause, costs no retry: one that is healthy and keeps refusing would otherwise hold its task for ever.
    pub fn into_setback(self) -> Fault {
        let is_away = self.status.is_none() && (self.reach == Reach::NotYet || self.code == code::OUTCOME_UNKNOWN);
        match is_away || self.retry_after.is_some() {
            true => Fault::deferred(self.cause, self.retry_after),
            false => self.into_fault(true),
        }
    }

    /// A call that may have arrived is sent again only if that is safe.
    pub fn into_fault(self, is_safe_to_repeat: bool) -> Fault {
        let retryable = self.reach == Reach::NotYet || self.reach == Reach::Arrived && is_safe_to_repeat;
        let suggestion = match self.status.map(|status| status.as_u16()) {
            Some(401 | 403) => Some("check the endpoint's token, headers or AWS credentials"),
            _ if self.reach == Reach::Arrived && !retryable => Some(
                "find out whether the work was done before you retry it; if repeats do no harm, add the agent with --idempotent",
            ),
            _ => None,
        };
        Fault::reported(ReportedError {
            code: Some(self.code.into()),
            message: Some(self.cause),
            suggestion: suggestion.map(Into::into),
            retryable: Some(retryable),
            retry_after_seconds: self.retry_after.filter(|_| retryable).map(|pause| pause.as_secs_f64()),
            ..ReportedError::default()
        })
    }
}

/// For a call that only reads, such as a health check.
impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        error.into_fault(true)
    }
}
