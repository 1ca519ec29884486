//! Runs the tests that need services, around one private PostgreSQL cluster.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message};
use errandry_services::Postgres;

use crate::cargo;

const DATABASE: &str = "ERRANDRY_TEST_DATABASE";

/// The suites that run on SQLite unless they are given a database, each as its crate's folder and its target.
const ON_EITHER_STORE: &[(&str, &str)] = &[("store", "it"), ("hub", "waiting")];

/// `arguments` go to each test binary.
pub fn test(arguments: &[String]) -> Result<()> {
    let cluster = Postgres::start()?;
    let built = build()?;
    let mut suites = Vec::new();
    for (folder, target) in ON_EITHER_STORE {
        suites.push((format!("{folder}/{target}"), binary(&built, folder, target)?));
    }
    let postgres = cargo::command(&["test", "--workspace", "--test", "postgres", "--no-fail-fast", "--"]);
    suites.push(("postgres".into(), postgres));

    let mut failed = Vec::new();
    for (name, mut suite) in suites {
        eprintln!("Running {name} on PostgreSQL");
        if !suite.args(arguments).env(DATABASE, cluster.url()).status()?.success() {
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "tests failed in {}", failed.join(" and "));
    Ok(())
}

/// Builds for the whole workspace, since naming packages would change the features and compile much again.
fn build() -> Result<Vec<Artifact>> {
    let mut cargo = cargo::command(&["test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"]);
    cargo.args(ON_EITHER_STORE.iter().flat_map(|(_, target)| ["--test", target]));
    let output = cargo.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the tests do not build");
    let mut built = Vec::new();
    for message in Message::parse_stream(output.stdout.as_slice()) {
        if let Message::CompilerArtifact(artifact) = message? {
            built.push(artifact);
        }
    }
    Ok(built)
}

/// A suite's binary, to be run in its crate's folder as cargo would.
fn binary(built: &[Artifact], folder: &str, target: &str) -> Result<Command> {
    let found = built.iter().filter(|artifact| artifact.target.name == target).find_map(|artifact| {
        let home = artifact.manifest_path.parent().filter(|home| home.ends_with(folder))?;
        let mut command = Command::new(artifact.executable.as_ref()?);
        command.current_dir(home);
        Some(command)
    });
    found.with_context(|| format!("crates/{folder} has no test target `{target}`"))
}
