//! Ready queues, claims and timers: the indexes over tasks that the hub's work runs on.

use errandry_core::task::{Priority, Queue, Revocation, Route};
use errandry_core::tx::{ClaimTx, Heads, QueueTx, TimerTx};
use errandry_core::{Name, Now, Served, StoreResult, TaskId, Time};

use super::transaction::{Transaction, key, record, task_id, unreadable, uuid};

impl QueueTx for Transaction<'_> {
    fn queues(&mut self, prefixes: &[String]) -> StoreResult<Vec<Queue>> {
        let mut queues = Vec::new();
        for prefix in prefixes {
            // What follows a prefix in a key is JSON punctuation, which sorts before this.
            let beyond = format!("{prefix}\u{7f}");
            let sql = "SELECT route, priority FROM queues WHERE route >= ? AND route < ?";
            queues.extend(self.all(sql, (prefix, beyond), |row| {
                let priority = Priority::ALL.get(usize::from(row.get::<_, u8>(1)?));
                Ok(Queue { route: record(row)?, priority: *priority.ok_or_else(|| unreadable("no such priority"))? })
            })?);
        }
        Ok(queues)
    }

    fn count_queues(&mut self) -> StoreResult<usize> {
        Ok(self.count("SELECT count(*) FROM queues", [])? as usize)
    }

    fn heads(&mut self, queues: &[Queue], limit: usize) -> StoreResult<Heads> {
        let sql = "SELECT id, coalesce(place_in_line, id) FROM tasks INDEXED BY tasks_ready
                   WHERE route = ? AND priority = ? AND ready ORDER BY coalesce(place_in_line, id) LIMIT ?";
        let head = |row: &rusqlite::Row<'_>| Ok((uuid(row, 1)?, task_id(row)?));
        let heads =
            queues.iter().map(|queue| self.all(sql, (queue.route.key(), queue.priority as u8, limit as i64), head));
        Ok(Heads { tasks: heads.collect::<StoreResult<_>>()?, contended: false })
    }

    fn is_full(&mut self, route: &Route, limit: u64) -> StoreResult<bool> {
        Ok(self.count("SELECT coalesce(sum(length), 0) FROM queues WHERE route = ?", [route.key()])? >= limit)
    }
}

impl ClaimTx for Transaction<'_> {
    fn claimed_with(&mut self, name: &Name, key: &str) -> StoreResult<Vec<TaskId>> {
        let sql =
            "SELECT id FROM tasks INDEXED BY tasks_held WHERE agent = ? AND claim_key = ? AND lapses_at IS NOT NULL";
        let mut ids = self.all(sql, (name.as_str(), key), task_id)?;
        ids.sort();
        Ok(ids)
    }

    fn add_revocation(&mut self, name: &Name, instance: &str, revocation: Revocation, at: Time) -> StoreResult<()> {
        self.run(
            "INSERT OR IGNORE INTO revocations VALUES (?, ?, ?, ?, ?)",
            (name.as_str(), instance, key(revocation.task), revocation.attempt, at.0),
        )
    }

    fn take_revocations(&mut self, name: &Name, instance: &str) -> StoreResult<Vec<Revocation>> {
        let holder = (name.as_str(), instance);
        let sql = "SELECT task, attempt FROM revocations WHERE agent = ? AND instance = ?";
        let taken = self.all(sql, holder, |row| Ok(Revocation { task: task_id(row)?, attempt: row.get(1)? }))?;
        if !taken.is_empty() {
            self.run("DELETE FROM revocations WHERE agent = ? AND instance = ?", holder)?;
        }
        Ok(taken)
    }

    fn delete_revocations(&mut self, before: Time) -> StoreResult<()> {
        self.run("DELETE FROM revocations WHERE created_at < ?", [before.0])
    }
}

impl TimerTx for Transaction<'_> {
    fn due_tasks(&mut self, now: Now, limit: usize) -> StoreResult<[Vec<TaskId>; 3]> {
        let latest = "SELECT id FROM tasks WHERE due_at <= ? ORDER BY due_at DESC, id DESC LIMIT ?";
        let earliest = "SELECT id FROM tasks WHERE due_at <= ? ORDER BY due_at, id LIMIT ?";
        // This reads every claim's index entry, four times a second. An index by time would cost each renewal more.
        let lapsed = "SELECT id FROM tasks INDEXED BY tasks_held WHERE lapses_at <= ? ORDER BY lapses_at, id LIMIT ?";
        let select = |sql, time: i64| self.all(sql, (time, limit as i64), task_id);
        Ok([select(latest, now.wall.0)?, select(earliest, now.wall.0)?, select(lapsed, now.served.0)?])
    }

    fn delayed_tasks(&mut self, after: Option<TaskId>, limit: usize) -> StoreResult<Vec<TaskId>> {
        let sql = "SELECT id FROM tasks INDEXED BY tasks_delayed WHERE route IS NOT NULL AND NOT ready AND id > ?
                   ORDER BY id LIMIT ?";
        self.all(sql, (after.map(key).unwrap_or_default(), limit as i64), task_id)
    }

    fn next_timers(&mut self) -> StoreResult<(Option<Time>, Option<Served>)> {
        self.one(
            "SELECT (SELECT min(due_at) FROM tasks WHERE due_at IS NOT NULL),
                    (SELECT min(lapses_at) FROM tasks INDEXED BY tasks_held WHERE lapses_at IS NOT NULL)",
            [],
            |row| Ok((row.get::<_, Option<i64>>(0)?.map(Time), row.get::<_, Option<i64>>(1)?.map(Served))),
        )
    }
}
