//! `errandry run`: serve, try or check an agent's folder.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ArgGroup;
use errandry_client::api::{Json, NewTask, Task, TaskState};
use errandry_folder::{Agent, Case, Host};
use errandry_host::adk::AdkFolder;
use errandry_host::folder_agents::{self, RunOptions, Trial};
use errandry_local::{Connection, Signals};
use errandry_text::counted;
use serde_json::json;

use crate::exit::Exit;
use crate::follow::Waiting;
use crate::teams::TEAMS;
use crate::{input, outcome, terminal};

const EXAMPLES: &str = "\
Examples:
  errandry run my_agent 'How many words are in \"to be or not to be\"?'
  errandry run my_agent --tool count-words --input-json '{\"text\": \"one two\"}'
  errandry run my_agent --check
  errandry run my_agent
  errandry run my_adk_agent --adk

With no question it serves the agent, or a folder of several, on the hub, and starts a local hub if there is none.";

/// Serve the agent in a folder, or try it on one question
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("trying").multiple(true).conflicts_with("check"))]
pub struct Run {
    dir: PathBuf,
    /// Answer this, and stop
    #[arg(group = "trying")]
    question: Option<String>,
    /// Call this skill, and stop
    #[arg(long, value_name = "T", group = "trying")]
    tool: Option<String>,
    /// Send this JSON value as the input; - reads it from stdin
    #[arg(long, value_name = "JSON", group = "trying", conflicts_with = "question")]
    input_json: Option<String>,
    /// Attach a file
    #[arg(long = "file", value_name = "PATH", requires = "trying")]
    files: Vec<PathBuf>,
    /// Save the files that it makes in this folder
    #[arg(long, value_name = "DIR", requires = "trying")]
    save: Option<PathBuf>,
    /// Check the folder and run the cases in its tests/, with no model unless --model is given
    #[arg(long)]
    check: bool,
    /// Run the root_agent of the folder's agent.py, with the Google ADK of your Python [env: ERRANDRY_PYTHON]
    #[arg(long, conflicts_with_all = ["check", "tool", "model", "no_sandbox", "log_format"])]
    adk: bool,
    /// The ADK agent's name on the hub [default: the folder's]
    #[arg(long, requires = "adk")]
    name: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

impl Run {
    pub async fn run(mut self, connection: &Connection, json: bool) -> Result<Exit> {
        if self.adk {
            return self.run_adk(connection, json).await;
        }
        if self.check {
            self.options.model.get_or_insert("none".into());
        }
        let (host, request) = (self.options.host(connection, TEAMS.definitions()), self.request()?);
        if !self.check && request.is_none() {
            let agents = folder_agents::load_all(&self.dir, &host)?;
            folder_agents::serve(connection, &self.options, &agents, None, async |_, _| Ok(())).await?;
            return Ok(Exit::Done);
        }
        // A trial leaves nothing behind.
        let host = Host { data_folder: None, ..host };
        let (agent, mut signals) = (folder_agents::load(&self.dir, &host)?, Signals::catch()?);
        let cases = if self.check { agent.folder().cases().map_err(folder_agents::refuse)? } else { Vec::new() };
        let trial = Trial::start(&agent, &host, connection).await?;
        let working = async {
            match request {
                Some(request) => self.answer(&trial, request, json).await,
                None => check(&agent, &cases, &trial, json).await,
            }
        };
        let exit = signals.unless_signaled(working).await;
        trial.close().await;
        exit.unwrap_or(Ok(Exit::Failed))
    }

    async fn run_adk(&self, connection: &Connection, json: bool) -> Result<Exit> {
        let folder = AdkFolder::at(&self.dir, self.name.as_deref())?;
        let Some(request) = self.request()? else { return folder.serve(connection).await.map(|()| Exit::Done) };
        let mut signals = Signals::catch()?;
        let Some((trial, mut process)) = signals.unless_signaled(folder.start_trial()).await.transpose()? else {
            return Ok(Exit::Failed);
        };
        let exit = tokio::select! {
            exit = self.answer(&trial, request, json) => exit,
            ending = process.ended() => ending.map(|()| Exit::Failed),
            () = signals.next() => Ok(Exit::Failed),
        };
        drop(process);
        trial.close().await;
        exit
    }

    fn request(&self) -> Result<Option<NewTask>> {
        let input = match (&self.question, &self.input_json, &self.tool) {
            (None, None, None) => return Ok(None),
            (None, None, Some(_)) => json!({}).into(),
            (question, json, _) => input::read(json.as_deref(), question.as_deref(), false)?,
        };
        Ok(Some(NewTask { input, tool: self.tool.clone(), max_retries: Some(0), ..NewTask::default() }))
    }

    /// The task is gone once this ends, so nothing here refers to it by its id.
    async fn answer(&self, trial: &Trial, request: NewTask, json: bool) -> Result<Exit> {
        let waiting =
            Waiting { wait: None, reconnect: Duration::from_secs(10), quiet: !terminal::stdout_is_terminal() };
        let task = waiting.follow(trial.client(), trial.submit(request, &self.files).await?).await?;
        let words = |value: &Json| terminal::briefing::words(value).unwrap_or_else(|| outcome::plain(value));
        match (&task.error, &task.question) {
            _ if json => terminal::json(&task)?,
            (Some(error), _) => terminal::error(&error.to_string(), error.suggestion.as_deref()),
            (None, Some(question)) => {
                terminal::line(&words(question))?;
                terminal::note("Run it again with the answer in the question, or on a terminal, where you can reply.");
            }
            (None, None) => terminal::line(&words(&task.output))?,
        }
        self.keep_files(trial, &task).await?;
        Ok(outcome::exit_code(&task))
    }

    async fn keep_files(&self, trial: &Trial, task: &Task) -> Result<()> {
        match (&self.save, outcome::shared_files(task).len()) {
            (_, 0) => {}
            (Some(folder), _) => outcome::save_files(trial.client(), std::slice::from_ref(task), folder).await?,
            (None, files) => {
                terminal::note(&format!("It also made {}, which --save DIR keeps.", counted(files, "file")))
            }
        }
        Ok(())
    }
}

async fn check(agent: &Agent, cases: &[Case], trial: &Trial, json: bool) -> Result<Exit> {
    let (folder, mut checks) = (agent.folder(), Vec::<(String, Result<(), String>)>::new());
    let mut note = |name: String, verdict: Result<(), String>| {
        let line = verdict.as_ref().map_or_else(|why| format!("FAIL  {name}: {why}"), |()| format!("ok    {name}"));
        checks.push((name, verdict));
        if json { Ok(()) } else { terminal::line(&line) }
    };
    let (config, skills) = (&folder.config, counted(folder.skills.len(), "skill"));
    note(
        format!(
            "{} loads, with an instruction, a description, the model name {} and {skills}",
            config.name, config.model
        ),
        Ok(()),
    )?;
    for flaw in &folder.bad_skills {
        note("a skill does not load".into(), Err(flaw.to_string()))?;
    }
    for case in cases {
        let ending = async { trial.client().wait(&trial.submit(case.request(), &case.files).await?.id).await }.await;
        if let Some(asking) = ending.as_ref().ok().filter(|task| task.state == TaskState::InputRequired) {
            trial.client().cancel(&asking.id, None).await?;
        }
        note(case.name.clone(), case.judge(ending.as_ref().map_err(ToString::to_string)))?;
    }
    let failed = checks.iter().filter(|(_, verdict)| verdict.is_err()).count();
    if json {
        let checks = checks
            .iter()
            .map(|(name, verdict)| json!({"name": name, "ok": verdict.is_ok(), "error": verdict.as_ref().err()}));
        terminal::json(&json!({"ok": failed == 0, "checks": checks.collect::<Vec<_>>()}))?;
    } else if cases.is_empty() {
        terminal::note("It has no example cases. They go in tests/*.yaml, and `errandry new` shows how.");
    }
    Ok(if failed == 0 { Exit::Done } else { Exit::Failed })
}
