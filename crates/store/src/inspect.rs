//! Whether a hub could open a database, found out without making or changing one.

use std::path::Path;

use errandry_core::StoreError;
use rusqlite::OpenFlags;

use crate::postgres::connection::Target;
use crate::postgres::migrate::{KNOWN, versions};
use crate::sqlite::{check_version, connect, failure};
use crate::{Address, Location, OpenError};

/// A larger SQLite file is not read for damage, which would take too long.
const CHECKED_BYTES: u64 = 256 << 20;

/// Returns whether a hub has used it. It blocks, on a thread of Tokio's.
pub fn inspect(location: &Location) -> Result<bool, OpenError> {
    let failed = |cause| OpenError::Failed { place: location.to_string(), cause };
    match location {
        Location::Sqlite(path) => sqlite(path, failed),
        Location::Postgres(address) => postgres(address, failed),
    }
}

fn sqlite(path: &Path, failed: impl Fn(StoreError) -> OpenError) -> Result<bool, OpenError> {
    let Ok(file) = path.metadata() else { return Ok(false) };
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(&failed)?;
    check_version(&connection, path)?;
    if file.len() <= CHECKED_BYTES {
        let verdict = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
        match verdict.map_err(|error| failed(failure(error)))?.as_str() {
            "ok" => {}
            damage => return Err(failed(StoreError::Broken(format!("it is damaged: {damage}")))),
        }
    }
    Ok(true)
}

fn postgres(address: &Address, failed: impl Fn(StoreError) -> OpenError) -> Result<bool, OpenError> {
    let (target, mut connection) = Target::find(address).map_err(&failed)?;
    connection.script(&connection.begin("READ COMMITTED READ ONLY")).map_err(&failed)?;
    match versions(&target, &mut connection).map_err(&failed)? {
        Some((_, found)) if found > KNOWN => Err(OpenError::TooNew { place: address.to_string(), found, known: KNOWN }),
        versions => Ok(versions.is_some()),
    }
}
