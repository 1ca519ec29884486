//! One transaction. Statements are the cost here, so it remembers what it has read and holds back what it writes.
//! Whatever is held back goes out, as sets, ahead of the next read or of the commit.

use std::collections::{BTreeMap, HashMap};

use errandry_core::agent::Agent;
use errandry_core::event::Event;
use errandry_core::task::{KeyEntry, Part, Task};
use errandry_core::tx::{Reads, Snapshot, Tx};
use errandry_core::{Capability, Meter, Name, StoreError, StoreResult, TaskId};
use tokio_postgres::Row;

use super::connection::Connection;
use super::headroom::Headroom;
use super::statement::{Statement, number, sql};
use super::{events, migrate, tasks};

pub(super) struct Transaction<'a> {
    connection: &'a mut Connection,
    pub schema: &'a str,
    pub headroom: &'a Headroom,
    /// Whether reads lock. A snapshot's do not.
    pub locks: bool,
    /// `BEGIN`, until it has been sent.
    opening: Option<String>,
    /// Set once it has ended: whether a query has since asked for something that is not known.
    wants_more: Option<bool>,
    pub known: Known,
    pub unsent: Unsent,
    meter: Meter,
}

/// What this transaction has read or written.
#[derive(Default)]
pub(super) struct Known {
    pub tasks: HashMap<TaskId, Option<Task>>,
    /// Only of tasks whose parts are all known.
    pub parts: HashMap<TaskId, Vec<Part>>,
    pub has_new_tasks: bool,
    pub agents: HashMap<Name, Option<Agent>>,
    /// The scopes and texts of the keys that had no entry.
    pub free_keys: Vec<(String, String)>,
    /// A key that had no entry when its group began, and that the running command has yet to ask for.
    pub next_free_key: Option<(String, String)>,
    /// The last page of agents, for as long as no agent is locked or written.
    pub agents_page: Option<(AgentsWanted, Vec<Agent>)>,
}

/// A capability, the name to go on from, and a limit.
pub(super) type AgentsWanted = (Option<Capability>, Option<Name>, usize);

#[derive(Default)]
pub(super) struct Unsent {
    /// These go first, in order. The sets below touch other tables, or are drained into here when order matters.
    pub statements: Vec<Statement>,
    pub new_tasks: BTreeMap<TaskId, Task>,
    pub changed_tasks: BTreeMap<TaskId, Task>,
    pub parts: Vec<(TaskId, Part)>,
    /// By scope, text and ordinal. In that order, two groups with the same keys do not deadlock.
    pub new_keys: BTreeMap<(String, String, u32), KeyEntry>,
    pub deleted_tasks: Vec<TaskId>,
    /// These wait for the commit, so that their order is that of the commands that depend on each other.
    pub events: Vec<Event>,
}

impl Reads for Transaction<'_> {
    fn meter(&self) -> &Meter {
        &self.meter
    }
}

impl Tx for Transaction<'_> {}
impl Snapshot for Transaction<'_> {}

/// Takes a lock on a name, until the transaction ends. Unlike a row's, it writes nothing and needs no row.
pub(crate) fn lock(schema: &str, name: &str) -> Statement {
    sql!("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", format!("errandry {schema} {name}"))
}

impl<'a> Transaction<'a> {
    pub fn new(connection: &'a mut Connection, schema: &'a str, headroom: &'a Headroom, locks: bool) -> Self {
        let opening = Some(connection.begin(if locks { "READ COMMITTED" } else { "REPEATABLE READ READ ONLY" }));
        let (known, unsent, meter) = Default::default();
        Self { connection, schema, headroom, locks, opening, wants_more: None, known, unsent, meter }
    }

    /// Holds a write back.
    pub fn write(&mut self, statement: Statement) -> StoreResult<()> {
        self.unsent.statements.push(statement);
        Ok(())
    }

    /// Takes a lock ahead of the next read, which then sees all that its last holder committed.
    pub fn lock(&mut self, name: &str) {
        self.known.agents_page = None;
        self.unsent.statements.push(lock(self.schema, name));
    }

    /// Sends what is held back, and these after it. Returns their rows.
    pub fn many<const N: usize>(&mut self, reads: [Statement; N]) -> StoreResult<[Vec<Row>; N]> {
        self.exchange(reads, false)
    }

    /// The same, and commits. After this only [`Self::recall`] is of use.
    pub fn last_reads<const N: usize>(&mut self, reads: [Statement; N]) -> StoreResult<[Vec<Row>; N]> {
        let rows = self.exchange(reads, true);
        self.wants_more = Some(false);
        rows
    }

    /// Runs a query after the transaction's end. `None` if that needs more than is known.
    pub fn recall<T>(&mut self, query: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let value = query(self);
        (self.wants_more.replace(false) == Some(false)).then_some(value)
    }

    fn exchange<const N: usize>(&mut self, reads: [Statement; N], commit: bool) -> StoreResult<[Vec<Row>; N]> {
        if let Some(wants_more) = &mut self.wants_more {
            *wants_more = true;
            return Err(StoreError::Unavailable("the transaction is over".into()));
        }
        tasks::drain(&mut self.unsent)?;
        self.unsent.statements.extend(reads);
        let mut rows = self.send(commit)?;
        if self.meter.is_on() {
            self.meter.add(rows.iter().flatten().map(|row| row.raw_size_bytes() as u64).sum())?;
        }
        rows.split_off(rows.len() - N).try_into().map_err(|_| StoreError::Broken("a statement got no reply".into()))
    }

    pub fn all<T>(&mut self, statement: Statement, read: impl FnMut(&Row) -> StoreResult<T>) -> StoreResult<Vec<T>> {
        let [rows] = self.many([statement])?;
        rows.iter().map(read).collect()
    }

    pub fn optional<T>(
        &mut self,
        statement: Statement,
        read: impl FnMut(&Row) -> StoreResult<T>,
    ) -> StoreResult<Option<T>> {
        Ok(self.all(statement, read)?.pop())
    }

    pub fn one<T>(&mut self, statement: Statement, read: impl FnMut(&Row) -> StoreResult<T>) -> StoreResult<T> {
        self.optional(statement, read)?.ok_or_else(|| StoreError::Broken("a row that must be there is not".into()))
    }

    pub fn count(&mut self, statement: Statement) -> StoreResult<u64> {
        self.one(statement, |row| number(row, 0))
    }

    pub fn exists(&mut self, statement: Statement) -> StoreResult<bool> {
        Ok(self.optional(statement, |_| Ok(()))?.is_some())
    }

    pub fn commit(mut self) -> StoreResult<()> {
        tasks::drain(&mut self.unsent)?;
        events::drain(&mut self.unsent);
        self.send(true).map(drop)
    }

    fn send(&mut self, commit: bool) -> StoreResult<Vec<Vec<Row>>> {
        let (opening, mut statements) = (self.opening.take(), std::mem::take(&mut self.unsent.statements));
        // A hub that is left behind would show records without their new fields. A command finds that out with the time.
        let checks_version = opening.is_some() && !self.locks;
        if checks_version {
            statements.push(sql!("SELECT oldest_supported::bigint FROM schema_version"));
        }
        let mut rows = self.connection.exchange(opening.as_deref(), &statements, commit)?;
        if checks_version {
            rows.pop().iter().flatten().try_for_each(|row| migrate::check_supported(number(row, 0)?))?;
        }
        Ok(rows)
    }
}
