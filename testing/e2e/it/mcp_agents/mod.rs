//! Each agent as an MCP server, and MCP servers as agents.

mod calls;
mod faults;
mod following;
mod peculiar_servers;
mod relayed;
pub mod server;
mod sessions;
mod stdio;
mod tools;
mod waiting;

use errandry_client::api::{Task, TaskError, TaskState};
use errandry_harness::{Http, Hub, assert_contains, found};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

const CURRENT: &str = "2026-07-28";
const BOTH_KINDS: &str = "application/json, text/event-stream";

/// A hub with the agent `bob`, whose work the test does by hand, and `ada`, who calls it.
struct Scene {
    hub: Hub,
    ada: Http,
    bob: Http,
}

impl Scene {
    async fn new() -> Self {
        let hub = Hub::start().await;
        let (ada, bob) = (hub.agent("ada", &[]).await, hub.agent("bob", &[]).await);
        Self { ada: hub.http_as(&ada), bob: hub.http_as(&bob), hub }
    }

    async fn claim(&self) -> Task {
        let claims = self.bob.post("/v1/claims?wait=50", json!({"claim_seconds": 120})).await.ok();
        self.hub.task(claims["tasks"][0]["id"].as_str().unwrap()).await
    }

    /// `fields` is the inside of a JSON object, so that it can hold what a `Value` cannot.
    async fn report(&self, task: &Task, verb: &str, fields: &str) {
        let body = format!(r#"{{"attempt": {}, {fields}}}"#, task.attempt);
        self.bob.post(&format!("/v1/tasks/{}/{verb}", task.id), body).await.ok();
    }

    async fn upload(&self, name: &str, bytes: impl Into<reqwest::Body>) -> Value {
        Http::send(self.bob.request(Method::POST, &format!("/v1/files?name={name}")).body(bytes)).await.ok()["id"]
            .take()
    }
}

fn rpc(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn ask(input: &str) -> Value {
    json!({"name": "ask", "arguments": {"input": input}})
}

/// A message of an older revision to bob.
fn older(http: &Http, body: impl ToString) -> RequestBuilder {
    let request = http.request(Method::POST, "/agents/bob/mcp").header("accept", BOTH_KINDS);
    request.header("content-type", "application/json").body(body.to_string())
}

fn current(http: &Http, method: &str, mut params: Value, capabilities: &Value) -> RequestBuilder {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = CURRENT.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
    let name = params["name"].as_str().or(params["taskId"].as_str()).map(str::to_owned);
    let request =
        older(http, rpc(1, method, params)).header("mcp-protocol-version", CURRENT).header("mcp-method", method);
    name.into_iter().fold(request, |request, name| request.header("mcp-name", name))
}

/// The messages of a reply, whether that is JSON or a stream.
struct Messages {
    response: Response,
    unread: Vec<u8>,
}

impl Messages {
    async fn of(request: RequestBuilder) -> Self {
        Self { response: request.send().await.unwrap(), unread: Vec::new() }
    }

    async fn line(&mut self) -> String {
        while !self.unread.contains(&b'\n') {
            let Some(piece) = self.response.chunk().await.unwrap() else { break };
            self.unread.extend(piece);
        }
        assert!(!self.unread.is_empty(), "the reply has ended");
        let end = self.unread.iter().position(|byte| *byte == b'\n').map_or(self.unread.len(), |end| end + 1);
        String::from_utf8(self.unread.drain(..end).collect()).unwrap().trim().into()
    }

    async fn data(&mut self) -> String {
        loop {
            let line = self.line().await;
            if let Some(data) = line.strip_prefix("data: ").or(line.starts_with('{').then_some(&line)) {
                return data.into();
            }
        }
    }

    async fn next(&mut self) -> Value {
        serde_json::from_str(&self.data().await).unwrap()
    }
}

async fn response(request: RequestBuilder) -> Value {
    Messages::of(request).await.next().await
}

async fn result(request: RequestBuilder) -> Value {
    let mut response = response(request).await;
    assert!(response["result"].is_object(), "{response}");
    response["result"].take()
}

/// Adds the agent `remote`.
async fn add(hub: &Hub, url: &str) -> Value {
    hub.http().put("/v1/agents/remote", json!({"endpoint": {"protocol": "mcp", "url": url}})).await.ok()
}

/// Gives a task to `remote`, and returns its id.
async fn give(http: &Http, mut task: Value) -> String {
    task["to"] = "remote".into();
    http.post("/v1/tasks", task).await.ok()["id"].as_str().unwrap().into()
}

async fn settle(hub: &Hub, task: Value) -> Task {
    hub.settled(&give(&hub.http(), task).await).await
}

async fn reply(hub: &Hub, task: &Task, input: Value) -> Task {
    hub.http().post(&format!("/v1/tasks/{}/reply", task.id), json!({"input": input})).await.ok();
    hub.settled(&task.id).await
}

async fn once(hub: &Hub, id: &str, is_so: impl Fn(&Task) -> bool) -> Task {
    found("the task has got that far", async || Some(hub.task(id).await).filter(&is_so)).await
}

#[track_caller]
fn output(task: &Task) -> Value {
    assert_eq!(task.state, TaskState::Completed, "{task:?}");
    task.output.decode().unwrap()
}

#[track_caller]
fn failed<'a>(task: &'a Task, code: &str, words: &str) -> &'a TaskError {
    let error = task.error.as_ref().unwrap_or_else(|| panic!("{task:?}"));
    assert_eq!(error.code, code, "{error}");
    assert_contains(&error.message, words);
    error
}
