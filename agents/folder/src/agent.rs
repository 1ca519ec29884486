//! A folder as a handler for the worker loop.

use std::sync::Arc;
use std::time::Duration;

use errandry_client::Client;
use errandry_client::api::{AgentUpdate, Json, Tool};
use errandry_client::worker::{Claim, ClaimError, Fault, Handler, Outcome, Secrets};
use serde_json::json;

use crate::failure::fault;
use crate::input::ASK;
use crate::job::Runtime;
use crate::meter::Meter;
use crate::model::Model;
use crate::runner::Runner;
use crate::skill::Inputs;
use crate::{Failure, Flaw, Folder, Halt, Host, Job, Native, Role, answer, team};

/// Clones share everything.
#[derive(Clone)]
pub struct Agent(Arc<Shared>);

struct Shared {
    runtime: Runtime,
    native: Option<Box<dyn Native>>,
    native_tools: Vec<(Tool, Inputs)>,
    meter: Meter,
    /// The model's key, and what its skills are granted.
    secrets: Secrets,
}

impl Agent {
    pub fn new(folder: Folder, host: &Host) -> Result<Self, Flaw> {
        let start = |name: &String| match team::find(&host.teams, name, |team| team.handlers) {
            Some(construct) => {
                construct(&folder).map_err(|what| folder.flaw(&[], what, "Correct that, and start it again."))
            }
            None => {
                let what = format!("this errandry has no handler named {name}");
                Err(folder.flaw(
                    &["runtime", "handler"],
                    what,
                    "Remove the line, or take it from `errandry team init`.",
                ))
            }
        };
        let native = folder.config.handler.as_ref().map(start).transpose()?;
        let checked = |tool: Tool| {
            let schema = tool.input_schema.as_ref().and_then(|schema| schema.decode().ok());
            Some((tool, Inputs::new(schema?).ok()?))
        };
        let native_tools = native.iter().flat_map(|native| native.tools()).filter_map(checked).collect();
        let (model, runner, meter) =
            (Model::of(&folder)?, Runner::new(&folder, host.no_sandbox), Meter::new(&folder.config));
        let grants = [&folder.config.grants].into_iter().chain(folder.config.skill_grants.values());
        let granted = grants.flat_map(|grants| &grants.secrets).filter_map(|name| folder.variable(name));
        let secrets = Secrets::new(granted.chain(model.iter().filter_map(Model::secret).map(str::to_owned)));
        Ok(Self(Arc::new(Shared { runtime: Runtime { folder, model, runner }, native, native_tools, meter, secrets })))
    }

    pub fn folder(&self) -> &Folder {
        &self.0.runtime.folder
    }

    /// The name of its model, or why it has none.
    pub fn model(&self) -> Result<&str, &str> {
        self.0.runtime.model.as_ref().map(Model::name).map_err(String::as_str)
    }

    /// What whoever starts it should know.
    pub fn remarks(&self) -> Vec<String> {
        let native = self.0.native.as_ref().and_then(|native| native.remark());
        native.into_iter().chain(self.0.runtime.runner.remark(&self.0.runtime.folder)).collect()
    }

    /// What it says of itself to a hub. Only the operator may set the capabilities.
    pub fn registration(&self) -> AgentUpdate {
        let Folder { config, skills, .. } = self.folder();
        let role = if config.role == Role::Orchestrator { "orchestrator" } else { "specialist" };
        let skill_names = || skills.iter().map(|skill| skill.name.clone()).collect();
        AgentUpdate {
            description: Some(Some(config.description.clone())),
            kind: Some(Some(role.into())),
            version: Some(Some(config.version.clone())),
            capabilities: Some(config.capabilities.clone().unwrap_or_else(skill_names)),
            tools: Some(self.tools()),
            ..AgentUpdate::default()
        }
    }

    fn tools(&self) -> Vec<Tool> {
        let mut tools: Vec<_> = self.folder().skills.iter().map(|skill| skill.tool()).collect();
        // The hub gives `ask` by itself only to an agent with no tools.
        if !tools.is_empty() && self.0.native_tools.is_empty() && self.folder().skill(ASK).is_none() {
            let input = json!({"type": "string", "description": "The question, with all that it needs to know"});
            tools.push(Tool {
                name: ASK.into(),
                description: Some(format!("Ask this agent in plain words. {}", self.folder().config.description)),
                input_schema: Some(
                    json!({"type": "object", "properties": {"input": input}, "required": ["input"]}).into(),
                ),
                idempotent: false,
            });
        }
        self.0.native_tools.iter().map(|(tool, _)| tool.clone()).chain(tools).collect()
    }

    /// The handler for a worker that calls with `client`, which has the token of the agent `name`.
    pub fn handler(&self, client: &Client, name: &str) -> impl Handler + use<> {
        // A job waits for its hub for as long as its claim stands.
        let (agent, client, name) = (self.clone(), client.clone().with_patience(Duration::MAX), Arc::<str>::from(name));
        move |claim: Claim| {
            let (agent, client, name) = (agent.clone(), client.clone(), name.clone());
            async move { agent.attempt(&Job::new(&agent.0.runtime, &client, &name, &claim)).await }
        }
    }

    async fn attempt(&self, job: &Job<'_>) -> Result<Outcome, Fault> {
        job.claim.keep_secret(&self.0.secrets);
        let ending = tokio::select! {
            ending = self.work(job) => ending,
            () = job.claim.canceled() => Err(Failure::from(ClaimError::Canceled).into()),
        };
        let usage = Meter::usage(job);
        let outcome = match ending {
            Ok(output) => Outcome::output(output),
            Err(Halt::Question(question)) => Outcome::question(question.as_str()),
            Err(Halt::Failure(failure)) => return Err(usage.into_iter().fold(fault(&failure), Fault::with_usage)),
        };
        Ok(usage.into_iter().fold(outcome, Outcome::with_usage))
    }

    async fn work(&self, job: &Job<'_>) -> Result<Json, Halt> {
        let task = job.task();
        self.0.meter.admit(task)?;
        let tool = task.tool.as_deref();
        if let Some(skill) = tool.and_then(|name| self.folder().skill(name)) {
            return Ok(answer::call(job, skill).await?);
        }
        match self.0.native_tools.iter().find(|(known, _)| Some(known.name.as_str()) == tool) {
            Some((tool, inputs)) => drop(inputs.check(&tool.name, job.input()?)?),
            None if tool.is_none_or(|name| name == ASK) => {}
            None => return Err(self.no_such_tool(tool.unwrap_or_default()).into()),
        }
        match &self.0.native {
            Some(native) => native.handle(job).await,
            None => answer::question(job).await,
        }
    }

    fn no_such_tool(&self, name: &str) -> Failure {
        let names: Vec<_> = self.tools().into_iter().map(|tool| tool.name).collect();
        let suggestion = match &names[..] {
            [] => "It has no skills, so ask it in plain words.".into(),
            names => format!("Its tools are: {}.", names.join(", ")),
        };
        Failure::new(
            "SkillNotFoundError",
            format!("{} has no skill named {name}", self.folder().config.name),
            suggestion,
        )
    }
}
