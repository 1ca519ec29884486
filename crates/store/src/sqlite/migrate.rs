//! Brings a database to the schema that this version uses. Its version is SQLite's `user_version`.

use std::path::Path;

use rusqlite::{Connection, ErrorCode};

use super::transaction::failure;
use crate::OpenError;

/// Each runs once, in a transaction of its own. One that was released never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/sqlite/001_first.sql"),
    include_str!("../../migrations/sqlite/002_sessions_and_logs.sql"),
    include_str!("../../migrations/sqlite/003_schedules_and_totals.sql"),
];

/// "ERDY", which marks the file as ours.
const APPLICATION_ID: u32 = 0x4552_4459;

pub(super) const KNOWN: u32 = MIGRATIONS.len() as u32;

/// Gives a database the schema of this version, or of an earlier one.
pub(crate) fn run_up_to(connection: &Connection, path: &Path, version: u32) -> Result<(), OpenError> {
    let too_new = || OpenError::TooNew { place: path.display().to_string(), found: version, known: KNOWN };
    apply(connection, path, MIGRATIONS.get(..version as usize).ok_or_else(too_new)?)
}

/// Returns the version. It refuses a database that is not ours or is too new, and leaves it exactly as it was.
pub(crate) fn check_version(connection: &Connection, path: &Path) -> Result<u32, OpenError> {
    version(connection, path, KNOWN)
}

fn version(connection: &Connection, path: &Path, known: u32) -> Result<u32, OpenError> {
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, u32>(0)).map_err(|error| failed(path, error));
    let (found, place) = (number("PRAGMA user_version")?, path.display().to_string());
    if number("PRAGMA application_id")? != APPLICATION_ID && number("SELECT count(*) FROM sqlite_schema")? > 0 {
        return Err(OpenError::Foreign { place });
    }
    if found > known { Err(OpenError::TooNew { place, found, known }) } else { Ok(found) }
}

fn failed(path: &Path, error: rusqlite::Error) -> OpenError {
    let place = path.display().to_string();
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => OpenError::Foreign { place },
        _ => OpenError::Failed { place, cause: failure(error) },
    }
}

fn apply(connection: &Connection, path: &Path, migrations: &[&str]) -> Result<(), OpenError> {
    let found = version(connection, path, migrations.len() as u32)?;
    let failed = |error| failed(path, error);
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").map_err(failed)?;
    for (version, sql) in (1..).zip(migrations).skip(found as usize) {
        let marks = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version}");
        let transaction = connection.unchecked_transaction().map_err(failed)?;
        transaction.execute_batch(sql).and_then(|()| transaction.execute_batch(&marks)).map_err(failed)?;
        transaction.commit().map_err(failed)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_migrations_run_and_a_failed_one_leaves_no_trace() {
        let (connection, path) = (Connection::open_in_memory().unwrap(), Path::new("test.db"));
        let first = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
        apply(&connection, path, &[first]).unwrap();
        assert!(apply(&connection, path, &[first, "INSERT INTO t VALUES (10); nonsense"]).is_err());
        apply(&connection, path, &[first, "INSERT INTO t VALUES (2)"]).unwrap();

        assert_eq!(connection.query_row("SELECT sum(a) FROM t", [], |row| row.get::<_, i64>(0)).unwrap(), 3);
        assert!(matches!(apply(&connection, path, &[first]), Err(OpenError::TooNew { found: 2, known: 1, .. })));
    }

    #[test]
    fn another_programs_database_is_refused() {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch("CREATE TABLE theirs (a)").unwrap();
        assert!(matches!(run_up_to(&connection, Path::new("theirs.db"), KNOWN), Err(OpenError::Foreign { .. })));
    }
}
