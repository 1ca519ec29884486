//! Applying the settings file, and what the operator asks about it.

use std::sync::Arc;

use errandry_api::declaration::{Declaration, Declared, Entry, Refused};
use errandry_api::{Problem, Reloaded, code};
use errandry_core::declaration::{self, FileInUse, Source};
use errandry_core::{Error, agent};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::json;

use super::Session;
use crate::render::{problem, texts};
use crate::{Hub, Result, Shared, parse};

impl Shared {
    pub(crate) async fn declared(&self) {
        if self.settings.awaits_declaration {
            self.settings_file.wait().await;
        }
    }
}

impl Hub {
    /// Returns once what is stored agrees with the settings file, if the hub has one.
    pub async fn declared(&self) {
        self.0.declared().await;
    }

    /// Makes the hub what the file declares, or else changes nothing.
    pub async fn declare(&self, file: Declaration) -> std::result::Result<Declared, Box<Refused>> {
        let (operator, at) = (self.operator(), Arc::new(Mutex::new(None)));
        operator.declare(file, &at).await.map_err(|problem| {
            let entry = at.lock().filter(|_| !problem.is_transient());
            Box::new(Refused { entry, problem })
        })
    }
}

impl Session {
    /// Has the hub read its settings file again, and apply it.
    pub async fn reload(&self) -> Result<Reloaded> {
        self.require_operator_in_person("reload the settings")?;
        self.shared.owner.reloads.ask().await.unwrap_or_else(|| {
            Err(Problem::new(code::WRONG_STATE, "this hub was started with no settings file")
                .suggest("stop it, and start it with `errandry serve --config FILE`"))
        })
    }

    /// Sends a notification at once, and fails if it does not arrive.
    pub async fn test_notification(&self) -> Result<()> {
        self.require_operator_in_person("send a test notification")?;
        let asking = self.shared.owner.test_notifications.ask();
        asking.await.unwrap_or_else(|| Err(Problem::new(code::WRONG_STATE, "this hub sends no notifications")))
    }

    /// A program that runs for a task may have edited the file, whose commands the hub would then run.
    fn require_operator_in_person(&self, action: &str) -> Result<()> {
        self.caller.require_operator(action).map_err(problem)?;
        if self.is_at_work() {
            return Err(Problem::new(code::FORBIDDEN, format!("a program that runs for a task may not {action}")));
        }
        Ok(())
    }

    /// `at` holds the entry that is being worked on.
    async fn declare(&self, file: Declaration, at: &Arc<Mutex<Option<Entry>>>) -> Result<Declared> {
        let path = file.path.clone();
        let parsed = self.parse_declaration(file, |entry| *at.lock() = Some(entry)).await?;
        let is_remote = |update: &agent::Update| matches!(update.endpoint, Some(Some(_)));
        let remotes: Vec<_> = parsed.agents.iter().filter(|(_, it)| is_remote(it)).map(|it| it.0.clone()).collect();
        let (source, at) = (parsed.source, Arc::clone(at));
        let applying = self.write_exempt(move |step, _| {
            let declared = declaration::apply(step, &parsed, &mut |entry| *at.lock() = Some(shown(entry)))?;
            *at.lock() = None;
            Ok(declared)
        });
        let declared = applying.await?;
        let _ = self.shared.settings_file.set(FileInUse { source, path });

        let checked = join_all(remotes.into_iter().map(|name| self.after_first_check(name))).await;
        let waiting = declared.waiting_schedules.into_iter();
        Ok(Declared {
            retired_agents: texts(&declared.retired_agents),
            retired_schedules: texts(&declared.retired_schedules),
            waiting_schedules: waiting.map(|(index, refusal)| (index, problem(Error::from(refusal)))).collect(),
            lacks_members: declared.lacks_members,
            faults: checked.into_iter().flatten().filter_map(|agent| Some((agent.name, agent.fault?))).collect(),
        })
    }

    async fn parse_declaration(&self, file: Declaration, at: impl Fn(Entry)) -> Result<declaration::Declaration> {
        // Only hubs on PostgreSQL can be on several machines, and a container's name changes at each start.
        let machine = if self.shared.is_shared() { file.machine.as_str() } else { "" };
        let kinds = file.notification_kinds.map(|kinds| serde_json::from_value(json!(kinds)));
        let members = file.members.iter().filter_map(|(team, name)| team.parse().ok().zip(name.parse().ok()));
        let mut parsed = declaration::Declaration {
            source: Source::new(&file.path, machine),
            resources: Vec::new(),
            agents: Vec::new(),
            members: members.collect(),
            schedules: Vec::new(),
            awaits_agents: file.awaits_agents,
            notifications: kinds.transpose().map_err(|it| Problem::new(code::INVALID_REQUEST, format!("on: {it}")))?,
        };
        for (index, (name, update)) in file.resources.iter().enumerate() {
            at(Entry::Resource(index));
            parsed.resources.push(parse::resource(name, update)?);
        }
        for (index, (name, update)) in file.agents.into_iter().enumerate() {
            at(Entry::Agent(index));
            parsed.agents.push((super::agents::agent_name(&name)?, parse::agent_update(update)?));
        }
        for (index, (name, update)) in file.schedules.into_iter().enumerate() {
            at(Entry::Schedule(index));
            let update = match update {
                Some(update) => Some(self.parse_schedule(update).await?),
                None => None,
            };
            parsed.schedules.push((parse::schedule_name(&name)?, update));
        }
        Ok(parsed)
    }
}

fn shown(entry: declaration::Entry) -> Entry {
    match entry {
        declaration::Entry::Resource(index) => Entry::Resource(index),
        declaration::Entry::Agent(index) => Entry::Agent(index),
        declaration::Entry::Schedule(index) => Entry::Schedule(index),
    }
}
