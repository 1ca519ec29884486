//! Runs cargo from within `cargo run`.

use std::process::Command;

use anyhow::{Result, ensure};

pub fn command(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` describes this package in the environment. Build scripts that watch those variables would run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo.args(arguments);
    cargo
}

pub fn run(arguments: &[&str]) -> Result<()> {
    ensure!(command(arguments).status()?.success(), "cargo {} failed", arguments.join(" "));
    Ok(())
}
