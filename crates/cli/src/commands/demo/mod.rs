//! `errandry demo`: a real hub and real workers, a plan in worktrees, and a crash in the middle of it.

mod agents;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use errandry_client::Client;
use errandry_client::api::{EventQuery, NewPlan, PlanOutput, Task, TaskState};
use errandry_host::PlanFile;
use errandry_local::{Scratch, Signals};
use errandry_worktree::LocalCheckout;
use tokio::time::{sleep, timeout};

use self::agents::{CART, GUIDE, Role};
use crate::exit::Exit;
use crate::follow::Waiting;
use crate::{outcome, terminal};

const PLAN: &str = include_str!("plan.toml");
const DOWNTIME: Duration = Duration::from_millis(1500);
const STEP_TIME: Duration = Duration::from_secs(60);

const EPILOGUE: &str = "
The plan outlived the crash, and no step ran twice.
To do this with real agents, write a plan like the one in the README to ship.toml. Then:

  errandry init && errandry serve --config errandry.toml &
  errandry plan run ship.toml --budget tokens=2M \"Add gift cards\"";

/// Watch a plan of five steps survive a hub crash and end in one diff, with nothing to set up
#[derive(clap::Args)]
#[command(after_help = "Example:\n  errandry demo")]
pub struct Demo {
    /// Be one of the demo's scripted commands
    #[arg(long, hide = true)]
    play: Option<Role>,
}

impl Demo {
    pub async fn run(self, json: bool) -> Result<Exit> {
        if let Some(role) = self.play {
            return role.play().await;
        }
        let mut signals = Signals::catch()?;
        let mut scratch = Scratch::new()?;
        let ending = signals.unless_signaled(perform(&mut scratch, json)).await;
        scratch.close().await;
        ending.unwrap_or_else(|| Err(anyhow!("the demo was interrupted, and has cleaned up")))
    }
}

async fn perform(scratch: &mut Scratch, json: bool) -> Result<Exit> {
    let narrate = |text: &str| if json { Ok(()) } else { terminal::line(text) };
    narrate("These are real processes, but the agents are scripted: no model is called.\n")?;
    let (client, project, file) =
        (scratch.start_hub().await?, scratch.path().join("shop"), scratch.path().join("plan"));
    narrate(&format!("1. Started a hub at {}, in a scratch folder.", client.url()))?;

    let checkout = make_project(&project)?;
    let names = start_agents(scratch, &client, &project, checkout.is_some()).await?;
    let place = match checkout {
        Some(_) => "Each task gets a git worktree of its own",
        None => "They share one folder, since worktrees need git 2.38 or later",
    };
    narrate(&format!("2. Started three agents on a small project: {}. {place}.", names.join(", ")))?;

    fs::write(&file, PLAN)?;
    let task = client.submit_plan(NewPlan { input: "Add gift cards".into(), ..PlanFile::read(&file)?.plan }).await?;
    narrate("3. Gave them a plan: design, then implement and document side by side, then review, then fix.")?;

    let crash = async {
        timeout(STEP_TIME, two_steps_done(&client, &task)).await.context("the first steps did not end")??;
        narrate("4. Two steps are done, and one is running. Now kill -9 hits the hub.")?;
        scratch.kill_hub().await?;
        sleep(DOWNTIME).await;
        scratch.start_hub().await?;
        narrate("5. Started the hub again. The plan goes on where it was.")
    };
    let waiting = Waiting { wait: Some(STEP_TIME), reconnect: STEP_TIME, quiet: json };
    let (task, ()) = tokio::try_join!(waiting.follow(&client, task.clone()), crash)?;
    let has_run_once = task.steps.iter().all(|step| step.state == TaskState::Completed && step.attempt == 1);
    ensure!(has_run_once, "each step should have completed at its first attempt. The log says:\n{}", scratch.log());
    if json {
        return terminal::json(&task).map(|()| Exit::Done);
    }

    narrate("6. The plan has completed:\n")?;
    let row = |step: errandry_client::api::StepResult| {
        [step.name, step.agent.unwrap_or_default(), outcome::plain(&step.output).trim_end().into()]
    };
    terminal::list(["STEP", "AGENT", "ANSWER"], task.output.decode::<PlanOutput>()?.steps.into_iter().map(row))?;
    match checkout.zip(task.changes) {
        Some((checkout, changes)) => {
            checkout.repository.write_patch(&changes, &file).await?;
            narrate(&format!("\n7. All its work is one diff ({changes}), which `errandry task apply` would take:\n"))?;
            let patch = fs::read_to_string(&file)?;
            let is_shown = |line: &&str| !line.starts_with("diff ") && !line.starts_with("index ");
            patch.lines().filter(is_shown).try_for_each(narrate)?;
        }
        None => narrate(&format!("\n7. This is {} now:\n\n{}", CART.0, fs::read_to_string(project.join(CART.0))?))?,
    }
    narrate(EPILOGUE)?;
    Ok(Exit::Done)
}

/// Returns its checkout, unless this machine has no git for worktrees.
fn make_project(folder: &Path) -> Result<Option<LocalCheckout>> {
    fs::create_dir(folder)?;
    [CART, GUIDE].into_iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    // None of the user's settings, hooks or repositories has a part in it.
    let git = |line: &str| {
        let mut command = Command::new("git");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
        command.current_dir(folder).args(line.split(' ')).output().is_ok_and(|output| output.status.success())
    };
    let is_made =
        ["init", "add .", "-c user.name=demo -c user.email=demo@example.com commit -m Start"].into_iter().all(git);
    Ok(is_made
        .then(|| LocalCheckout::around(folder).ok())
        .flatten()
        .filter(|checkout| checkout.check_version().is_ok()))
}

async fn start_agents(scratch: &mut Scratch, client: &Client, project: &Path, has_git: bool) -> Result<Vec<String>> {
    let program = std::env::current_exe()?;
    let roles = Role::value_variants().iter().filter_map(Role::to_possible_value);
    let names: Vec<_> = roles.map(|role| role.get_name().to_owned()).collect();
    let worktrees = if has_git { "--worktree" } else { "--no-worktree" };
    for name in &names {
        let [work, play] = [[name, worktrees, "--"], ["demo", "--play", name]].map(|words| words.map(OsStr::new));
        scratch.start_worker_in(project, &[&work[..], &[program.as_os_str()], &play].concat())?;
    }
    let all_online = async {
        while client.agents(None).await?.iter().filter(|agent| agent.online).count() < names.len() {
            sleep(Duration::from_millis(20)).await;
        }
        anyhow::Ok(())
    };
    let late = || format!("the workers did not start. The log says:\n{}", scratch.log());
    timeout(STEP_TIME, all_online).await.with_context(late)??;
    Ok(names)
}

async fn two_steps_done(client: &Client, task: &Task) -> Result<()> {
    let query = EventQuery { tree: Some(task.id.clone()), kind: Some("task.completed".into()), ..<_>::default() };
    let mut endings = client.follow(query).await?;
    endings.next().await?;
    endings.next().await?;
    // Long enough for that to be seen before the crash.
    sleep(Duration::from_millis(300)).await;
    Ok(())
}
