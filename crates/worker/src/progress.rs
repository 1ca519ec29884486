//! Paces a handler's progress: a few updates go out one by one, and a flood is merged into a few a second.

use std::collections::VecDeque;
use std::time::Duration;

use errandry_api::Progress;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::LinkError;
use crate::handler::cut;

/// How many updates may go out with no pause between them.
const BURST: u32 = 16;
/// The time that earns one more.
const PACE: Duration = Duration::from_millis(250);

/// The updates that are yet to be sent.
#[derive(Default)]
pub(crate) struct Updates {
    queue: Mutex<Queue>,
    changed: Notify,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Progress>,
    used: bool,
    closed: bool,
}

impl Updates {
    pub fn push(&self, mut update: Progress) {
        update.message.iter_mut().for_each(cut);
        // The hub would refuse the whole update over a fraction that is out of range.
        update.progress = update.progress.filter(|fraction| !fraction.is_nan()).map(|f| f.clamp(0.0, 1.0));
        let mut queue = self.queue.lock();
        if queue.waiting.len() >= BURST as usize {
            update = queue.waiting.pop_back().into_iter().fold(update, |newer, older| merge(older, newer));
        }
        queue.waiting.push_back(update);
        queue.used = true;
        self.changed.notify_one();
    }

    /// Says that no more will come, and returns whether any did.
    pub fn close(&self) -> bool {
        let mut queue = self.queue.lock();
        queue.closed = true;
        self.changed.notify_one();
        queue.used
    }

    /// Sends updates until the queue is closed and empty. Progress is not worth holding a result back for, so after
    /// the close an outage ends it too.
    pub async fn deliver<F>(&self, send: impl Fn(Progress) -> F)
    where
        F: Future<Output = Result<(), LinkError>>,
    {
        // The time until which the updates sent so far have used up the allowance.
        let mut paid_until = Instant::now();
        loop {
            let flooded = paid_until.saturating_duration_since(Instant::now()) > PACE * (BURST - 1);
            if flooded {
                self.rest().await;
            }
            let Some(update) = self.next(flooded).await else { return };
            paid_until = paid_until.max(Instant::now()) + PACE;
            if send(update.clone()).await.is_err_and(|error| error.is_transient()) {
                self.rest().await;
                let mut queue = self.queue.lock();
                if queue.closed {
                    return;
                }
                let latest = queue.waiting.drain(..).fold(update, merge);
                queue.waiting.push_back(latest);
            }
        }
    }

    async fn next(&self, merged: bool) -> Option<Progress> {
        loop {
            {
                let mut queue = self.queue.lock();
                let update = if merged { queue.waiting.drain(..).reduce(merge) } else { queue.waiting.pop_front() };
                if update.is_some() || queue.closed {
                    return update;
                }
            }
            self.changed.notified().await;
        }
    }

    /// Waits for one step of the pace, or for the close.
    async fn rest(&self) {
        let closed = async {
            while !self.queue.lock().closed {
                self.changed.notified().await;
            }
        };
        tokio::select! {
            () = closed => {}
            () = sleep(PACE) => {}
        }
    }
}

fn merge(older: Progress, newer: Progress) -> Progress {
    Progress {
        progress: newer.progress.or(older.progress),
        message: newer.message.or(older.message),
        step: newer.step.or(older.step),
        total_steps: newer.total_steps.or(older.total_steps),
    }
}
