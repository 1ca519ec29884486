//! Builds errandry and runs the soak on it, or on a copy with planted faults that the soak must catch.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::MetadataCommand;

use crate::cargo;
use crate::install::run;

/// A fault, the part of the soak that must catch it, and the rule that it breaks.
const CATCHES: &[(&str, &str, &str)] = &[
    ("reply-before-commit", "sync", "sync"),
    ("reply-before-commit", "sqlite", "lost"),
    ("no-sync", "sync", "sync"),
    ("no-fence", "sqlite", "fence"),
    ("no-keys", "sqlite", "duplicate"),
    ("late-deadlines", "sqlite", "deadline"),
    ("no-path-conflicts", "sqlite", "lease"),
    ("feed-skips", "sqlite", "feed"),
    ("early-steps", "sqlite", "order"),
    ("steps-twice", "sqlite", "duplicate"),
    ("wrong-inputs", "sqlite", "input"),
    ("one-run-more", "sqlite", "budget"),
    ("silent-misses", "sqlite", "firing"),
    ("fires-twice", "sqlite", "firing"),
];

/// A file, a text that it has once, and what replaces that. `PLANTED(name)` is true while that fault is wanted.
const PLANTS: &[(&str, &str, &str)] = &[
    ("Cargo.toml", "\nversion = \"0.2.0\"", "\nversion = \"0.2.99\""),
    (
        "crates/cli/Cargo.toml",
        "[dependencies]",
        "[[bin]]\nname = \"errandry-planted\"\npath = \"src/main.rs\"\n[dependencies]",
    ),
    (
        "crates/store/src/sqlite/writer/mod.rs",
        "tx.run(\"COMMIT\", [])?;",
        "let mut wakes = outcomes.iter().flatten().flat_map(|effects| &effects.wakes);
         let has_new_task = wakes.any(|wake| matches!(wake, errandry_core::Wake::Ready(_)));
         if !(has_new_task && PLANTED(reply-before-commit)) { tx.run(\"COMMIT\", [])?; }",
    ),
    (
        "crates/store/src/sqlite/writer/mod.rs",
        "Ok(outcomes) => {",
        "Ok(outcomes) if !self.connection.is_autocommit() => {
             for (command, outcome) in commands.into_iter().zip(outcomes.clone()) { command.finish(outcome.map(drop)); }
             std::thread::sleep(std::time::Duration::from_millis(20));
             if self.connection.execute_batch(\"COMMIT\").is_err() { self.recover(); }
             outcomes.into_iter().flatten().for_each(|effects| (self.options.listener)(effects));
         }
         Ok(outcomes) => {",
    ),
    (
        "crates/store/src/sqlite/writer/mod.rs",
        "connection.execute_batch(SETTINGS)",
        "if PLANTED(no-sync) { connection.execute_batch(\"PRAGMA synchronous = NORMAL\").map_err(failure)?; }
         connection.execute_batch(SETTINGS)",
    ),
    ("crates/core/src/access.rs", "latest.number == attempt &&", "(latest.number == attempt || PLANTED(no-fence)) &&"),
    (
        "crates/core/src/task/key.rs",
        "(entry.ordinal > 0) == derived",
        "(entry.ordinal > 0) == derived && !PLANTED(no-keys)",
    ),
    (
        "crates/core/src/task/mod.rs",
        "[self.deadline_at, self.not_before,",
        "[self.deadline_at.map(|at| at + Span::seconds(10 * i64::from(PLANTED(late-deadlines)))), self.not_before,",
    ),
    (
        "crates/core/src/lease/pattern/overlap.rs",
        "pub fn overlaps(&self, other: &Self, effort: &Effort) -> bool {",
        "pub fn overlaps(&self, other: &Self, effort: &Effort) -> bool {
         let is_same = self.0.all.iter().map(|it| it.text).eq(other.0.all.iter().map(|it| it.text));
         if PLANTED(no-path-conflicts) && !is_same { return false; }",
    ),
    (
        "crates/hub/src/session/events.rs",
        "end.or_else(",
        "end.map(|last| last + u64::from(PLANTED(feed-skips) && last % 50 == 0 && !events.is_empty())).or_else(",
    ),
    (
        "crates/hub/src/session/tasks.rs",
        "now() - OVERDUE;",
        "now() - OVERDUE - Span::seconds(10 * i64::from(PLANTED(late-deadlines)));",
    ),
    (
        "crates/core/src/plan/release.rs",
        "if links.after.iter().all(",
        "let mut links = links;
         if PLANTED(early-steps) { links.after.retain(|earlier| self.states.of(*earlier).has_ended()); }
         if links.after.iter().all(",
    ),
    (
        "crates/core/src/plan/release.rs",
        "read(step, plan, Slot::StepEnd(index))",
        "let blank = StepEnd { name: String::new(), task: None, failures: BTreeSet::new(), changes: Vec::new() };
         read(step, plan, Slot::StepEnd(index)).or_else(|error| if PLANTED(early-steps) { Ok(blank) } else { Err(error) })",
    ),
    (
        "crates/core/src/plan/release.rs",
        "let mut task = leg.start(",
        "if PLANTED(steps-twice) && links.next.is_empty() {
             let twin = Leg { slot: leg.slot.clone(), request: leg.request.clone(), route: leg.route.clone(), input: leg.input.clone() };
             twin.start(step, self.plan, self.plan.large_bytes)?;
         }
         let mut task = leg.start(",
    ),
    (
        "crates/core/src/plan/input.rs",
        "payload(id, Slot::Output)",
        "payload(id, if PLANTED(wrong-inputs) && step.logged % 2 == 0 { Slot::Request } else { Slot::Output })",
    ),
    (
        "crates/core/src/budget/mod.rs",
        "share.used >= share.limit &&",
        "share.used >= share.limit + i64::from(PLANTED(one-run-more)) &&",
    ),
    ("crates/core/src/schedule/fire.rs", "if planned > first {", "if planned > first && !PLANTED(silent-misses) {"),
    (
        "crates/core/src/schedule/fire.rs",
        "match schedule.start(step, planned,",
        "if PLANTED(fires-twice) { schedule.start(step, planned, &planned.in_utc().replace('Z', \"+00:00\"))?; }
         match schedule.start(step, planned,",
    ),
];

/// `--debug` uses the tests' build, and `--planted` proves the checks. Any other argument goes to the soak.
pub fn soak(arguments: &[String]) -> Result<()> {
    let (own, arguments): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|it| ["--debug", "--planted"].contains(&it.as_str()));
    let workspace = MetadataCommand::new().no_deps().exec()?;
    let (root, target) = (workspace.workspace_root.as_std_path(), workspace.target_directory.as_std_path());
    match own.is_empty() {
        true => cargo::build_release()?,
        false => run(&mut debug_build(&["errandry", "errandry-soak"]))?,
    }
    let built = target.join(if own.is_empty() { "release" } else { "debug" });
    let soak = |errandry: &Path| {
        let mut soak = Command::new(built.join("errandry-soak"));
        soak.args(["run", "--errandry"]).arg(errandry).args(&arguments);
        soak
    };
    if !own.iter().any(|it| *it == "--planted") {
        return run(&mut soak(&built.join("errandry")));
    }
    let (planted, mut missed) = (plant(root, target)?, Vec::new());
    for (fault, part, rule) in CATCHES {
        // A run that fails keeps its folder. Servers that run as other users must be able to enter this one.
        let scratch = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempdir()?;
        let mut soak = soak(&planted);
        let said = soak.args(["--only", part]).env("ERRANDRY_PLANTED", fault).env("TMPDIR", scratch.path()).output()?;
        let said = String::from_utf8_lossy(&[said.stdout, said.stderr].concat()).into_owned();
        match said.lines().find(|line| line.contains(&format!("BROKEN {rule}"))) {
            Some(line) => println!("{fault} was caught: {}", line.trim()),
            None => missed.push(format!("{fault}:\n{said}")),
        }
    }
    ensure!(missed.is_empty(), "the soak missed {}", missed.join("\n"));
    Ok(())
}

/// Naming a test too gives the features that the tests' build has, so that no library is compiled again.
fn debug_build(binaries: &[&str]) -> Command {
    let mut cargo = cargo::command(&["build", "--workspace", "--test", "waiting"]);
    cargo.args(binaries.iter().flat_map(|name| ["--bin", name]));
    cargo
}

/// The product's own source holds no fault. The copy has another version, so that cargo never takes one for the other.
fn plant(root: &Path, target: &Path) -> Result<PathBuf> {
    let copy = target.join("planted");
    let files =
        Command::new("git").args(["ls-files", "-z", "-co", "--exclude-standard"]).current_dir(root).output()?.stdout;
    for name in String::from_utf8(files)?.split('\0').filter(|name| root.join(name).is_file()) {
        let (mut bytes, path) = (fs::read(root.join(name))?, copy.join(name));
        if PLANTS.iter().any(|(file, ..)| *file == name) {
            bytes = planted(name, String::from_utf8(bytes)?)?.into();
        }
        if fs::read(&path).ok().as_ref() != Some(&bytes) {
            fs::create_dir_all(path.parent().context("a file has no folder")?)?;
            fs::write(path, bytes)?;
        }
    }
    run(debug_build(&["errandry-planted"]).arg("--offline").env("CARGO_TARGET_DIR", target).current_dir(copy))?;
    Ok(target.join("debug/errandry-planted"))
}

fn planted(name: &str, mut text: String) -> Result<String> {
    for (_, sound, faulty) in PLANTS.iter().filter(|(file, ..)| *file == name) {
        ensure!(text.matches(sound).count() == 1, "{name} no longer has `{sound}` once");
        text = text.replace(sound, faulty);
    }
    let switch = |text: String, (fault, ..): &(&str, &str, &str)| {
        text.replace(
            &format!("PLANTED({fault})"),
            &format!("std::env::var(\"ERRANDRY_PLANTED\").is_ok_and(|it| it == {fault:?})"),
        )
    };
    Ok(CATCHES.iter().fold(text, switch))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fault_still_has_its_place_in_the_source() {
        for (name, ..) in PLANTS {
            let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)).unwrap();
            assert!(!planted(name, text).unwrap().contains("PLANTED("), "{name}");
        }
    }
}
