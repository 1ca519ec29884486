//! A wheel for the tests to install: maturin's own work, around the binary that the tests have built.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo;
use crate::install::run;

/// maturin would build the binary's crate alone, whose other features would compile most libraries a second time.
const CARGO: &str = r#"#!/bin/sh
case "$1" in build | rustc) set -- build --workspace --test waiting --bin errandry --message-format json ;; esac
exec "$REAL_CARGO" "$@"
"#;

pub fn build(root: &Path, maturin: &Path, tools: &Path) -> Result<PathBuf> {
    let (folder, cargo) = (tools.join("wheel"), cargo::command(&[]));
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let stand_in = folder.join("cargo");
    fs::write(&stand_in, CARGO)?;
    fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755))?;

    let mut maturin = Command::new(maturin);
    for (name, _) in cargo.get_envs() {
        maturin.env_remove(name);
    }
    maturin
        .args(["build", "--quiet", "--compression-method", "stored", "--compatibility", "linux", "--out"])
        .arg(&folder);
    run(maturin.env("CARGO", stand_in).env("REAL_CARGO", cargo.get_program()).current_dir(root))?;
    let mut files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    files.find(|file| file.extension().is_some_and(|it| it == "whl")).context("maturin built no wheel")
}
