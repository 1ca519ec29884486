//! Schedules.

use errandry_core::schedule::Schedule;
use errandry_core::tx::{ScheduleReads, ScheduleTx};
use errandry_core::{Name, StoreResult, Time};

use super::statement::{get, name, record, sql};
use super::transaction::Transaction;
use crate::dialects::lower;

impl ScheduleReads for Transaction<'_> {
    fn schedule(&mut self, name: &Name) -> StoreResult<Option<Schedule>> {
        self.optional(sql!("SELECT record FROM schedules WHERE name = $1", lower(name)), record)
    }

    fn schedules(&mut self, after: Option<&Name>, limit: usize) -> StoreResult<Vec<Schedule>> {
        self.all(sql!("SELECT record FROM schedules WHERE true").page("name", false, after.map(lower), limit), record)
    }

    fn next_schedules(&mut self, limit: usize) -> StoreResult<Vec<(Time, Name)>> {
        let sql = "SELECT next_at, name FROM schedules WHERE next_at IS NOT NULL ORDER BY next_at, name LIMIT $1";
        self.all(sql!(sql, limit), |row| Ok((Time(get(row, 0)?), name(row, 1)?)))
    }
}

impl ScheduleTx for Transaction<'_> {
    fn lock_schedule(&mut self, name: &Name) -> StoreResult<Option<Schedule>> {
        self.lock(&format!("schedule {}", lower(name)));
        self.schedule(name)
    }

    fn put_schedule(&mut self, schedule: &Schedule) -> StoreResult<()> {
        let sql = "INSERT INTO schedules (name, next_at, record) VALUES ($1, $2, $3)
                   ON CONFLICT (name) DO UPDATE SET next_at = $2, record = $3";
        self.write(sql!(sql, lower(&schedule.name), schedule.next_at, serde_json::to_string(schedule)?))
    }

    fn delete_schedule(&mut self, name: &Name) -> StoreResult<()> {
        self.write(sql!("DELETE FROM schedules WHERE name = $1", lower(name)))
    }
}
