//! Running the timers, also when one task cannot be settled, and when the clock is set back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use errandry_core::{Clock, Error, Span, StoreError, TaskId, Time, expire_except, follow_clock, lease, schedule, task};
use tokio::time::{Instant, sleep};

use crate::Shared;
use crate::background::report;

/// How long a task that could not be settled is passed over.
const PASSED_OVER: Duration = Duration::from_secs(60);
const CLOCK_CHECKS: Duration = Duration::from_secs(1);
/// The wall clock has been set back if it falls behind a steady one by this much between two checks.
const SETBACK: Span = Span::seconds(2);

pub(crate) async fn keep_time(shared: Arc<Shared>) {
    let (alarm, mut stuck) = (&shared.wakers.alarm, HashMap::new());
    loop {
        stuck.retain(|_, since: &mut Instant| since.elapsed() < PASSED_OVER);
        let except: Vec<_> = stuck.keys().copied().collect();
        let slice = except.clone();
        let next = match shared.store.write(move |step| expire_except(step, &slice)).await {
            Ok(next) => next,
            Err(Error::Store(StoreError::Full(_) | StoreError::Unavailable(_))) => Some(next_tick(&shared)),
            Err(_) => {
                let failed = expire_one_by_one(&shared, except).await;
                let next = if failed.is_empty() { next_tick(&shared) } else { shared.store.now() };
                stuck.extend(failed.into_iter().map(|id| (id, Instant::now())));
                Some(next)
            }
        };
        next.into_iter().for_each(|time| alarm.set(time));
        alarm.ring(&shared).await;
    }
}

fn next_tick(shared: &Shared) -> Time {
    shared.store.now() + Clock::TICK
}

/// Does a slice that has failed as a whole, each task in a command of its own. Returns the tasks that fail.
async fn expire_one_by_one(shared: &Shared, except: Vec<TaskId>) -> Vec<TaskId> {
    if let Err(error) = shared.store.write(lease::expire).await {
        report("the timers of leases", &error);
    }
    let due = shared.store.write(move |step| task::due(step, &except)).await;
    let mut failed = Vec::new();
    for id in due.inspect_err(|error| report("timers", error)).unwrap_or_default() {
        if let Err(error) = shared.store.write(move |step| task::expire_one(step, id)).await {
            report(&format!("the timer of task {id}"), &error);
            failed.extend(
                (!matches!(error, Error::Store(StoreError::Full(_) | StoreError::Unavailable(_)))).then_some(id),
            );
        }
    }
    failed
}

/// The clock may also have been set back while no hub ran, so it starts as if it had been.
pub(crate) async fn watch_clock(shared: Arc<Shared>) {
    let mut is_set_back = true;
    loop {
        let (wall, steady) = (shared.store.now(), Instant::now());
        if is_set_back {
            is_set_back =
                follow_setback(&shared).await.inspect_err(|error| report("following the clock", error)).is_err();
        }
        sleep(if is_set_back { PASSED_OVER } else { CLOCK_CHECKS }).await;
        let lost = wall + Span(steady.elapsed().as_millis() as i64) - shared.store.now();
        if lost > SETBACK {
            tracing::warn!("the clock has been set back by {lost}");
            is_set_back = true;
        }
    }
}

async fn follow_setback(shared: &Shared) -> errandry_core::Result<()> {
    let mut after = shared.store.write(|step| follow_clock(step, None)).await?;
    while after.is_some() {
        after = shared.store.write(move |step| follow_clock(step, after)).await?;
    }
    let mut after = shared.store.write(|step| schedule::follow_clock(step, None)).await?;
    while after.is_some() {
        after = shared.store.write(move |step| schedule::follow_clock(step, after.as_ref())).await?;
    }
    Ok(())
}
