//! Builds errandry, installs its peers, and runs the comparison where there is no network but loopback.

use std::process::Command;

use anyhow::Result;
use cargo_metadata::MetadataCommand;

use crate::cargo;
use crate::install::{self, run};

/// `arguments` go to the comparison. If the first is `plans`, only plans and schedules are measured, which needs no peers.
pub fn compare(arguments: &[String]) -> Result<()> {
    let workspace = MetadataCommand::new().no_deps().exec()?;
    let (sources, target) = (workspace.workspace_root.join("testing/bench/peers"), workspace.target_directory);
    let (release, peers) = (target.join("release"), target.join("peers"));
    if arguments.first().is_some_and(|first| first == "plans") {
        cargo::build_release()?;
        let mut bench = Command::new(release.join("errandry-bench"));
        return run(bench.args(arguments).args(["--errandry", release.join("errandry").as_str()]));
    }
    install::python(sources.join("requirements.txt").as_ref(), peers.as_ref())?;
    install::packages(sources.join("restate").as_ref(), peers.join("node").as_ref(), &[])?;
    let (manifest, built) = (sources.join("rust/Cargo.toml"), peers.join("rust"));
    cargo::run(&[
        "build",
        "--release",
        "--locked",
        "--manifest-path",
        manifest.as_str(),
        "--target-dir",
        built.as_str(),
    ])?;
    cargo::build_release()?;

    let mut isolated = Command::new("unshare");
    if !errandry_services::is_root() {
        isolated.args(["--map-current-user", "--keep-caps"]);
    }
    isolated
        .args(["--net", "sh", "-c", "PATH=$PATH:/sbin ip link set lo up && exec \"$@\"", "sh"])
        .arg(release.join("errandry-bench"));
    run(isolated
        .arg("compare")
        .args(["--errandry", release.join("errandry").as_str(), "--peers", peers.as_str()])
        .args(arguments))
}
