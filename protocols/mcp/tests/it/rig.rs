//! A hub on a loopback port, and agents that call it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use errandry_files::{DataFolder, read_value};
use errandry_server::{Listening, Options, Server};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};
use sse_stream::{Sse, SseByteStream};
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

pub const CURRENT: &str = "2026-07-28";
/// What docs/mcp.md promises of every reply.
const REPLY_BYTES: usize = 32_000;
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Rig {
    pub operator: Agent,
    serving: JoinHandle<()>,
    folder: TempDir,
}

#[derive(Clone)]
pub struct Agent {
    pub url: String,
    pub token: String,
    /// What each request has in `_meta`, beside the revision.
    meta: Value,
    http: reqwest::Client,
    requests: Arc<AtomicU64>,
}

impl Rig {
    pub async fn new() -> Self {
        Self::start(TempDir::new().unwrap(), false).await
    }

    pub async fn without_auth() -> Self {
        Self::start(TempDir::new().unwrap(), true).await
    }

    async fn start(folder: TempDir, no_auth: bool) -> Self {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let _ = tracing::subscriber::set_global_default(tracing::subscriber::NoSubscriber::new());
        let data = DataFolder::new(folder.path());
        let _ = std::fs::remove_file(data.address());
        let options = Options {
            amqp: None,
            data: data.clone(),
            listening: Listening { listen: Some("127.0.0.1:0".into()), ..Listening::default() },
            push_hosts: Vec::new(),
            config: None,
            database: None,
            operator_token: None,
            no_auth,
            logging: Default::default(),
            token_commands: Default::default(),
        };
        let serving = tokio::spawn(async {
            let server = Server::start(options).await.unwrap();
            server.announce().unwrap();
            server.dismissed().await;
            server.close().await;
        });
        let url = until(async || read_value(&data.address()).unwrap()).await;
        let token = read_value(&data.operator_token()).unwrap().unwrap();
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        let meta = json!({"io.modelcontextprotocol/clientCapabilities": {}});
        Self { operator: Agent { url, token, meta, http, requests: Arc::default() }, serving, folder }
    }

    pub async fn restart(self) -> Self {
        self.operator.rest(Method::POST, "/v1/shutdown", json!({})).await;
        soon(self.serving).await.unwrap();
        Self::start(self.folder, false).await
    }

    /// Adds or changes an agent, and gives it a new token.
    pub async fn agent_with(&self, name: &str, settings: Value) -> Agent {
        self.operator.rest(Method::PUT, &format!("/v1/agents/{name}"), settings).await;
        let made = self.operator.rest(Method::POST, &format!("/v1/agents/{name}/tokens"), json!({})).await;
        Agent { token: text(&made["token"]).into(), ..self.operator.clone() }
    }

    pub async fn agent(&self, name: &str) -> Agent {
        self.agent_with(name, json!({})).await
    }

    pub async fn pair(&self) -> (Agent, Agent) {
        (self.agent("ada").await, self.agent_with("bob", json!({"capabilities": ["review"]})).await)
    }

    pub async fn get(&self, path: &str) -> Value {
        self.operator.http(Method::GET, path).send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn until_listening(&self, name: &str) {
        until(async || (self.get(&format!("/v1/agents/{name}")).await["listening"] == true).then_some(())).await;
    }
}

impl Agent {
    pub fn with_meta(&self, key: &str, value: Value) -> Self {
        let mut agent = self.clone();
        agent.meta[key] = value;
        agent
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn http(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub async fn rest(&self, method: Method, path: &str, body: Value) -> Value {
        let response = self.http(method, path).json(&body).send().await.unwrap();
        let (status, body) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "{path}: {status} {body}");
        serde_json::from_str(&body).unwrap_or_default()
    }

    /// Sends a request of the current revision.
    pub async fn post(&self, method: &str, mut params: Value) -> Response {
        let mut request = self.http(Method::POST, "/mcp").header("accept", "application/json, text/event-stream");
        if let Some(name) = ["name", "uri", "taskId"].into_iter().find_map(|key| params[key].as_str()) {
            request = request.header("mcp-name", name);
        }
        params["_meta"] = self.meta.clone();
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = CURRENT.into();
        let body = rpc(self.requests.fetch_add(1, Ordering::Relaxed), method, params);
        request.header("mcp-protocol-version", CURRENT).header("mcp-method", method).json(&body).send().await.unwrap()
    }

    pub async fn request(&self, method: &str, params: Value) -> Value {
        let mut response: Value = self.post(method, params).await.json().await.unwrap();
        assert!(response["result"].is_object(), "{method}: {response}");
        response["result"].take()
    }

    /// A tool's whole result. Every one is checked to be bounded, and to say the same as text.
    pub async fn result(&self, tool: &str, arguments: Value) -> Value {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments})).await;
        let shown = text(&result["content"][0]["text"]);
        assert!(shown.len() < REPLY_BYTES, "{tool} gave {} bytes", shown.len());
        assert_eq!(serde_json::from_str::<Value>(shown).unwrap(), result["structuredContent"]);
        result
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments).await;
        assert_eq!(result["isError"], false, "{tool}: {}", result["structuredContent"]);
        result["structuredContent"].take()
    }

    /// The error of a call that must fail.
    pub async fn refused(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments).await;
        assert_eq!(result["isError"], true, "{tool}: {}", result["structuredContent"]);
        result["structuredContent"]["error"].take()
    }

    pub fn spawn(&self, tool: &'static str, arguments: Value) -> JoinHandle<Value> {
        let agent = self.clone();
        tokio::spawn(async move { agent.call(tool, arguments).await })
    }

    pub async fn tell(&self, to: &str, payload: impl Into<Value>) -> Value {
        self.call("send_message", json!({"recipient_id": to, "payload": payload.into()})).await
    }

    /// The payloads of its unread mail.
    pub async fn read(&self) -> Vec<Value> {
        each(&self.call("get_messages", json!({})).await["messages"], "payload")
    }

    /// Delegates without waiting, and returns the task's id.
    pub async fn delegate(&self, to: &str, input: impl Into<Value>) -> Value {
        self.call("delegate_task", json!({"to": to, "input": input.into(), "wait_seconds": 0})).await["task_id"].take()
    }

    /// One short wait, after which the hub expects the next.
    pub async fn listen(&self) {
        self.call("check_new_messages", json!({"wait_seconds": 0.01})).await;
    }
}

pub struct Events(BoxStream<'static, Sse>);

impl Events {
    pub fn of(response: Response) -> Self {
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self(SseByteStream::new(response.bytes_stream()).map(Result::unwrap).boxed())
    }

    pub async fn next(&mut self) -> Option<Sse> {
        self.0.next().await
    }

    pub async fn message(&mut self) -> Value {
        serde_json::from_str(&self.next().await.unwrap().data.unwrap()).unwrap()
    }
}

pub fn rpc(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn initialize(revision: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    rpc(0, "initialize", json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client}))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

#[track_caller]
pub fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list")).iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn assert_says(value: &Value, words: &str) {
    assert!(text(value).contains(words), "{value} does not say {words:?}");
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    timeout(PATIENCE, future).await.expect("it took too long")
}

pub async fn until<T>(probe: impl AsyncFn() -> Option<T>) -> T {
    soon(async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => sleep(Duration::from_millis(5)).await,
            }
        }
    })
    .await
}
