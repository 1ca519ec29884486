//! Worktrees, on real repositories. Most agents here are a shell that runs its task's input.

mod applying;
mod checks;
mod cleanup;
mod crashes;
mod plans;
mod repositories;
mod sessions;
mod starts;
mod views;

use std::fs;
use std::path::{Path, PathBuf};

use errandry_client::api::Task;
use errandry_harness::{Finished, Hub, Process, found};

/// Commits as the user, who has no name in any settings.
const COMMIT: &str = "git -c user.name=u -c user.email=u@example.org -c commit.gpgsign=false commit -q --no-verify";
/// All of a checkout that a task must leave alone.
const STATE: &str = "git for-each-ref refs/heads/main refs/stash; cat $(git rev-parse --git-path HEAD)
    cksum < $(git rev-parse --git-path index); find . -name .git -prune -o -type f -exec cksum {} + | sort";

/// A hub, and the repository `shop` in its home folder.
struct Shop {
    hub: Hub,
}

impl Shop {
    async fn open() -> Self {
        let shop = Self::empty().await;
        shop.sh("mkdir src; seq 20 > src/cart.py; echo shop > README; printf '.env\\nreports/\\nnode_modules/\\n' > .gitignore
            git add .; commit -m one")
            .await;
        shop
    }

    async fn empty() -> Self {
        let hub = Hub::prepare().config("[tasks]\nretry_backoff_seconds = 0.01").launch().await;
        hub.shell("git init -q -b main shop").run().await.ok();
        Self { hub }
    }

    /// Runs lines of shell in the checkout.
    async fn run(&self, script: &str) -> Finished {
        self.hub.shell(&format!("set -e; commit() {{ {COMMIT} \"$@\"; }}; cd shop\n{script}")).run().await
    }

    async fn sh(&self, script: &str) -> String {
        self.run(script).await.ok()
    }

    async fn agent(&self, line: &str) -> Process {
        let script = format!("set -e; commit() {{ {COMMIT} \"$@\"; }}; eval \"$(cat)\"");
        self.hub.worker(&format!("{line} --worktree --cwd shop"), &script).await
    }

    /// The same with flags that hold spaces.
    async fn agent_with(&self, name: &str, flags: &[&str]) -> Process {
        let work = self.hub.command(&["work", name, "--worktree", "--cwd", "shop"]).args(flags);
        let work = work.env("VENDOR_API_KEY", "key-123456").env("ODD", "odd-123456").env("PLAIN", "plain");
        let worker = work.args(&["--", "sh", "-e"]).spawn();
        worker.says("is ready").await;
        worker
    }

    /// Submits from the checkout. `line` is the start of a shell line that ends in `errandry ask` and its flags.
    async fn submit_by(&self, line: &str, input: &str) -> String {
        self.sh(&format!("{line} --detach -- {}", shlex::try_quote(input).unwrap())).await.trim().into()
    }

    async fn submit(&self, flags: &str, input: &str) -> String {
        self.submit_by(&format!("errandry ask {flags}"), input).await
    }

    async fn ask(&self, flags: &str, input: &str) -> Task {
        self.hub.settled(&self.submit(flags, input).await).await
    }

    async fn apply(&self, task: &Task) -> Finished {
        self.run(&format!("errandry task apply {}", task.id)).await
    }

    async fn diff(&self, task: &Task) -> String {
        self.sh(&format!("errandry task diff {}", task.id)).await
    }

    /// The task, once the hub has its changes.
    async fn with_changes(&self, id: &str) -> Task {
        found("the task has changes", async || Some(self.hub.task(id).await).filter(|task| task.changes.is_some()))
            .await
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.hub.path("shop").join(file)).unwrap()
    }
}

#[track_caller]
fn output(task: &Task) -> String {
    task.output.as_string().unwrap_or_else(|| panic!("no output in {task:#?}"))
}

/// Files, insertions and deletions.
#[track_caller]
fn stat(task: &Task) -> (u64, u64, u64) {
    let changes = task.changes.as_ref().unwrap_or_else(|| panic!("no changes in {task:#?}"));
    (changes.files, changes.insertions, changes.deletions)
}

fn folder(task: &Task) -> PathBuf {
    Path::new(&task.worktree.as_ref().unwrap().folder).into()
}

fn started_from(task: &Task) -> String {
    task.started_from.unwrap().to_string()
}
