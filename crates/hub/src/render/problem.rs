//! Refusals and failures.

use errandry_api::{Problem, code};
use errandry_core::{Code, Error, Span, StoreError};

pub(crate) fn problem(error: impl Into<Error>) -> Problem {
    match error.into() {
        Error::Refused(refusal) => Problem {
            suggestion: refusal.suggestion,
            retry_after_seconds: refusal.retry_after.map(Span::as_seconds),
            ..Problem::new(name(refusal.code), refusal.detail)
        },
        Error::Store(error @ StoreError::Full(_)) => {
            Problem::new(code::DISK_FULL, format!("nothing was stored, because {error}"))
                .suggest("free some space on the hub's disk; the hub recovers by itself")
                .retry_after(2.0)
        }
        Error::Store(error @ StoreError::Unavailable(_)) => {
            Problem::new(code::UNAVAILABLE, error.to_string()).suggest("send it again shortly").retry_after(1.0)
        }
        Error::Store(error @ StoreError::NoRoom(_)) => {
            Problem::new(code::OVERLOADED, error.to_string()).suggest("send it again shortly").retry_after(1.0)
        }
        Error::Store(error @ StoreError::Broken(_)) => {
            tracing::error!("{error}");
            Problem::new(code::INTERNAL, "the hub failed, and has changed nothing")
                .suggest("the hub's log has the cause")
        }
    }
}

fn name(code: Code) -> &'static str {
    match code {
        Code::Invalid => code::INVALID_REQUEST,
        Code::Unauthorized => code::UNAUTHORIZED,
        Code::Forbidden => code::FORBIDDEN,
        Code::NotFound => code::NOT_FOUND,
        Code::UnknownAgent => code::UNKNOWN_AGENT,
        Code::UnknownTool => code::UNKNOWN_TOOL,
        Code::UnknownResource => code::UNKNOWN_RESOURCE,
        Code::OverCapacity => code::OVER_CAPACITY,
        Code::ThreadLimit => code::THREAD_LIMIT,
        Code::NoAgentOnline => code::NO_AGENT_ONLINE,
        Code::KeyConflict => code::KEY_CONFLICT,
        Code::StaleAttempt => code::STALE_ATTEMPT,
        Code::WrongState => code::WRONG_STATE,
        Code::DelegationCycle => code::DELEGATION_CYCLE,
        Code::LimitExceeded => code::LIMIT_EXCEEDED,
        Code::OutputTooLarge => code::OUTPUT_TOO_LARGE,
        Code::CursorExpired => code::CURSOR_EXPIRED,
        Code::BudgetExceeded => code::BUDGET_EXCEEDED,
        Code::QueueFull => code::QUEUE_FULL,
    }
}
