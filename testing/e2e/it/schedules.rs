//! Schedules from the command line and the settings file. Their times are tested on virtual time, with the store.

use errandry_client::api::{TaskState, Timestamp};
use errandry_harness::{Hub, assert_contains, until};
use serde_json::json;

#[tokio::test]
async fn a_schedule_fires_until_it_is_paused_and_shows_what_it_has_skipped() {
    let hub = Hub::start().await;
    let _worker = hub.worker("echo", "hold go; cat").await;
    hub.run("schedule add tick --every 0.2s --to echo hello").await.ok();
    until("a time is skipped", async || hub.run("schedule show tick").await.ok().contains("skipped (overlap)")).await;
    assert_eq!(hub.run("schedule pause tick").await.ok(), "tick is paused\n");
    hub.run("schedule run tick").await.exits(1).says("has not ended");
    hub.write("go", "");
    assert_eq!(hub.run("task wait --label schedule:tick --json").await.exits(0).json()["items"][0]["output"], "hello");

    let id = hub.run("schedule run tick").await.ok();
    assert_eq!(hub.settled(id.trim()).await.state, TaskState::Completed);
    assert_contains(&hub.run("schedule list").await.ok(), "paused");
    let token = hub.agent("other", &[]).await;
    hub.http_as(&token).get("/v1/schedules").await.refused(403, "forbidden");
    hub.http().put("/v1/schedules/tick", json!({"cron": "soon"})).await.refused(400, "invalid_request");
    hub.run("schedule remove tick").await.ok();
    hub.run("schedule resume tick").await.exits(1).says("there is no schedule named tick");
}

#[tokio::test]
async fn the_settings_file_declares_schedules_and_budgets() {
    let settings = r#"
[agents.echo]
command = "cat"
budget = { tokens = "5M", per = "1d" }

[schedules.nightly]
cron = "0 2 * * *"
time_zone = "Europe/Helsinki"
plan = "tidy.toml"
input = "the cart"

[schedules.often]
every = "0.2s"
task = { to = "echo", input = "hello" }
"#;
    let hub = Hub::prepare().config(settings);
    hub.write("tidy.toml", "[steps.tidy]\nto = \"ecco\"");
    hub.serve().run().await.exits(2).says("line 2: in the step tidy: there is no agent named ecco");

    hub.write("tidy.toml", "[steps.tidy]\nto = \"echo\"\ninput = \"Tidy {{input}}\"");
    let hub = hub.launch().await;
    assert_eq!(hub.first_in(TaskState::Completed).await.output, "hello".into());
    assert_eq!(hub.client().agent("echo").await.unwrap().budget.unwrap().per_seconds, 86_400.0);
    let id = hub.run("schedule run nightly").await.ok();
    assert_contains(&hub.run(&format!("task wait {}", id.trim())).await.ok(), "Tidy the cart");
}

#[tokio::test]
async fn no_schedule_fires_while_the_hub_waits_for_its_workers_to_stop() {
    let held = "[agents.held]\ncommand = ['sh', '-c', 'touch began; until [ -e go ]; do sleep 0.05; done']";
    let hub = Hub::prepare().config(held).launch().await;
    let _worker = hub.worker("echo", "cat").await;
    hub.run("ask held --detach x").await.ok();
    until("it is at work", async || hub.path("began").exists()).await;
    hub.http().post("/v1/shutdown", json!({})).await.ok();
    hub.run("schedule add tick --every 0.1s --to echo hello").await.ok();
    let due = hub.http().get("/v1/schedules/tick").await.ok()["next_at"].as_str().unwrap().parse().unwrap();
    until("it is long overdue", async || Timestamp::now().duration_since(due).as_millis() > 300).await;
    assert_eq!(hub.tasks().await.len(), 1);
    hub.write("go", "");
}
