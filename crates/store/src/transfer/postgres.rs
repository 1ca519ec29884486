//! Copying rows between PostgreSQL and a SQLite file. The two schemas have the same tables and columns. They are read
//! from the file itself, so there is no list to forget one in, and a column that only one side has stops the copy.

use std::collections::BTreeSet;
use std::path::Path;
use std::pin::pin;

use errandry_core::StoreError;
use futures_util::TryStreamExt;
use rusqlite::params_from_iter;
use rusqlite::types::Value;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::{Progress, Result, TransferError};
use crate::postgres::connection::{Connection, Target};
use crate::postgres::migrate;
use crate::postgres::statement::{Statement, get, number, sql};
use crate::sqlite::{open_at_version, open_migrated};
use crate::{Address, OpenError};

/// Triggers fill it from `tasks`.
const ONLY_IN_SQLITE: &str = "queues";
const BATCH_ROWS: usize = 2000;
const BATCH_BYTES: usize = 8 << 20;

struct Table {
    name: String,
    columns: Vec<String>,
}

pub(super) fn export(address: &Address, draft: &Path, progress: &dyn Fn(Progress)) -> Result<()> {
    let (target, mut connection) = connect(address)?;
    connection.script(&connection.begin("REPEATABLE READ READ ONLY"))?;
    // A schema that has not been migrated yet is copied as it is, so that the version before can restore it.
    let mut file = open_at_version(draft, check_version(&target, &mut connection, address)?)?;
    file.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; DELETE FROM hub")?;
    let file = file.transaction()?;
    let tables = tables(&file, &mut connection)?;
    let counts: Vec<_> = tables.iter().map(|table| format!("(SELECT count(*) FROM {})", table.source())).collect();
    // Counting in a whole table is what the settings for a hub's own statements discourage.
    connection.script("SET LOCAL enable_seqscan = on; SET LOCAL idle_in_transaction_session_timeout = '5min'")?;
    let total = number(&connection.one(sql!(format!("SELECT {}", counts.join(" + "))))?, 0)?;

    let mut done = 0;
    for table in &tables {
        let (columns, places) = (table.columns.join(", "), vec!["?"; table.columns.len()].join(", "));
        let mut insert = file.prepare(&format!("INSERT INTO {} ({columns}) VALUES ({places})", table.name))?;
        let mut keep = |row: Row| -> Result<()> {
            insert.execute(params_from_iter(
                (0..row.len()).map(|column| value(&row, column)).collect::<Result<Vec<_>>>()?,
            ))?;
            done += 1;
            progress(Progress { done, total });
            Ok(())
        };
        connection.drive(async |client| {
            let select = format!("SELECT {columns} FROM {}", table.source());
            let mut rows = pin!(client.query_typed_raw(&select, Vec::<(bool, Type)>::new()).await?);
            while let Some(row) = rows.try_next().await? {
                if let Err(error) = keep(row) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })??;
    }
    Ok(file.commit()?)
}

pub(super) fn check_unused(address: &Address) -> Result<()> {
    begin_import(address).map(drop)
}

pub(super) fn import(draft: &Path, address: &Address, progress: &dyn Fn(Progress)) -> Result<()> {
    let file = open_migrated(draft)?;
    // SQLite keeps a blank row in place of the last event that retention removed.
    file.execute_batch("DELETE FROM events WHERE type = ''")?;
    let mut connection = begin_import(address)?;
    connection.script("DELETE FROM hub")?;
    let tables = tables(&file, &mut connection)?;
    let count =
        |table: &Table| file.query_row(&format!("SELECT count(*) FROM {}", table.name), [], |row| row.get::<_, i64>(0));
    let (mut done, total) = (0, tables.iter().map(count).sum::<rusqlite::Result<i64>>()? as u64);
    for table in &tables {
        let types = table.types(&mut connection)?;
        let mut select = file.prepare(&format!("SELECT {} FROM {}", table.columns.join(", "), table.name))?;
        let mut rows = select.query_map([], |row| (0..types.len()).map(|column| row.get(column)).collect())?;
        while let batch @ [_, ..] = &next_batch(&mut rows)?[..] {
            connection.exchange(None, &[table.insert(&types, batch).rows()], false)?;
            done += batch.len() as u64;
            progress(Progress { done, total });
        }
    }
    let names: Vec<_> = tables.into_iter().map(|table| table.name).collect();
    Ok(connection.script(&format!("ANALYZE {}; COMMIT", names.join(", ")))?)
}

fn connect(address: &Address) -> Result<(Target, Connection)> {
    Ok(Target::find(address).map_err(|cause| OpenError::Failed { place: address.to_string(), cause })?)
}

/// Returns the version. A newer schema may have columns that this version would leave out, even one that its hub can use.
fn check_version(target: &Target, connection: &mut Connection, address: &Address) -> Result<u32> {
    let (place, known) = (address.to_string(), migrate::KNOWN);
    match migrate::versions(target, connection)? {
        None => Err(TransferError::NoDatabase(place)),
        Some((found, _)) if found > known => Err(OpenError::TooNew { place, found, known }.into()),
        Some((found, _)) => Ok(found),
    }
}

/// A transaction on a schema that is empty, and in which no hub can start.
fn begin_import(address: &Address) -> Result<Connection> {
    let (target, mut connection) = connect(address)?;
    migrate::run(&target, &mut connection)?;
    connection.script(&connection.begin("READ COMMITTED"))?;
    check_version(&target, &mut connection, address)?;
    // The first look spares a running hub the lock.
    for lock in ["", "LOCK TABLE agents"] {
        connection.script(lock)?;
        if get(&connection.one(sql!("SELECT EXISTS (SELECT FROM agents)"))?, 0)? {
            return Err(TransferError::NotEmpty(address.to_string()));
        }
    }
    Ok(connection)
}

fn tables(file: &rusqlite::Connection, connection: &mut Connection) -> Result<Vec<Table>> {
    let texts = |sql: &str, value: &str| -> rusqlite::Result<Vec<String>> {
        file.prepare(sql)?.query_map([value], |row| row.get(0))?.collect()
    };
    let mut tables = Vec::new();
    for name in texts("SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> ?", ONLY_IN_SQLITE)? {
        tables.push(Table { columns: texts("SELECT name FROM pragma_table_info(?)", &name)?, name });
    }
    let here: BTreeSet<_> =
        tables.iter().flat_map(|table| table.columns.iter().map(|column| format!("{}.{column}", table.name))).collect();
    let there = sql!(
        "SELECT ARRAY(SELECT table_name || '.' || column_name FROM information_schema.columns
                      WHERE table_schema = current_schema() AND is_generated = 'NEVER' AND table_name::text = ANY($1))"
    );
    let there: Vec<String> = get(&connection.one(there.column(&tables, |table| &table.name))?, 0)?;
    match here.symmetric_difference(&there.into_iter().collect()).next() {
        Some(column) => Err(StoreError::Broken(format!("{column} is in only one of the two schemas")).into()),
        None => Ok(tables),
    }
}

impl Table {
    /// Events that have no position yet get negative ones, in their order.
    fn source(&self) -> String {
        if self.name != "events" {
            return self.name.clone();
        }
        let rest = self.columns[1..].join(", ");
        format!(
            "(SELECT position, {rest} FROM events UNION ALL SELECT serial - (1::bigint << 62), {rest} FROM new_events) e"
        )
    }

    fn types(&self, connection: &mut Connection) -> Result<Vec<Type>> {
        let one_of_nulls =
            format!("SELECT {} FROM (SELECT) one LEFT JOIN {} ON false", self.columns.join(", "), self.name);
        Ok(connection.one(sql!(one_of_nulls))?.columns().iter().map(|column| column.type_().clone()).collect())
    }

    fn insert(&self, types: &[Type], rows: &[Vec<Value>]) -> Statement {
        let sql = format!("INSERT INTO {} ({}) ROWS", self.name, self.columns.join(", "));
        types.iter().enumerate().fold(sql!(sql), |statement, (index, kind)| {
            let cells = rows.iter().map(|row| &row[index]);
            let integer = |cell: &Value| if let Value::Integer(number) = cell { Some(*number) } else { None };
            match *kind {
                Type::BOOL => statement.column(cells, |cell| integer(cell).map(|number| number != 0)),
                Type::INT8 => statement.column(cells, integer),
                Type::BYTEA => {
                    statement.column(cells, |cell| if let Value::Blob(bytes) = cell { Some(&bytes[..]) } else { None })
                }
                _ => statement.column(cells, |cell| if let Value::Text(text) = cell { Some(text) } else { None }),
            }
        })
    }
}

fn value(row: &Row, column: usize) -> Result<Value> {
    Ok(match *row.columns()[column].type_() {
        Type::BOOL => get::<Option<bool>>(row, column)?.into(),
        Type::INT8 => get::<Option<i64>>(row, column)?.into(),
        Type::BYTEA => get::<Option<Vec<u8>>>(row, column)?.into(),
        _ => get::<Option<String>>(row, column)?.into(),
    })
}

fn next_batch(rows: &mut impl Iterator<Item = rusqlite::Result<Vec<Value>>>) -> Result<Vec<Vec<Value>>> {
    let size = |cell: &Value| match cell {
        Value::Text(text) => text.len(),
        Value::Blob(bytes) => bytes.len(),
        _ => 8,
    };
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while batch.len() < BATCH_ROWS
        && bytes < BATCH_BYTES
        && let Some(row) = rows.next().transpose()?
    {
        bytes += row.iter().map(size).sum::<usize>();
        batch.push(row);
    }
    Ok(batch)
}
