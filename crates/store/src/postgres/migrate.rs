//! Brings a schema to the version that this hub uses, once, however many hubs start together.

use errandry_core::{StoreError, StoreResult};

use super::connection::{Connection, Target};
use super::statement::{get, number, sql};
use super::transaction::lock;
use crate::OpenError;

/// Each with the oldest version that can still work once it has run. One that only adds what older hubs can ignore
/// keeps that number, and hubs are then upgraded one at a time. One that was released never changes.
const MIGRATIONS: &[(&str, u32)] = &[
    (include_str!("../../migrations/postgres/001_first.sql"), 1),
    (include_str!("../../migrations/postgres/002_sessions_and_logs.sql"), 1),
    // An older hub would drop a task's budget, and end a plan without its later steps.
    (include_str!("../../migrations/postgres/003_schedules_and_totals.sql"), 3),
];

pub(crate) const KNOWN: u32 = MIGRATIONS.len() as u32;

/// A migration that waits for a table makes every other hub wait behind it, so it gives way and tries again.
const TRIES: u32 = 100;

pub(crate) fn run(target: &Target, connection: &mut Connection) -> Result<(), OpenError> {
    let place = target.address.to_string();
    let mut tries = 1;
    let (_, oldest) = loop {
        match migrate(target, connection) {
            Ok(versions) => break versions,
            Err(StoreError::Unavailable(_)) if tries < TRIES && !connection.broken => tries += 1,
            Err(StoreError::Broken(fault)) => {
                let advice =
                    "errandry needs a schema of its own that its role may create or owns; name one with ?schema=";
                return Err(OpenError::Failed { place, cause: StoreError::Broken(format!("{fault}. {advice}")) });
            }
            Err(cause) => return Err(OpenError::Failed { place, cause }),
        }
        connection.roll_back();
    };
    if oldest > KNOWN { Err(OpenError::TooNew { place, found: oldest, known: KNOWN }) } else { Ok(()) }
}

/// Stops a running hub that a migration has left behind.
pub(super) fn check_supported(oldest: u32) -> StoreResult<()> {
    match oldest > KNOWN {
        true => Err(StoreError::Unavailable("the database is now too new for this hub: upgrade errandry".into())),
        false => Ok(()),
    }
}

/// The schema's version and the oldest that may use it, or `None` if no hub has made it.
pub(crate) fn versions(target: &Target, connection: &mut Connection) -> StoreResult<Option<(u32, u32)>> {
    // The catalogue is read as a table, since a cached lookup could predate the lock.
    let made =
        sql!("SELECT count(*) FROM pg_tables WHERE schemaname = $1 AND tablename = 'schema_version'", &target.schema);
    if get::<i64>(&connection.one(made)?, 0)? == 0 {
        return Ok(None);
    }
    let row = connection.one(sql!("SELECT version::bigint, oldest_supported::bigint FROM schema_version"))?;
    Ok(Some((number(&row, 0)?, number(&row, 1)?)))
}

fn migrate(target: &Target, connection: &mut Connection) -> StoreResult<(u32, u32)> {
    connection.exchange(Some(&connection.begin("READ COMMITTED")), &[lock(&target.schema, "schema")], false)?;
    let (found, mut oldest) = match versions(target, connection)? {
        Some(versions) => versions,
        None => create(target, connection).map(|()| (0, 0))?,
    };
    for (version, (sql, needs)) in (1_u32..).zip(MIGRATIONS).skip(found as usize) {
        oldest = *needs;
        let marks = format!("UPDATE schema_version SET version = {version}, oldest_supported = {oldest}");
        connection.script(&format!("SET LOCAL lock_timeout = '500ms'; {sql}; {marks}"))?;
        tracing::info!("migrating the database to schema version {version}");
    }
    connection.script("COMMIT")?;
    Ok((found.max(KNOWN), oldest))
}

fn create(target: &Target, connection: &mut Connection) -> StoreResult<()> {
    // `IF NOT EXISTS` would need the right to create a schema even where there is one.
    if get::<i64>(&connection.one(sql!("SELECT count(*) FROM pg_namespace WHERE nspname = $1", &target.schema))?, 0)?
        == 0
    {
        connection.script(&format!("CREATE SCHEMA {}", target.quoted_schema()))?;
    }
    connection.script(&format!(
        "CREATE TABLE {}.schema_version (version integer PRIMARY KEY, oldest_supported integer NOT NULL);
         INSERT INTO schema_version VALUES (0, 0)",
        target.quoted_schema()
    ))
}
