//! Agents for the load to run as.

use anyhow::Result;
use errandry_client::Client;
use errandry_client::api::{AgentUpdate, NewToken};

/// Adds the agent unless it is there, and returns a new token of its own.
pub async fn add_agent(operator: &Client, name: &str) -> Result<String> {
    operator.put_agent(name, &AgentUpdate::default()).await?;
    Ok(operator.create_token(name, &NewToken::default()).await?.token.unwrap_or_default())
}
