//! What the worker loop needs from a hub, whether it reaches it over HTTP or lives inside it.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use errandry_api::{ClaimRequest, Claims, FileInfo, Problem, ProgressReport, Renewal};
use futures_util::Stream;

/// The contents of a file, in pieces.
pub type ByteStream = Pin<Box<dyn Stream<Item = io::Result<Bytes>> + Send>>;

/// Why a call over a [`Link`] did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// The hub answered with a refusal.
    #[error(transparent)]
    Refused(Box<Problem>),
    /// No answer came, so the call may or may not have taken effect.
    #[error("the hub is unreachable: {0}")]
    Unreachable(String),
}

impl LinkError {
    /// Whether the fault lies with the hub or the way to it, so that the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused(problem) => problem.is_transient() || problem.status >= 500,
            Self::Unreachable(_) => true,
        }
    }

    /// The seconds that the hub asked the caller to wait.
    pub fn retry_after_seconds(&self) -> Option<f64> {
        match self {
            Self::Refused(problem) => problem.retry_after_seconds,
            Self::Unreachable(_) => None,
        }
    }
}

impl From<Problem> for LinkError {
    fn from(problem: Problem) -> Self {
        Self::Refused(Box::new(problem))
    }
}

/// One agent's way to its hub. Each call is one try, or one at each of several hubs: the loop decides what to repeat.
pub trait Link: Send + Sync + 'static {
    /// Reports, renews and claims, holding the reply for up to `wait`.
    fn claim(&self, request: &ClaimRequest, wait: Duration) -> impl Future<Output = Result<Claims, LinkError>> + Send;

    /// A [`claim`](Self::claim) that only renews. A link with another hub to turn to gives each no more than `hurry`.
    fn renew(&self, request: &ClaimRequest, hurry: Duration) -> impl Future<Output = Result<Claims, LinkError>> + Send {
        let _ = hurry;
        self.claim(request, Duration::ZERO)
    }

    /// Reports news of a running attempt.
    fn progress(&self, task: &str, report: &ProgressReport) -> impl Future<Output = Result<Renewal, LinkError>> + Send;

    /// Stores a file.
    fn upload(&self, name: &str, contents: ByteStream) -> impl Future<Output = Result<FileInfo, LinkError>> + Send;

    /// Reads a file.
    fn download(&self, file: &str) -> impl Future<Output = Result<ByteStream, LinkError>> + Send;
}
