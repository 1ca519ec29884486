//! Signs that nobody works on a remote task any more, though its agent still shows it as working.

use std::time::Duration;

use tokio::time::Instant;

/// How long a task may stay as it is after the agent has called its stream final.
const AFTER_FINAL: Duration = Duration::from_secs(5);
/// The least time after a stream has broken off.
const AFTER_BREAK: Duration = Duration::from_secs(15);

/// It stands until the task changes.
pub(super) struct Stall {
    pub certain_at: Instant,
    /// How many changes the task had had.
    pub changes: u64,
    pub was_final: bool,
}

impl Stall {
    pub fn after_final(changes: u64) -> Self {
        Self { certain_at: Instant::now() + AFTER_FINAL, changes, was_final: true }
    }

    /// When an agent on the Python SDK of 0.3 crashes, its stream breaks off, and a new one stays open and silent. A proxy that
    /// cuts streams looks the same until it cuts the new one too, so that gets longer than the first has `lasted`.
    pub fn after_break(changes: u64, lasted: Duration) -> Self {
        Self { certain_at: Instant::now() + AFTER_BREAK.max(lasted * 3 / 2), changes, was_final: false }
    }

    pub fn cause(&self) -> &'static str {
        match self.was_final {
            true => {
                "the remote agent ended its stream as final while its task was still working, and has done nothing since"
            }
            false => {
                "the remote agent's stream broke off, and its task has not changed since; it seems to have crashed"
            }
        }
    }
}
