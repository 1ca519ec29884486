//! Where a task waits.

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::{Capability, Name, Team};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
    Critical,
}

impl Priority {
    /// In order, so that `priority as usize` is its index.
    pub const ALL: [Self; 4] = [Self::Low, Self::Normal, Self::High, Self::Critical];
}

/// The agents that may claim a task. All the tasks on one route are open to the same agents, so a claim compares the
/// heads of a few queues and never reads past a task that it cannot take.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    To(Name),
    Can {
        all: Vec<Capability>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        team: Option<Team>,
        /// A caller whose `may_call` narrows the route.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        caller: Option<Name>,
        /// The agents that hold the task's ancestors.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        except: Vec<Name>,
    },
}

/// The tasks of one priority on one route.
#[derive(Clone, Debug, PartialEq)]
pub struct Queue {
    pub route: Route,
    pub priority: Priority,
}

impl Route {
    pub fn to(name: &Name) -> Self {
        Self::To(name.folded())
    }

    /// Folds and sorts, so that equal routes have equal keys.
    pub(crate) fn can(all: &[Capability], team: Option<&Team>, caller: Option<&Name>, except: &[Name]) -> Self {
        fn set<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
            items.collect::<std::collections::BTreeSet<T>>().into_iter().collect()
        }
        Self::Can {
            all: set(all.iter().map(Capability::folded)),
            team: team.map(Team::folded),
            caller: caller.map(Name::folded),
            except: set(except.iter().map(Name::folded)),
        }
    }

    /// The text by which a store indexes the route: its JSON.
    pub fn key(&self) -> String {
        serde_json::to_string(self).expect("a route is plain strings")
    }

    /// Every route that admits `agent` has a key that starts with one of these.
    pub(crate) fn key_prefixes(agent: &Agent) -> Vec<String> {
        let by_capability = agent.capabilities.iter().map(|capability| {
            let mut key = Self::can(std::slice::from_ref(capability), None, None, &[]).key();
            key.truncate(key.len() - "]}}".len());
            key
        });
        std::iter::once(Self::to(&agent.name).key()).chain(by_capability).collect()
    }

    /// Whether `agent` may claim from it, `may_call` aside.
    pub fn admits(&self, agent: &Agent) -> bool {
        match self {
            Self::To(name) => agent.name == *name,
            Self::Can { all, team, except, .. } => agent.matches(all, team.as_ref()) && !except.contains(&agent.name),
        }
    }
}
