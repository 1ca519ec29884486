//! Running one command: the time, the rule, the commit, and then the effects.

use std::sync::atomic::Ordering;

use errandry_core::{Clock, Effects, Fresh, Now, Result, Served, StoreError, StoreResult, Time};
use parking_lot::Mutex;
use tokio_postgres::Row;
use uuid::Uuid;

use super::connection::Connection;
use super::statement::{get, number, sql};
use super::transaction::Transaction;
use super::{Shared, migrate};
use crate::command::Command;
use crate::mint::Mint;
use crate::system_time;

/// How often a command runs when it keeps meeting deadlocks or conflicts.
const TRIES: usize = 5;
pub(super) const CLOCK: &str = "
    SELECT wall, served, (date_part('epoch', clock_timestamp()) * 1000)::bigint, oldest_supported::bigint
    FROM hub, schema_version";

/// A commit whose reply is lost is reported as a failure and never run again. Its caller repeats it, with its key.
pub(super) fn run(shared: &Shared, mut command: Box<dyn Command>) {
    let outcome = shared.pool.with(|connection| {
        let mut tries = 1;
        loop {
            let outcome = try_once(shared, connection, &mut *command);
            let conflicted = std::mem::take(&mut connection.conflicted);
            if outcome.is_err() {
                connection.roll_back();
            }
            if !conflicted || connection.broken || tries == TRIES {
                return outcome;
            }
            tries += 1;
        }
    });
    finish(shared, command, outcome);
}

/// Tells the other hubs and this one of the effects, and then the caller of the outcome.
pub(super) fn finish(shared: &Shared, command: Box<dyn Command>, outcome: Result<Effects>) {
    command.finish(outcome.map(|effects| {
        shared.notifier.tell(&effects.wakes);
        (shared.options.listener)(effects);
    }));
}

fn try_once(shared: &Shared, connection: &mut Connection, command: &mut dyn Command) -> Result<Effects> {
    let mut tx = Transaction::new(connection, shared.pool.schema(), &shared.headroom, true);
    let (clock, now) = read_clock(shared, &mut tx)?;
    let effects = apply(shared, &mut tx, now, command)?;
    commit(tx, clock, now, effects.keeps_time)?;
    Ok(effects)
}

pub(super) fn apply(shared: &Shared, tx: &mut Transaction<'_>, now: Now, command: &mut dyn Command) -> Result<Effects> {
    let (policy, fresh) = (&shared.options.policy, &mut SharedMint(&shared.mint));
    Ok(errandry_core::apply(tx, now, policy, fresh, |step| command.run(step))?.1)
}

pub(super) fn commit(mut tx: Transaction<'_>, clock: Clock, now: Now, keeps_time: bool) -> StoreResult<()> {
    if keeps_time && clock.is_behind(now) {
        // If another command is keeping the time, or has since, its moment is as good.
        tx.write(sql!(
            "UPDATE hub SET wall = $1, served = $2 WHERE only_row = (SELECT only_row FROM hub WHERE wall = $3 FOR UPDATE SKIP LOCKED)",
            now.wall,
            now.served.0,
            clock.0.wall,
        ))?;
    }
    tx.commit()
}

/// The stored clock and the time now.
pub(super) fn read_clock(shared: &Shared, tx: &mut Transaction<'_>) -> StoreResult<(Clock, Now)> {
    let [rows] = tx.many([sql!(CLOCK)])?;
    clock(shared, &rows)
}

/// The same from the answer to [`CLOCK`]. It also stops a hub that a migration has left behind.
pub(super) fn clock(shared: &Shared, rows: &[Row]) -> StoreResult<(Clock, Now)> {
    let row = rows.first().ok_or_else(|| StoreError::Broken("a row that must be there is not".into()))?;
    let clock = Clock(Now { wall: Time(get(row, 0)?), served: Served(get(row, 1)?) });
    let wall = Time(get(row, 2)?);
    migrate::check_supported(number(row, 3)?)?;
    shared.skew.store((wall - system_time()).0, Ordering::Relaxed);
    Ok((clock, clock.advanced(shared.options.wall.as_ref().map_or(wall, |given| given())).0))
}

struct SharedMint<'a>(&'a Mutex<Mint>);

impl Fresh for SharedMint<'_> {
    fn id(&mut self, now: Time) -> Uuid {
        self.0.lock().id(now)
    }

    fn fraction(&mut self) -> f64 {
        self.0.lock().fraction()
    }
}
