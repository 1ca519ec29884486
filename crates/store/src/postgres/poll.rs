//! Works out from the tables every wake-up that this hub may have missed. It costs the same however many wait.

use std::sync::atomic::Ordering;

use errandry_core::tx::{EventQueries, QueueTx, TimerTx};
use errandry_core::{Clock, Effects, Result, TaskId, Wake};

use super::statement::{get, name, sql, task_id};
use super::{Shared, write};

pub(super) fn run(shared: &Shared, awaited: &[TaskId]) -> Result<()> {
    let polled = shared.polled.load(Ordering::Relaxed);
    let (wakes, last) = shared.transact(false, |session| {
        let (_, now) = write::read_clock(shared, session)?;
        let [agents, settled, revoked] = session.many([
            sql!(
                "SELECT DISTINCT agent FROM events
                 WHERE position > $1 AND type IN ('agent.updated', 'agent.removed', 'agent.offline', 'token.revoked')",
                polled,
            ),
            sql!("SELECT id FROM tasks WHERE id = ANY($1) AND state NOT IN ('queued', 'working')")
                .column(awaited, |id| *id),
            sql!("SELECT DISTINCT agent, instance FROM revocations"),
        ])?;
        let mut wakes = Vec::new();
        for row in agents {
            wakes.push(Wake::Agent(name(&row, 0)?));
        }
        for row in settled {
            wakes.push(Wake::Settled(task_id(&row)?));
        }
        for row in revoked {
            wakes.push(Wake::Revoked(name(&row, 0)?, get(&row, 1)?));
        }
        wakes.extend(session.queues(&[String::new()])?.into_iter().map(|queue| Wake::Ready(queue.route)));
        let (due_at, lapses_at) = session.next_timers()?;
        wakes.extend(due_at.into_iter().chain(lapses_at.map(|_| now.wall + Clock::TICK)).map(Wake::Timer));
        let (_, last) = session.log_bounds()?;
        wakes.extend((last != polled).then_some(Wake::Feeds));
        Ok((wakes, last))
    })?;
    shared.polled.store(last, Ordering::Relaxed);
    (shared.options.listener)(Effects { wakes, ..Effects::default() });
    Ok(())
}
