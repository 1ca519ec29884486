//! The tables of a database, and what makes a row of one sound.

use errandry_core::agent::{Agent, Profile};
use errandry_core::bridge::Post;
use errandry_core::chat_inbox::Notice;
use errandry_core::file::File;
use errandry_core::lease::{Lease, Resource};
use errandry_core::mail::{Dialogue, Message};
use errandry_core::outbox::Delivery;
use errandry_core::schedule::Schedule;
use errandry_core::task::{LogEntry, Slot, Task};
use rusqlite::Connection;
use rusqlite::types::Value;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::tree::Row;

pub(super) struct Table {
    pub name: String,
    /// In the order in which a page holds them.
    pub columns: Vec<String>,
    has_rowids: bool,
    /// Whether its first column is another name for the rowid, and so is not stored.
    starts_with_rowid: bool,
}

impl Table {
    pub fn all(connection: &Connection) -> rusqlite::Result<Vec<Self>> {
        let tables =
            "SELECT name, NOT wr FROM pragma_table_list WHERE schema = 'main' AND name NOT LIKE 'sqlite%' ORDER BY 1";
        // A table without rowids stores its key first.
        let columns = "SELECT name, type = 'INTEGER' AND pk = 1 AND max(pk) OVER () = 1 FROM pragma_table_info(?)
                       ORDER BY iif(? OR pk = 0, 1000 + cid, pk)";
        let mut columns = connection.prepare(columns)?;
        let read = |row: &rusqlite::Row<'_>| {
            let (name, has_rowids): (String, bool) = row.try_into()?;
            let found = columns.query_map((&name, has_rowids), |row| <(String, bool)>::try_from(row))?;
            let (columns, are_rowids): (Vec<String>, Vec<bool>) = found.collect::<rusqlite::Result<_>>()?;
            Ok(Self { name, columns, has_rowids, starts_with_rowid: has_rowids && are_rowids[0] })
        };
        connection.prepare(tables)?.query_map([], read)?.collect()
    }

    /// A row that was written before a column was added lacks that column.
    pub fn could_hold(&self, row: &Row) -> bool {
        row.id.is_some() == self.has_rowids && (1..=self.columns.len()).contains(&row.values.len())
    }

    /// The values of a row that it could hold, for its first columns.
    pub fn values_of(&self, Row { id, mut values }: Row) -> Vec<Value> {
        if self.starts_with_rowid {
            values[0] = id.into();
        }
        values
    }

    /// Whether the hub can read these values.
    pub fn is_sound(&self, values: &[Value]) -> bool {
        let value = |wanted| self.columns.iter().zip(values).find(|(name, _)| *name == wanted).map(|(_, value)| value);
        let text = |name| if let Some(Value::Text(text)) = value(name) { Some(text.as_str()) } else { None };
        let holds_json = ["payload", "data", "value"].into_iter().filter_map(text).all(is::<IgnoredAny>);
        let Some(record) = text("record") else { return holds_json };
        let is_readable = match self.name.as_str() {
            "tasks" => serde_json::from_str(record).is_ok_and(|task: Task| values[0] == Value::Blob(task.id.0.into())),
            "task_parts" => {
                matches!(value("slot"), Some(Value::Integer(slot)) if Slot::from_number(*slot).is_ok_and(|slot| slot.can_hold(record)))
            }
            "task_logs" => is::<LogEntry>(record),
            "agents" => is::<Agent>(record),
            "agent_profiles" => is::<Profile>(record),
            "files" => is::<File>(record),
            "messages" => is::<Message>(record),
            "dialogues" => is::<Dialogue>(record),
            "notices" => is::<Notice>(record),
            "resources" => is::<Resource>(record),
            "leases" => is::<Lease>(record),
            "outbox" => is::<Delivery>(record),
            "schedules" => is::<Schedule>(record),
            "posts" => is::<Post>(record),
            _ => is::<IgnoredAny>(record),
        };
        holds_json && is_readable
    }
}

fn is<T: DeserializeOwned>(text: &str) -> bool {
    serde_json::from_str::<T>(text).is_ok()
}
