//! Agents that the hub calls, in place of agents that call it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Tool;

/// Where a remote agent is. It names its secrets, which the hub reads on its own machine and never stores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    pub protocol: Protocol,
    pub url: String,
    /// The variable that holds its bearer token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_env: Option<String>,
    /// The absolute path of the file that holds its bearer token. It is read for each call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_file: Option<String>,
    /// The agent in the hub's settings file whose `token_command` prints its token. That agent must have the same `url`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_command_of: Option<String>,
    /// The AWS region for which its calls are signed. The credentials are what `token_command` prints, or else those in
    /// the hub's `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sigv4: Option<String>,
    /// Further headers, each with the variable that holds its value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers_env: BTreeMap<String, String>,
    /// Whether a call that may have arrived can safely be sent again.
    #[serde(default)]
    pub idempotent: bool,
}

impl Endpoint {
    /// With no secrets, and not idempotent.
    pub fn new(protocol: Protocol, url: &str) -> Self {
        Self {
            protocol,
            url: url.into(),
            token_env: None,
            token_file: None,
            token_command_of: None,
            sigv4: None,
            headers_env: BTreeMap::new(),
            idempotent: false,
        }
    }
}

/// What a remote agent speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    A2a,
    Mcp,
    /// `/agent/tasks` and `/tools/call`.
    Plain,
    /// The AgentCore contract.
    #[serde(alias = "agentcore")]
    Invocations,
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a remote agent says of itself, in its card or its list of tools.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub description: Option<String>,
    pub version: Option<String>,
    pub capabilities: Vec<String>,
    pub tools: Vec<Tool>,
}
