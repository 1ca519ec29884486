//! A2A in both directions, over raw HTTP. The official SDKs are in `testing/interop/`.

mod answers;
mod cards;
mod faults;
mod messages;
mod outbound;
mod peculiar_remotes;
mod privacy;
mod pushes;
mod recovery;
mod refusals;
pub mod remote;
mod streams;

use errandry_harness::{Http, Hub, found};
use reqwest::Method;
use serde_json::{Value, json};

use crate::rest::assert_has;

const AGENT: &str = "/agents/helper/";

/// A hub whose agent `helper` the test plays through REST, and `caller` through A2A.
struct Scene {
    hub: Hub,
    caller: Http,
    helper: Http,
}

impl Scene {
    async fn new() -> Self {
        Self::on(Hub::start().await).await
    }

    async fn on(hub: Hub) -> Self {
        let caller = hub.http_as(&hub.agent("caller", &[]).await);
        Self { helper: hub.http_as(&hub.agent("helper", &["help"]).await), caller, hub }
    }

    /// The result of a call that succeeds.
    async fn call(&self, method: &str, params: Value) -> Value {
        let reply = self.caller.post(AGENT, request(method, params)).await;
        assert!(reply.json.get("error").is_none(), "{}", reply.text);
        reply.ok()["result"].take()
    }

    /// Sends a message without waiting, and returns its task's id.
    async fn start(&self, message: Value) -> String {
        let sent = self.call("SendMessage", json!({"message": message, "configuration": {"returnImmediately": true}}));
        sent.await["task"]["id"].as_str().unwrap().into()
    }

    /// Word of a revocation ends a wait too.
    async fn claim(&self) -> Value {
        let claiming = || self.helper.post("/v1/claims?wait=50", json!({"claim_seconds": 600}));
        found("there is a task", async || claiming().await.ok()["tasks"].get(0).cloned()).await
    }

    async fn report(&self, task: &Value, action: &str, mut body: Value) {
        body["attempt"] = task["attempt"].clone();
        self.helper.post(&format!("/v1/tasks/{}/{action}", task["id"].as_str().unwrap()), body).await.ok();
    }

    /// Claims the next task, and ends the attempt so.
    async fn work(&self, action: &str, body: Value) -> Value {
        let task = self.claim().await;
        self.report(&task, action, body).await;
        task
    }

    async fn events(&self, method: &str, params: Value) -> Events {
        let sending = self.caller.request(Method::POST, AGENT).json(&request(method, params));
        Events { response: sending.send().await.unwrap(), unread: Vec::new() }
    }
}

struct Events {
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Events {
    async fn line(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                return Some(String::from_utf8(self.unread.drain(..=end).collect()).unwrap());
            }
            self.unread.extend(self.response.chunk().await.unwrap()?);
        }
    }

    /// The next result.
    async fn next(&mut self) -> Option<Value> {
        loop {
            if let Some(data) = self.line().await?.strip_prefix("data:") {
                return Some(serde_json::from_str::<Value>(data).unwrap()["result"].take());
            }
        }
    }

    async fn rest(mut self) -> Value {
        let mut all = Vec::new();
        while let Some(event) = self.next().await {
            all.push(event);
        }
        all.into()
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
}

/// Its text is also its id.
fn message(text: &str) -> Value {
    json!({"messageId": text, "role": "ROLE_USER", "parts": [{"text": text}]})
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}
