//! What the hub does unasked: it keeps time, fires schedules, records presence, removes old work and looks out for other hubs' commits.

use std::sync::Arc;
use std::time::Duration;

use errandry_core::{Error, Span, StoreError, Time, agent, retention};
use tokio::time::sleep;

use crate::{Shared, schedules, timers};

pub(crate) fn start(shared: &Arc<Shared>) {
    let stopping = &shared.stopping;
    tokio::spawn(stopping.clone().run_until_cancelled_owned(timers::keep_time(Arc::clone(shared))));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(timers::watch_clock(Arc::clone(shared))));
    // A run that is submitted while the workers stop would wait for the next start, whose settings may be others.
    let firing = shared.dismissed.clone().run_until_cancelled_owned(schedules::keep(Arc::clone(shared)));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(firing));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(record_presence(Arc::clone(shared))));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(remove_old_work(Arc::clone(shared))));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(poll(Arc::clone(shared))));
}

async fn record_presence(shared: Arc<Shared>) {
    let interval = shared.settings.policy.presence.times(1.0 / 3.0);
    let mut batch_at = shared.store.now() + interval;
    loop {
        let now = shared.store.now();
        // A clock that is set back must not put the batch off.
        let is_batch = batch_at <= now || batch_at > now + interval;
        let doubted = shared.presence.take_doubted(now);
        if !doubted.is_empty() {
            // It writes nothing, and if it fails so does the verdict.
            let _ = shared.store.write(move |step| agent::call_roll(step, &doubted)).await;
        }
        let (gone, verdict_at) = shared.presence.take_gone(now);
        let (called, roll_call) = &shared.wakers.roll;
        let mut seen = shared.presence.answer_roll(std::mem::take(&mut *called.lock()), now);
        if is_batch {
            (seen, batch_at) = (shared.presence.take_seen(now), now + interval);
        }
        let has_news = is_batch || !seen.is_empty() || !gone.is_empty();
        if has_news && let Err(error) = shared.store.write(move |step| agent::record_presence(step, &seen, &gone)).await
        {
            report("presence", &error);
        }
        tokio::select! {
            () = sleep(shared.until(verdict_at.map_or(batch_at, |time| time.min(batch_at)))) => {}
            () = shared.presence.cut_off.notified() => {}
            () = roll_call.notified() => {}
        }
    }
}

async fn remove_old_work(shared: Arc<Shared>) {
    let interval = duration(shared.settings.policy.retention.times(0.25).min(Span::seconds(60)));
    loop {
        match shared.store.write(retention::prune).await {
            Ok(true) => continue,
            Ok(false) => shared.throttle.retain_recent(),
            Err(error) => report("retention", &error),
        }
        sleep(interval).await;
    }
}

/// Word of another hub's commit is only a hint, and can be lost. One slow poll a hub stands behind it.
async fn poll(shared: Arc<Shared>) {
    while let Some(interval) = shared.store.poll_interval() {
        sleep(interval).await;
        if let Err(error) = shared.store.poll(shared.wakers.topics.awaited()).await {
            report("polling", &error);
        }
    }
}

/// The store itself says when it cannot write.
pub(crate) fn report(work: &str, error: &Error) {
    if !matches!(error, Error::Store(StoreError::Full(_) | StoreError::Unavailable(_))) {
        tracing::error!("{work} failed: {error}");
    }
}

fn duration(span: Span) -> Duration {
    Duration::from_millis(span.0.max(0) as u64)
}

impl Shared {
    /// How long it is until `time`, by the store's clock.
    pub fn until(&self, time: Time) -> Duration {
        duration(time - self.store.now())
    }
}
