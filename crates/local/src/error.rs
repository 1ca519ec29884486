//! Errors that say what to do next.

use std::fmt;

use errandry_client::Error as ClientError;
use errandry_client::api::{Problem, code};

/// What a script must be able to tell apart. Each kind has an exit code of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Failed,
    Usage,
    Unfinished,
    Unreachable,
}

#[derive(Debug)]
struct AdvisedError {
    kind: ErrorKind,
    message: String,
    advice: String,
}

impl ErrorKind {
    /// An error of this kind.
    pub fn because(self, message: impl fmt::Display, advice: impl fmt::Display) -> anyhow::Error {
        AdvisedError { kind: self, message: message.to_string(), advice: advice.to_string() }.into()
    }

    pub fn of(error: &anyhow::Error) -> Self {
        match (error.downcast_ref::<AdvisedError>(), error.downcast_ref::<ClientError>()) {
            (Some(error), _) => error.kind,
            (_, Some(ClientError::Refused(problem))) if problem.code == code::UNAVAILABLE => Self::Unreachable,
            (
                _,
                Some(ClientError::Unreachable { .. } | ClientError::Tls { .. } | ClientError::UnexpectedReply { .. }),
            ) => Self::Unreachable,
            (_, Some(ClientError::Invalid(_) | ClientError::File { .. })) => Self::Usage,
            _ => Self::Failed,
        }
    }
}

impl fmt::Display for AdvisedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for AdvisedError {}

/// What the user should do about an error, if that is known.
pub fn advice(error: &anyhow::Error) -> Option<&str> {
    match error.downcast_ref::<AdvisedError>() {
        Some(error) => Some(&error.advice),
        None => error.downcast_ref().map(advice_on_call),
    }
}

fn advice_on_call(error: &ClientError) -> &str {
    match error {
        ClientError::Refused(problem) => advice_on_refusal(problem),
        ClientError::Unreachable { .. } => "Start the hub with `errandry serve`, or name another with --url or --data.",
        ClientError::Tls { .. } => "If the hub's certificate is from a private authority, name that with --ca-file.",
        ClientError::UnexpectedReply { .. } => "Check that --url or ERRANDRY_URL is the hub's own address.",
        ClientError::File { .. } => "Check the path, and that it names a file that you may read.",
        _ => "Correct it, and run the command again.",
    }
}

fn advice_on_refusal(problem: &Problem) -> &str {
    match (problem.code.as_str(), &problem.suggestion) {
        (code::UNAUTHORIZED, _) => {
            "Give a valid token with --token or ERRANDRY_TOKEN; the operator makes one with `errandry token create \
             NAME`. A data folder's own tokens go only to the address in that folder."
        }
        (_, Some(suggestion)) => suggestion,
        (code::FORBIDDEN, _) => "Use the operator's token, or ask the operator.",
        (code::UNKNOWN_AGENT | code::NO_AGENT_ONLINE, _) => "`errandry agent list` shows the agents.",
        (code::NOT_FOUND, _) => "Check the id or name. An agent sees only what it is party to.",
        (code::WRONG_STATE, _) => "`errandry task show ID` shows where the task stands.",
        (code::KEY_CONFLICT, _) => "Use another --key for a different request.",
        _ if problem.is_transient() => "Try again later. `errandry status` shows how the hub is doing.",
        _ if problem.status >= 500 => "The hub's log has the details.",
        _ => "Correct it, and run the command again.",
    }
}
