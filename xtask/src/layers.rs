//! Holds each crate to the dependencies that ARCHITECTURE.md gives it.

use anyhow::{Result, ensure};
use cargo_metadata::{DependencyKind, MetadataCommand};

/// Each crate, and those of the workspace that it may use.
const LAYERS: &[(&str, &[&str])] = &[
    ("errandry", &["server", "load", "ops", "support", "travel", "wildfire", "agent", "client", "telemetry"]),
    ("ops", &["agent", "client"]),
    ("support", &["agent", "client"]),
    ("travel", &["agent", "client", "remote"]),
    ("wildfire", &["agent", "client"]),
    ("agent", &["sandbox", "client", "telemetry"]),
    ("sandbox", &["worker"]),
    ("server", &["console", "rest", "a2a", "mcp", "plain", "amqp", "hub", "remote", "telemetry", "worker", "api"]),
    ("console", &["hub", "api"]),
    ("a2a", &["hub", "remote", "worker", "api"]),
    ("mcp", &["hub", "remote", "worker", "api"]),
    ("plain", &["hub", "remote", "worker", "api"]),
    ("amqp", &["hub", "api"]),
    ("remote", &["worker", "api"]),
    ("rest", &["hub", "api"]),
    ("hub", &["store", "core", "telemetry", "worker", "api"]),
    ("store", &["core"]),
    ("core", &[]),
    ("client", &["worker", "api"]),
    ("worker", &["api"]),
    ("telemetry", &["api"]),
    ("api", &[]),
    ("load", &["amqp", "client"]),
    ("bench", &["client", "load", "services"]),
    ("soak", &["client", "load", "services"]),
    ("services", &[]),
    ("compat", &[]),
    ("fuzz", &[]),
    ("xtask", &["services"]),
];

/// All that core may use from outside. None of it brings SQL, async, a clock or a protocol.
const CORE_LIBRARIES: &[&str] = &["hex", "serde", "serde_json", "sha2", "strsim", "thiserror", "uuid"];

pub fn check() -> Result<()> {
    let mut faults = Vec::new();
    for package in MetadataCommand::new().no_deps().exec()?.packages {
        let name = package.name.trim_start_matches("errandry-");
        for dependency in package.dependencies.iter().filter(|dependency| dependency.kind == DependencyKind::Normal) {
            if !may_use(name, &dependency.name) {
                faults.push(format!("{} uses {}", package.name, dependency.name));
            }
        }
    }
    ensure!(faults.is_empty(), "against the layers in ARCHITECTURE.md and xtask/src/layers.rs: {}", faults.join("; "));
    Ok(())
}

fn may_use(user: &str, dependency: &str) -> bool {
    match dependency.strip_prefix("errandry-") {
        Some(used) => LAYERS.iter().any(|(name, allowed)| *name == user && allowed.contains(&used)),
        None => user != "core" || CORE_LIBRARIES.contains(&dependency),
    }
}

#[cfg(test)]
mod tests {
    use super::may_use;

    #[test]
    fn the_agents_side_cannot_reach_into_the_hub_nor_core_out_of_itself() {
        assert!(may_use("client", "errandry-worker") && may_use("store", "tokio"));
        assert!(!may_use("client", "errandry-core") && !may_use("core", "tokio") && !may_use("new", "errandry-hub"));
    }
}
