//! The earliest time at which the timers have work.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use errandry_core::Time;
use tokio::sync::Notify;

use crate::Shared;

const UNSET: i64 = i64::MAX;
/// A sleep does not notice a suspended machine or a clock that is set, so a long one is taken in pieces.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub(crate) struct Alarm {
    at: AtomicI64,
    moved: Notify,
}

impl Default for Alarm {
    fn default() -> Self {
        Self { at: AtomicI64::new(UNSET), moved: Notify::new() }
    }
}

impl Alarm {
    /// Makes it ring by `time`.
    pub fn set(&self, time: Time) {
        if time.0 < self.at.fetch_min(time.0, Ordering::SeqCst) {
            self.moved.notify_one();
        }
    }

    /// Waits for it to ring, which unsets it.
    pub async fn ring(&self, shared: &Shared) {
        let mut last_left = Duration::MAX;
        loop {
            let at = self.at.load(Ordering::SeqCst);
            if at == UNSET {
                self.moved.notified().await;
                continue;
            }
            // Time that grows means a clock that was set back, and then the ticks for claims must not wait for it.
            let left = shared.until(Time(at));
            if left.is_zero() || left > last_left {
                return self.at.store(UNSET, Ordering::SeqCst);
            }
            last_left = left;
            let _ = tokio::time::timeout(left.min(LONGEST_SLEEP), self.moved.notified()).await;
        }
    }
}
