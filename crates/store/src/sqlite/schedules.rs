//! Schedules.

use errandry_core::schedule::Schedule;
use errandry_core::tx::{ScheduleReads, ScheduleTx};
use errandry_core::{Name, StoreResult, Time};

use super::transaction::{Transaction, bound, name, record};
use crate::dialects::lower;

impl ScheduleReads for Transaction<'_> {
    fn schedule(&mut self, name: &Name) -> StoreResult<Option<Schedule>> {
        self.optional("SELECT record FROM schedules WHERE name = ?", [lower(name)], record)
    }

    fn schedules(&mut self, after: Option<&Name>, limit: usize) -> StoreResult<Vec<Schedule>> {
        let sql = "SELECT record FROM schedules WHERE name > ? ORDER BY name LIMIT ?";
        self.all(sql, (after.map(lower).unwrap_or_default(), bound(limit)), record)
    }

    fn next_schedules(&mut self, limit: usize) -> StoreResult<Vec<(Time, Name)>> {
        let sql = "SELECT next_at, name FROM schedules WHERE next_at IS NOT NULL ORDER BY next_at, name LIMIT ?";
        self.all(sql, [bound(limit)], |row| Ok((Time(row.get(0)?), name(row, 1)?)))
    }
}

impl ScheduleTx for Transaction<'_> {
    fn lock_schedule(&mut self, name: &Name) -> StoreResult<Option<Schedule>> {
        self.schedule(name)
    }

    fn put_schedule(&mut self, schedule: &Schedule) -> StoreResult<()> {
        let values = (lower(&schedule.name), schedule.next_at.map(|time| time.0), serde_json::to_string(schedule)?);
        self.run("REPLACE INTO schedules VALUES (?, ?, ?)", values)
    }

    fn delete_schedule(&mut self, name: &Name) -> StoreResult<()> {
        self.run("DELETE FROM schedules WHERE name = ?", [lower(name)])
    }
}
