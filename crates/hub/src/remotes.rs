//! What the hub offers to whoever drives its remote agents.

use errandry_api::{Agent, Description, Endpoint};
use errandry_core::agent::{self, Check, Imported};
use errandry_core::{Caller, Name};

use crate::render::problem;
use crate::{Hub, Result, parse, render};

/// As much of what an agent says of itself as an agent's record can hold.
pub fn within_limits(description: Description) -> Description {
    let Imported { description, version, capabilities, tools } = parse::imported(description);
    let (capabilities, tools) = (render::texts(&capabilities), tools.into_iter().map(render::tool).collect());
    Description { description, version, capabilities, tools }
}

impl Hub {
    /// The names of all the agents that have an endpoint.
    pub async fn remotes(&self) -> Result<Vec<String>> {
        let (mut names, mut after) = (Vec::new(), None);
        loop {
            let reading = self.0.store.read(move |snapshot| Ok(snapshot.agents(None, after.as_ref(), 1000)?));
            let page = reading.await.map_err(problem)?;
            after = page.last().map(|agent| agent.name.clone());
            names.extend(page.iter().filter(|agent| agent.health.is_some()).map(|agent| agent.name.to_string()));
            if after.is_none() {
                return Ok(names);
            }
        }
    }

    /// Waits until the operator may have changed some remote agents, on any hub, and returns their names.
    pub async fn changed_remotes(&self) -> Vec<String> {
        let (names, bell) = &self.0.wakers.remotes;
        bell.notified().await;
        std::mem::take(&mut *names.lock()).iter().map(Name::to_string).collect()
    }

    /// Whether the agent was added to a database of the first format.
    pub async fn is_from_first_format(&self, name: &str) -> Result<bool> {
        let name: Name = parse::named("name", name)?;
        let reading = self.0.store.read(move |snapshot| Ok(snapshot.agent(&name)?));
        Ok(reading.await.map_err(problem)?.is_some_and(|agent| agent.beginning.is_none()))
    }

    /// Records a health check: the fault that it found, or the description if it read one.
    pub async fn record_check(
        &self,
        name: &str,
        endpoint: Endpoint,
        found: std::result::Result<Option<Description>, String>,
    ) -> Result<()> {
        const FAULT_BYTES: usize = 1000;
        let (name, endpoint): (Name, _) = (parse::named("name", name)?, parse::endpoint(endpoint)?);
        let (imported, fault) = match found {
            Ok(description) => (description.map(parse::imported), None),
            Err(fault) => (None, Some(fault[..fault.floor_char_boundary(FAULT_BYTES)].to_owned())),
        };
        let check = Check { hub: self.0.instance, endpoint, fault, imported };
        self.0.store.write(move |step| agent::record_check(step, &name, &check)).await.map_err(problem)
    }

    /// What anyone may know of an agent: nothing that was imported, and nothing of its work.
    pub async fn public_agent(&self, name: &str) -> Result<Agent> {
        let name: Name = parse::named("the agent's name", name)?;
        let reading = self.0.store.read(move |snapshot| match snapshot.agent(&name)? {
            Some(_) => agent::get(snapshot, &Caller::operator(), &name),
            // The usual refusal names other agents.
            None => errandry_core::Code::UnknownAgent.because(format!("there is no agent named {name}")).into(),
        });
        Ok(render::public_agent(reading.await.map_err(problem)?, self.0.store.now(), &self.0.settings.policy))
    }
}
