//! Runs the suites in `interop/`, after installing the clients that they drive into the target folder.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use cargo_metadata::MetadataCommand;
use errandry_services::RabbitMq;

use crate::cargo;

const OLDEST_NODE: u32 = 22;
const NODE_PACKAGE: &str = "nodejs=22.22.3";
/// The Python that ships in the product, or makes its data.
const PYTHON_SOURCE: [&str; 3] = [
    "crates/agent/src/skill/call_execute.py",
    "teams/travel/data/make_tables.py",
    "teams/wildfire/data/make_sample.py",
];

/// `arguments` go to pytest.
pub fn test(arguments: &[String]) -> Result<()> {
    let workspace = MetadataCommand::new().no_deps().exec()?;
    let root = workspace.workspace_root.into_std_path_buf();
    let (suites, tools) = (root.join("interop"), workspace.target_directory.join("interop").into_std_path_buf());
    let lists = fs::read_dir(suites.join("python"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let (binary, node) = thread::scope(|scope| {
        let pythons: Vec<_> = lists.iter().map(|list| scope.spawn(|| install_python(list, &tools))).collect();
        let node = scope.spawn(|| install_node(&suites.join("node"), &tools));
        let binary = build()?;
        for python in pythons {
            python.join().unwrap_or_else(|panic| resume_unwind(panic))?;
        }
        anyhow::Ok((binary, node.join().unwrap_or_else(|panic| resume_unwind(panic))?))
    })?;

    let runner = |program: &str| Command::new(tools.join("runner/bin").join(program));
    run(runner("ruff").args(["check", "--no-cache"]).current_dir(&root))?;
    run(runner("ruff").args(["format", "--check", "--no-cache"]).current_dir(&root))?;
    run(runner("mypy").args(["--strict", "--cache-dir=/dev/null"]).args(PYTHON_SOURCE).current_dir(&root))?;
    let (mut pytest, broker) = (runner("pytest"), RabbitMq::start()?);
    pytest.env("INTEROP_BROKER", broker.url());
    pytest.env("INTEROP_BINARY", binary).env("INTEROP_TOOLS", &tools).env("INTEROP_NODE", node);
    run(pytest.args(arguments).env("PYTHONDONTWRITEBYTECODE", "1").current_dir(suites))
}

/// The binary that the tests of real processes use, which `cargo test` has usually built already.
fn build() -> Result<PathBuf> {
    let built = cargo::build_tests(["it"])?.into_iter();
    let mut binaries = built.filter(|artifact| artifact.target.name == "errandry" && !artifact.profile.test);
    Ok(binaries.find_map(|artifact| artifact.executable).context("cargo built no errandry binary")?.into())
}

/// One virtual environment for each list of pinned packages, under the list's name.
fn install_python(list: &Path, tools: &Path) -> Result<()> {
    let home = tools.join(list.file_stem().unwrap_or_default());
    unless_current(&home, &fs::read(list)?, || {
        run(Command::new("python3").args(["-m", "venv"]).arg(&home))?;
        // Few of the modules are ever imported, so compiling all beforehand would take most of the time.
        let options = ["install", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile", "-r"];
        run(Command::new(home.join("bin/pip")).args(options).arg(list))
    })
}

/// Installs the npm packages, and returns the Node that is to run them.
fn install_node(source: &Path, tools: &Path) -> Result<PathBuf> {
    let mut path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let mut node = PathBuf::from("node");
    if node_version().is_none_or(|major| major < OLDEST_NODE) {
        let home = tools.join("nodejs");
        let options = ["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"];
        let install = || run(Command::new("micromamba").args(options).arg(&home).arg(NODE_PACKAGE));
        unless_current(&home, NODE_PACKAGE.as_bytes(), install)
            .with_context(|| format!("install Node {OLDEST_NODE} or newer, or micromamba, which can fetch it"))?;
        path.insert(0, home.join("bin"));
        node = home.join("bin/node");
    }
    let home = tools.join("node");
    unless_current(&home, &fs::read(source.join("package-lock.json"))?, || {
        fs::create_dir_all(&home)?;
        for name in ["package.json", "package-lock.json"] {
            fs::copy(source.join(name), home.join(name))?;
        }
        let options = ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"];
        run(Command::new("npm").args(options).env("PATH", env::join_paths(path)?).current_dir(&home))
    })?;
    Ok(node)
}

fn node_version() -> Option<u32> {
    let printed = String::from_utf8(Command::new("node").arg("--version").output().ok()?.stdout).ok()?;
    printed.strip_prefix('v')?.split('.').next()?.parse().ok()
}

/// Installs into `home` afresh, unless an earlier run finished doing so there from the same `pins`.
fn unless_current(home: &Path, pins: &[u8], install: impl FnOnce() -> Result<()>) -> Result<()> {
    // These installations hold their own paths, so one that was moved is out of date too.
    let (stamp, wanted) = (home.join("installed-from"), [home.as_os_str().as_encoded_bytes(), pins].concat());
    if fs::read(&stamp).is_ok_and(|found| found == wanted) {
        return Ok(());
    }
    eprintln!("  Installing {}", home.display());
    if home.exists() {
        fs::remove_dir_all(home)?;
    }
    install()?;
    Ok(fs::write(stamp, wanted)?)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    ensure!(command.status().with_context(|| format!("cannot run {program}"))?.success(), "{program} failed");
    Ok(())
}
