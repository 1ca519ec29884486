//! What the hub does unasked: it keeps time, records presence and removes old work.

use std::sync::Arc;
use std::time::Duration;

use errandry_core::{Clock, Error, Span, StoreError, Time, agent, retention, task};
use errandry_store::system_time;
use tokio::time::sleep;

use crate::Shared;

pub(crate) fn start(shared: &Arc<Shared>) {
    let stopping = &shared.stopping;
    tokio::spawn(stopping.clone().run_until_cancelled_owned(keep_time(Arc::clone(shared))));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(record_presence(Arc::clone(shared))));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(remove_old_work(Arc::clone(shared))));
}

async fn keep_time(shared: Arc<Shared>) {
    let alarm = &shared.wakers.alarm;
    loop {
        match shared.store.write(task::expire).await {
            Ok(next) => next.into_iter().for_each(|time| alarm.set(time)),
            Err(error) => {
                report("timers", &error);
                alarm.set(system_time() + Clock::TICK);
            }
        }
        alarm.ring().await;
    }
}

async fn record_presence(shared: Arc<Shared>) {
    let interval = shared.settings.policy.presence.times(1.0 / 3.0);
    let mut batch_at = system_time() + interval;
    loop {
        let now = system_time();
        // A clock that is set back must not put the batch off.
        let is_batch = batch_at <= now || batch_at > now + interval;
        let (gone, verdict_at) = shared.presence.take_gone(now);
        if is_batch || !gone.is_empty() {
            let seen = shared.presence.take_seen(now);
            batch_at = now + interval;
            if let Err(error) = shared.store.write(move |step| agent::record_presence(step, &seen, &gone)).await {
                report("presence", &error);
            }
        }
        tokio::select! {
            () = sleep(until(verdict_at.map_or(batch_at, |time| time.min(batch_at)))) => {}
            () = shared.presence.cut_off.notified() => {}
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

/// The store itself says when it cannot write.
fn report(work: &str, error: &Error) {
    if !matches!(error, Error::Store(StoreError::Full(_) | StoreError::Unavailable(_))) {
        tracing::error!("{work} failed: {error}");
    }
}

pub(crate) fn duration(span: Span) -> Duration {
    Duration::from_millis(span.0.max(0) as u64)
}

pub(crate) fn until(time: Time) -> Duration {
    duration(time - system_time())
}
