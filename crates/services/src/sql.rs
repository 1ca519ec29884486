//! SQL through `psql`, which shares no code with the store under test.

use std::process::Command;

use anyhow::Result;

use crate::program;

/// Runs `statements` as one transaction at `url`, and returns a line a row, with `|` between the columns.
pub fn sql(url: &str, statements: &str) -> Result<String> {
    let mut psql = Command::new(program::postgres("psql")?);
    psql.args(["--no-psqlrc", "--no-password", "--quiet", "--no-align", "--tuples-only"]);
    program::output(psql.args(["--dbname", url, "--command", statements]))
}
