//! `errandry plan`: steps that wait for each other, as one task.

use std::path::{Path, PathBuf};

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{Budget, NewPlan, NewStep, NewTask, When};
use errandry_host::PlanFile;
use errandry_local::{Connection, ErrorKind};
use errandry_text::counted;
use errandry_worktree::Recipients;

use crate::exit::Exit;
use crate::submit::{Submitting, Terms, Words};
use crate::{input, terminal};

const RUN_EXAMPLES: &str = "\
Examples:
  errandry plan run ship.toml --budget tokens=2M \"Add gift cards\"
  errandry plan run ship.toml --at 22:00 --detach \"Add gift cards\"

Ctrl-C cancels the plan, unless it has a --key or is a child task.
Exit codes: 0 done, 1 failed, 2 usage, 3 a step failed and another dealt with that, 4 not finished, 5 hub unreachable.";

/// Run steps that wait for each other, from a TOML file
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  errandry plan check ship.toml\n  errandry plan run ship.toml \"Add gift cards\"")]
pub struct Plans {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Run(Box<Run>),
    /// Find a plan's mistakes, and run nothing. Its agents are checked if a hub is running
    #[command(after_help = "Example:\n  errandry plan check ship.toml")]
    Check {
        file: PathBuf,
    },
}

/// Run a plan, and print each step's answer
#[derive(clap::Args)]
#[command(after_help = RUN_EXAMPLES)]
struct Run {
    /// The plan, with a table [steps.NAME] for each step
    file: PathBuf,
    /// The plan's input; - reads it from stdin
    text: Option<String>,
    /// After TEXT, send a blank line and stdin
    #[arg(value_name = "-", value_parser = input::dash)]
    then_stdin: Option<()>,
    /// Narrow each step's `can` to one team
    #[arg(long, value_name = "T")]
    team: Option<String>,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    submitting: Submitting,
}

impl Plans {
    pub async fn run(self, connection: &Connection, json: bool) -> Result<Exit> {
        match self.action {
            Action::Run(run) => run.run(connection, json).await,
            Action::Check { file } => check(&read(&file)?, connection, json).await,
        }
    }
}

/// It refuses all that is wrong whatever agents there are.
pub fn read(path: &Path) -> Result<PlanFile> {
    let file = PlanFile::read(path)?;
    match errandry_server::check_plan(file.plan.clone()) {
        Ok(()) => Ok(file),
        Err(problem) => {
            Err(file.blame(&problem).unwrap_or_else(|| ErrorKind::Usage.because(problem.detail, "Correct the plan.")))
        }
    }
}

/// The file's plan, with what the flags have given in place of its own.
pub fn with_flags(file: &PlanFile, flags: NewTask) -> NewPlan {
    let (own, flags) = (file.plan.clone(), NewPlan::new(Vec::new(), flags));
    let (given, kept) = (flags.budget.unwrap_or_default(), own.budget.unwrap_or_default());
    let budget = Budget {
        tokens: given.tokens.or(kept.tokens),
        cost_usd: given.cost_usd.or(kept.cost_usd),
        runs: given.runs.or(kept.runs),
    };
    NewPlan {
        steps: own.steps,
        team: flags.team.or(own.team),
        labels: [own.labels, flags.labels].concat(),
        priority: flags.priority.or(own.priority),
        budget: flags.budget.or(own.budget).map(|_| budget),
        deadline_seconds: flags.deadline_seconds.or(own.deadline_seconds),
        attempt_timeout_seconds: flags.attempt_timeout_seconds.or(own.attempt_timeout_seconds),
        max_retries: flags.max_retries.or(own.max_retries),
        ..flags
    }
}

/// Whether any step is given the plan's input.
fn uses_input(plan: &NewPlan) -> bool {
    let names_it = |text: &str| text.replace(' ', "").contains("{{input}}");
    plan.steps.iter().any(|step| {
        let mut inputs = step.fallbacks.iter().map(|fallback| &fallback.input).chain([&step.input]).flatten();
        step.input.is_none() && step.after.is_empty() && !step.approval || inputs.any(|input| names_it(input.text()))
    })
}

impl Run {
    async fn run(self, connection: &Connection, json: bool) -> Result<Exit> {
        let file = read(&self.file)?;
        let words = Words { text: self.text.as_deref(), then_stdin: self.then_stdin.is_some() };
        let is_read = self.terms.has_input(words) || !file.has_input && uses_input(&file.plan);
        let input = if is_read { self.terms.input(words)? } else { file.plan.input.clone() };
        let _pipe = (!is_read || self.terms.ignores_stdin(words)).then(input::UnreadPipe::watch);
        let request = NewTask { team: self.team.clone(), ..self.terms.request(input)? };
        let submit = async |client: &Client, flags| {
            client.submit_plan(with_flags(&file, flags)).await.map_err(|error| file.explain(error))
        };
        self.submitting.run(connection, json, (request, Recipients { to: &[], can: &[] }), submit).await
    }
}

async fn check(file: &PlanFile, connection: &Connection, json: bool) -> Result<Exit> {
    let checking =
        async { connection.client().await?.check_plan(&file.plan).await.map_err(|error| file.explain(error)) };
    let has_agents = match checking.await {
        Err(error) if matches!(ErrorKind::of(&error), ErrorKind::Unreachable) => false,
        checked => checked.map(|()| true)?,
    };
    if json {
        terminal::json(&file.plan)?;
    } else {
        terminal::list(["STEP", "AGENT", "AFTER"], file.plan.steps.iter().map(row))?;
    }
    let steps = counted(file.plan.steps.len(), "step");
    terminal::note(&match has_agents {
        true => format!("The plan is sound, with {steps}."),
        false => format!("The plan is sound, with {steps}. No hub is running, so its agents are not checked."),
    });
    Ok(Exit::Done)
}

fn row(step: &NewStep) -> [String; 3] {
    let agent = match &step.to {
        _ if step.approval => "your approval".into(),
        Some(name) => name.clone(),
        None => format!("can {}", step.can.join("+")),
    };
    let when = match step.when.unwrap_or_default() {
        When::Succeeded => "",
        When::Failed => ", if one has failed",
        When::Ended => ", however that has ended",
    };
    [step.name.clone().unwrap_or_default(), agent, step.after.join(", ") + when]
}
