//! One text to an agent and its answer, in each protocol over HTTP.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::Line;

const MCP_REVISION: &str = "2026-07-28";
const MCP_HEADERS: [(&str, &str); 4] = [
    ("mcp-protocol-version", MCP_REVISION),
    ("mcp-method", "tools/call"),
    ("mcp-name", "ask"),
    ("accept", "application/json, text/event-stream"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Rest,
    A2a,
    Mcp,
    Plain,
    AgentCore,
}

impl Dialect {
    /// Returns the reply, which may tell of a task that failed. Where the protocol has keys, each call has its own.
    pub async fn call(self, line: &Line, agent: &str, text: &str) -> Result<String> {
        let (id, text) = (Uuid::now_v7().to_string(), Value::from(text));
        let rpc = |method: &str, params: String| {
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#)
        };
        let (route, headers, body): (_, &[_], _) = match self {
            Self::Rest => ("", &[], format!(r#"{{"to":"{agent}","key":"{id}","input":{text}}}"#)),
            Self::A2a => {
                let message =
                    format!(r#"{{"message":{{"messageId":"{id}","role":"ROLE_USER","parts":[{{"text":{text}}}]}}}}"#);
                ("", &[("a2a-version", "1.0")], rpc("SendMessage", message))
            }
            Self::Mcp => {
                let meta = json!({"io.modelcontextprotocol/protocolVersion": MCP_REVISION, "io.modelcontextprotocol/clientCapabilities": {}});
                (
                    "mcp",
                    &MCP_HEADERS,
                    rpc("tools/call", format!(r#"{{"name":"ask","arguments":{{"input":{text}}},"_meta":{meta}}}"#)),
                )
            }
            Self::Plain => ("agent/tasks", &[("idempotency-key", &id)], format!(r#"{{"input":{text}}}"#)),
            Self::AgentCore => ("invocations", &[("idempotency-key", &id)], format!(r#"{{"prompt":{text}}}"#)),
        };
        let path = if self == Self::Rest { "/v1/tasks?wait=50".into() } else { format!("/agents/{agent}/{route}") };
        let (status, reply) = line.post(&path, headers, body).await?;
        ensure!((200..300).contains(&status), "status {status}: {reply:.300}");
        Ok(reply)
    }

    /// A round trip to an agent that answers with its input.
    pub async fn echo(self, line: Line, agent: impl AsRef<str>, text: String) -> Result<()> {
        let reply = self.call(&line, agent.as_ref(), &text).await?;
        ensure!(
            self.answer(&reply).with_context(|| format!("in {reply:.300}"))? == text,
            "it did not echo: {reply:.300}"
        );
        Ok(())
    }

    fn answer(self, reply: &str) -> Result<Value> {
        #[derive(Deserialize)]
        struct Task {
            output: Value,
        }
        let place = match self {
            Self::Rest => return Ok(serde_json::from_str::<Task>(reply)?.output),
            Self::A2a => "/result/task/artifacts/0/parts/0/text",
            Self::Mcp => "/result/content/0/text",
            Self::Plain => "/result",
            Self::AgentCore => "/data",
        };
        // A slow MCP call's reply is a stream.
        let last = reply.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or(reply);
        serde_json::from_str::<Value>(last)?.pointer_mut(place).map(Value::take).context("there is no answer")
    }
}
