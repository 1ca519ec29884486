//! Firing schedules. The hub sleeps until the earliest is due, so those that are idle cost nothing.

use std::sync::Arc;

use errandry_core::policy::SLICE;
use errandry_core::{Result, Span, Time, schedule};
use futures_util::{StreamExt, stream};

use crate::Shared;
use crate::background::report;

/// Each is a command of its own, so that one which fails holds up no other.
const AT_ONCE: usize = 8;
const AFTER_FAILURE: Span = Span::seconds(1);

pub(crate) async fn keep(shared: Arc<Shared>) {
    shared.declared().await;
    let alarm = &shared.wakers.schedules;
    loop {
        let next = fire_due(&shared).await.unwrap_or_else(|error| {
            report("schedules", &error);
            Some(shared.store.now() + AFTER_FAILURE)
        });
        next.into_iter().for_each(|time| alarm.set(time));
        alarm.ring(&shared).await;
    }
}

/// Returns when to look again.
async fn fire_due(shared: &Arc<Shared>) -> Result<Option<Time>> {
    let mut due = shared.store.read(|snapshot| Ok(snapshot.next_schedules(SLICE)?)).await?;
    let (now, first) = (shared.store.now(), due.first().map(|(time, _)| *time));
    due.retain(|(time, _)| *time <= now);
    if due.is_empty() {
        return Ok(first);
    }
    let fire = |(_, name)| {
        let shared = Arc::clone(shared);
        async move { shared.store.write(move |step| schedule::fire(step, &name)).await }
    };
    let outcomes: Vec<_> = stream::iter(due).map(fire).buffer_unordered(AT_ONCE).collect().await;
    outcomes.into_iter().collect::<Result<()>>().map(|()| Some(now))
}
