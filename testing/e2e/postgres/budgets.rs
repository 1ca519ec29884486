//! Budgets and schedules hold across hubs.

use std::collections::BTreeSet;

use errandry_client::api::TaskState;
use errandry_harness::{Http, until};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::rig::Database;

/// Claims and completes until the fan-out has ended. Returns how many tasks it had.
async fn work(worker: Http, operator: Http, fanout: &str) -> usize {
    let mut count = 0;
    until("the fan-out ends", async || {
        for task in worker.post("/v1/claims", json!({"max": 3})).await.ok()["tasks"].as_array().unwrap() {
            let result = json!({"attempt": task["attempt"], "output": "done", "usage": {"total_tokens": 7}});
            worker.post(&format!("/v1/tasks/{}/complete", task["id"].as_str().unwrap()), result).await.ok();
            count += 1;
        }
        operator.get(&format!("/v1/tasks/{fanout}")).await.ok()["state"] != "working"
    })
    .await;
    count
}

#[tokio::test]
async fn runs_are_not_overshot_by_claims_on_three_hubs_and_the_totals_are_exact() {
    let database = Database::new();
    let hubs = database.hubs::<3>().await;
    let tokens = [hubs[0].agent("one", &["work"]).await, hubs[0].agent("two", &["work"]).await];
    let request = json!({"branches": vec![json!({"can": ["work"]}); 60], "budget": {"runs": 25}});
    let fanout = hubs[0].http().post("/v1/fanouts", request).await.ok();
    let id = fanout["id"].as_str().unwrap();
    let workers = hubs.iter().flat_map(|hub| tokens.iter().map(|token| work(hub.http_as(token), hub.http(), id)));
    assert_eq!(join_all(workers).await.into_iter().sum::<usize>(), 25);

    let fanout = hubs[1].task(id).await;
    assert_eq!((fanout.state, json!(fanout.spent)), (TaskState::Failed, json!({"runs": 25, "tokens": 175})));
    let total = &hubs[2].http().get("/v1/usage?by=caller").await.ok()["items"][0];
    assert_eq!(["tasks", "failed", "runs", "total_tokens"].map(|name| &total[name]), [60, 35, 25, 175]);
}

#[tokio::test]
async fn each_time_fires_once_on_three_hubs_also_after_the_one_that_set_it_is_killed() {
    let database = Database::new();
    let mut hubs = database.hubs::<3>().await;
    let _worker = hubs[1].worker("echo", "cat").await;
    hubs[0].http().put("/v1/schedules/tick", json!({"every_seconds": 0.2, "task": {"to": "echo"}})).await.ok();
    hubs[0].kill().await;
    until("it has run often", async || hubs[2].tasks().await.len() >= 8).await;
    let schedule = hubs[2].http().put("/v1/schedules/tick", json!({"paused": true})).await.ok();

    let runs = schedule["runs"].as_array().unwrap();
    let times: BTreeSet<_> = runs.iter().map(|run| run["planned_at"].as_str().unwrap()).collect();
    assert_eq!(times.len(), runs.len());
    // A time that two hubs had both taken would show as `repeated`.
    assert_eq!(runs.iter().find(|run| run["skipped"] == "repeated"), None::<&Value>);
}
