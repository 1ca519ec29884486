//! Chores for the workspace: `cargo xtask lint`.

mod layers;

use std::process::Command;

use anyhow::{Result, bail, ensure};

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("lint") => lint(),
        _ => bail!("usage: cargo xtask lint    checks the layers, the formatting and clippy"),
    }
}

fn lint() -> Result<()> {
    layers::check()?;
    cargo(&["fmt", "--all", "--check"])?;
    cargo(&["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"])
}

fn cargo(arguments: &[&str]) -> Result<()> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` describes this package in the environment. Build scripts that watch those variables would run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    ensure!(cargo.args(arguments).status()?.success(), "cargo {} failed", arguments.join(" "));
    Ok(())
}
