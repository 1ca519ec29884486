//! Agents that run from folders.

mod folders;
mod models;
mod orchestrators;
mod provider_rules;
pub mod providers;
mod sandbox;
mod serving;

use errandry_client::api::Task;
use errandry_harness::{Finished, Hub, Process};
use serde_json::{Value, json};

/// Writes an agent's config. `agent` holds further keys of that section, and `more` further sections.
pub fn config(hub: &Hub, name: &str, agent: &str, more: &str) {
    let role = if agent.contains("role:") { "" } else { "role: specialist" };
    let about = if agent.contains("description:") { "" } else { "description: For a test" };
    hub.write(
        &format!("{name}/config.yaml"),
        format!(
            "agent:\n  name: {name}\n  model: gemini-2.0-flash\n  version: 0.1.0\n  {about}\n  {role}\n  {agent}\n\
             runtime: {{type: google-adk, environment: local}}\nskills: {{enabled: true, paths: [./skills]}}\n{more}"
        ),
    );
}

/// Writes a skill at `AGENT/NAME`, with a bash script. All of its `inputs` are required.
pub fn skill(hub: &Hub, place: &str, description: &str, inputs: Value, script: &str) {
    let (agent, name) = place.split_once('/').unwrap();
    let write = |file: &str, text: String| hub.write(&format!("{agent}/skills/{name}/{file}"), text);
    write("SKILL.md", format!("---\nname: {name}\ndescription: {description}\n---\nThe instructions of {name}.\n"));
    let required: Vec<_> = inputs.as_object().unwrap().keys().collect();
    write("inputs.schema.json", json!({"properties": inputs, "required": required}).to_string());
    write("scripts/main", format!("#!/usr/bin/env bash\n{script}\n"));
}

/// An agent whose skill `area` multiplies a width and a height, and says where it got that from.
fn geometer(hub: &Hub, more: &str) {
    config(hub, "geometer", "description: Measures the area of rectangles", more);
    let script = r#"printf '{"area": %d, "confidence": 0.9, "data_sources": ["Euclid"], "reasoning_chain": ["multiplied"]}' \
        $((ERRANDRY_INPUT_WIDTH * ERRANDRY_INPUT_HEIGHT))"#;
    let inputs = json!({"width": {"type": "integer"}, "height": {"type": "integer", "description": "In metres"}});
    skill(hub, "geometer/area", "Computes the area of a rectangle", inputs, script);
}

async fn serve(hub: &Hub, line: &str) -> Process {
    let agent = hub.spawn(&format!("run {line}"));
    agent.says("is ready").await;
    agent
}

async fn trial(hub: &Hub, agent: &str, question: &str) -> Finished {
    hub.command(&["run", agent, question]).run().await
}

/// The task once it has ended or asks.
async fn settle(hub: &Hub, task: Value) -> Task {
    hub.settled(hub.http().post("/v1/tasks", task).await.ok()["id"].as_str().unwrap()).await
}

fn output(task: &Task) -> Value {
    assert!(task.error.is_none() && task.question.is_none(), "{:?} {:?}", task.error, task.question);
    task.output.decode().unwrap()
}

fn error(task: &Task) -> Value {
    task.error
        .as_ref()
        .unwrap_or_else(|| panic!("it gave {:?}", task.output))
        .details
        .as_ref()
        .unwrap()
        .decode()
        .unwrap()
}
