//! The pauses between tries of a call.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(25);
/// Short, so that work resumes soon after a hub is back.
const LONGEST: Duration = Duration::from_secs(1);
const LONGEST_ASKED: Duration = Duration::from_secs(60);

/// Pauses that double from 25 ms to 1 s, with jitter so that a restarted hub does not get all its callers at once.
#[derive(Clone, Debug)]
pub struct Backoff {
    ceiling: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self { ceiling: FIRST }
    }
}

impl Backoff {
    /// The next pause. It is no shorter than what the hub asked for, up to a minute.
    pub fn pause(&mut self, asked_seconds: Option<f64>) -> Duration {
        let own = self.ceiling.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.ceiling = LONGEST.min(self.ceiling * 2);
        let asked = asked_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        own.max(asked.unwrap_or_default().min(LONGEST_ASKED))
    }
}
