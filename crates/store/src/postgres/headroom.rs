//! Keeps the limit on a queue's length without counting the queue for each task, and without a counter that every
//! hub would wait for. After a count, a hub admits a share of the room that was left before it counts again.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The limit holds for up to this many hubs that all fill one queue.
const HUBS: u64 = 16;
/// A queue this long is costly to count, so a count that leaves next to no room stands for a moment.
const LONG: u64 = 10_000;
const MOMENT: Duration = Duration::from_millis(500);
const MOST_ROUTES: usize = 50_000;

#[derive(Default)]
pub(super) struct Headroom(Mutex<HashMap<String, Verdict>>);

enum Verdict {
    Admit(u64),
    FullSince(Instant),
}

impl Headroom {
    /// Whether the queue is full, if the last count still says.
    pub fn is_full(&self, route: &str) -> Option<bool> {
        match self.0.lock().get_mut(route)? {
            Verdict::Admit(share) => {
                *share = share.checked_sub(1)?;
                Some(false)
            }
            Verdict::FullSince(since) => (since.elapsed() < MOMENT).then_some(true),
        }
    }

    /// Notes a count, and returns whether the queue is full.
    pub fn counted(&self, route: String, length: u64, limit: u64) -> bool {
        let room = limit.saturating_sub(length);
        let verdict =
            if room == 0 && length >= LONG { Verdict::FullSince(Instant::now()) } else { Verdict::Admit(room / HUBS) };
        let mut verdicts = self.0.lock();
        if verdicts.len() >= MOST_ROUTES {
            verdicts.clear();
        }
        verdicts.insert(route, verdict);
        room == 0
    }
}
