//! Why a call did not succeed.

use std::error::Error as StdError;
use std::io;
use std::path::PathBuf;

use errandry_api::Problem;

pub type Result<T, E = Error> = std::result::Result<T, E>;

const NO_ANSWER: &str = "it does not answer";

/// Why a call did not succeed, after any retries. When several hubs have failed it, `url` lists them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The hub answered with a refusal.
    #[error(transparent)]
    Refused(Box<Problem>),
    /// No answer came, so a write may or may not have taken effect.
    #[error("cannot reach the hub at {url}: {cause}")]
    Unreachable { url: String, cause: String },
    /// The TLS handshake failed, for instance over a certificate that is not trusted.
    #[error("cannot make a secure connection to {url}: {cause}")]
    Tls { url: String, cause: String },
    /// What answered is not a hub that this client understands.
    #[error("the reply from {url} is not an errandry hub's: {cause}")]
    UnexpectedReply { url: String, cause: String },
    /// An argument cannot be sent at all.
    #[error("{0}")]
    Invalid(String),
    /// A local file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

impl Error {
    /// The hub's refusal, if this is one.
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Refused(problem) => Some(problem),
            _ => None,
        }
    }

    /// Whether this is a refusal with `code`, one of [`api::code`](crate::api::code).
    pub fn is(&self, code: &str) -> bool {
        self.problem().is_some_and(|problem| problem.code == code)
    }

    /// Whether the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. }) || self.problem().is_some_and(Problem::is_transient)
    }

    /// Whether the fault lies with one hub or the way to it, so that another may do better.
    pub(crate) fn is_local_to_hub(&self) -> bool {
        match self {
            Self::Refused(problem) => matches!(problem.status, 502..=504),
            Self::Unreachable { .. } | Self::Tls { .. } | Self::UnexpectedReply { .. } => true,
            Self::Invalid(_) | Self::File { .. } => false,
        }
    }

    /// What went wrong, without the address.
    pub(crate) fn cause(&self) -> String {
        match self {
            Self::Refused(problem) => problem.detail.trim_end().into(),
            Self::Unreachable { cause, .. } | Self::Tls { cause, .. } | Self::UnexpectedReply { cause, .. } => {
                cause.clone()
            }
            Self::Invalid(_) | Self::File { .. } => self.to_string(),
        }
    }

    pub(crate) fn silence(url: &str) -> Self {
        Self::Unreachable { url: url.into(), cause: NO_ANSWER.into() }
    }

    pub(crate) fn is_silence(&self) -> bool {
        matches!(self, Self::Unreachable { cause, .. } if cause == NO_ANSWER)
    }

    /// Names the innermost cause: the layers above it say only that a request failed.
    pub(crate) fn transport(url: &str, error: &(dyn StdError + 'static)) -> Self {
        let mut cause = error;
        // An `io::Error` skips the error that it wraps when it is asked for its source.
        while let Some(inner) = cause
            .downcast_ref::<io::Error>()
            .and_then(io::Error::get_ref)
            .map(|inner| inner as &(dyn StdError + 'static))
            .or_else(|| cause.source())
        {
            cause = inner;
        }
        let (url, tls, cause) = (url.to_owned(), cause.is::<rustls::Error>(), cause.to_string());
        if tls { Self::Tls { url, cause } } else { Self::Unreachable { url, cause } }
    }
}
