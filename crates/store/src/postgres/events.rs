//! The event log. A command leaves its events in `new_events`, and whoever reads the log next numbers them.

use errandry_core::event::{Event, EventFilter, Logged};
use errandry_core::tx::{EventQueries, EventTx};
use errandry_core::{Name, StoreResult, TaskId, Time};
use tokio_postgres::Row;

use super::migrate;
use super::statement::{self, get, json, name, sql, uuid};
use super::transaction::{Transaction, Unsent};
use crate::dialects::lower;

const SELECT: &str = "SELECT position, created_at, type, task, root, agent, sender, key, data FROM events WHERE true";

/// Under the lock, the last numbering has committed before this one begins. So a reader that sees a position has
/// been able to see all those before it. A hub that a migration has left behind moves nothing, as it would drop new columns.
pub(super) fn number(tx: &mut Transaction<'_>) -> StoreResult<()> {
    tx.lock("log");
    tx.write(sql!(
        "WITH moved AS (
             DELETE FROM new_events WHERE serial > 0 AND (SELECT oldest_supported::bigint FROM schema_version) <= $1 RETURNING *
         )
         INSERT INTO events (position, created_at, type, task, root, agent, sender, key, data)
         SELECT (SELECT greatest(events_removed, (SELECT max(position) FROM events)) FROM hub) + row_number() OVER (ORDER BY serial),
                created_at, type, task, root, agent, sender, key, data
         FROM moved",
        i64::from(migrate::KNOWN),
    ))
}

pub(super) fn drain(unsent: &mut Unsent) {
    let events = std::mem::take(&mut unsent.events);
    if !events.is_empty() {
        let sql = "INSERT INTO new_events (created_at, type, task, root, agent, sender, key, data) ROWS";
        let inserting = sql!(sql)
            .column(&events, |event| event.at)
            .column(&events, |event| &event.kind)
            .column(&events, |event| event.task)
            .column(&events, |event| event.root)
            .column(&events, |event| event.agent.as_ref())
            .column(&events, |event| event.from.as_ref())
            .column(&events, |event| event.key.as_ref())
            .column(&events, |event| &event.data);
        unsent.statements.push(inserting.rows());
    }
}

impl EventTx for Transaction<'_> {
    fn has_event(&mut self, name: &Name, key: &str) -> StoreResult<bool> {
        self.lock(&format!("event {} {key}", lower(name)));
        let sql = "SELECT FROM events WHERE lower(agent) = $1 AND key = $2
                   UNION ALL SELECT FROM new_events WHERE lower(agent) = $1 AND key = $2";
        self.exists(sql!(sql, lower(name), key))
    }

    fn append_event(&mut self, event: &Event) -> StoreResult<()> {
        self.unsent.events.push(event.clone());
        Ok(())
    }

    fn trim_events(&mut self, time: Time, limit: usize) -> StoreResult<usize> {
        let last = self.last_position()? as i64;
        let stamp = |row: &Row| Ok((get::<i64>(row, 0)?, Time(get(row, 1)?)));
        let sql = "SELECT position, created_at FROM events WHERE position > (SELECT events_removed FROM hub) ORDER BY position LIMIT $1";
        let oldest = self.all(sql!(sql, limit), stamp)?;
        let expired = crate::dialects::count_expired(&oldest, (time, last), |position| {
            let sql = "SELECT position, created_at FROM events WHERE position >= $1 ORDER BY position LIMIT 1";
            self.optional(sql!(sql, position), stamp)
        })?;
        if let (Some((first, _)), Some((last, _))) = (oldest.first(), oldest[..expired].last()) {
            self.write(sql!("DELETE FROM events WHERE position BETWEEN $1 AND $2", *first, *last))?;
            self.write(sql!("UPDATE hub SET events_removed = $1", *last))?;
        }
        Ok(expired)
    }

    fn last_position(&mut self) -> StoreResult<u64> {
        drain(&mut self.unsent);
        number(self)?;
        Ok(self.log_bounds()?.1)
    }

    fn forget_event_keys(&mut self, name: &Name, limit: usize) -> StoreResult<usize> {
        number(self)?;
        let sql = "UPDATE events SET key = NULL
                   WHERE position = ANY(ARRAY(SELECT position FROM events WHERE lower(agent) = $1 AND key IS NOT NULL LIMIT $2))
                   RETURNING position";
        Ok(self.all(sql!(sql, lower(name), limit), |_| Ok(()))?.len())
    }
}

impl EventQueries for Transaction<'_> {
    fn find_events(&mut self, filter: &EventFilter, limit: usize) -> StoreResult<Vec<Logged>> {
        let statement = sql!(SELECT)
            .and(crate::dialects::reported(filter))
            .and_if("? IN (lower(agent), lower(sender))", filter.party.as_ref().map(lower))
            .and_if("root = ?", filter.root)
            .and_if("task = ?", filter.task)
            .and_if("lower(agent) = ?", filter.agent.as_ref().map(lower))
            .and_if("type = ?", filter.kind.as_ref())
            .and_if("starts_with(type, ?)", filter.kind_prefix.as_ref());
        self.all(statement.page("position", filter.newest_first, filter.after, limit), logged)
    }

    fn keyed_event(&mut self, name: &Name, key: &str) -> StoreResult<Option<Logged>> {
        self.optional(sql!(SELECT, lower(name), key).and("lower(agent) = $1 AND key = $2"), logged)
    }

    fn log_bounds(&mut self) -> StoreResult<(u64, u64)> {
        let bounds =
            sql!("SELECT events_removed, greatest(events_removed, (SELECT max(position) FROM events)) FROM hub");
        self.one(bounds, |row| Ok((statement::number(row, 0)?, statement::number(row, 1)?)))
    }
}

fn logged(row: &Row) -> StoreResult<Logged> {
    let maybe_name = |column| get::<Option<&str>>(row, column)?.map(|_| name(row, column)).transpose();
    let event = Event {
        at: Time(get(row, 1)?),
        kind: get(row, 2)?,
        task: uuid(row, 3)?.map(TaskId),
        root: uuid(row, 4)?.map(TaskId),
        agent: maybe_name(5)?,
        from: maybe_name(6)?,
        key: get(row, 7)?,
        data: json(row, 8)?.unwrap_or_default(),
    };
    Ok(Logged { position: statement::number(row, 0)?, event })
}
