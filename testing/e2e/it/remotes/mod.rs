//! Plain JSON and AgentCore in both directions, `expose`, and every caller against every worker.

mod credentials;
mod expose;
mod faults;
mod health;
mod inbound;
mod matrix;
mod outbound;

use errandry_client::api::Task;
use errandry_harness::Hub;
use serde_json::Value;

/// Submits as the operator, and waits for the end.
async fn settle(hub: &Hub, task: Value) -> Task {
    hub.settled(hub.http().post("/v1/tasks", task).await.ok()["id"].as_str().unwrap()).await
}
