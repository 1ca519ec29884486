//! `demo` and `bench`, which start processes of their own and must leave none behind.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use errandry_client::api::TaskState;
use errandry_harness::{Hub, Signal, assert_contains, until};

/// Asserts that the scratch folder is gone, and with it every process that had it in its environment.
fn assert_nothing_left(hub: &Hub) {
    let scratch = hub.path("tmp");
    assert_eq!(scratch.read_dir().unwrap().count(), 0);
    let mark = [scratch.as_os_str().as_bytes(), b"/errandry-"].concat();
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let environment = fs::read(process.path().join("environ")).unwrap_or_default();
        assert!(!environment.windows(mark.len()).any(|window| window == mark), "{process:?} is left");
    }
}

#[tokio::test]
async fn demo_needs_nothing_ignores_the_users_hub_and_leaves_nothing() {
    let hub = Hub::start().await;
    let demo = hub.command(&["demo"]).env("PATH", "").env("ERRANDRY_URL", hub.url()).env("ERRANDRY_TOKEN", "");
    let shown = demo.env("ERRANDRY_TASK_ID", "stale").env("ERRANDRY_AGENT", "nobody").run().await.ok();
    for wanted in
        ["scripted", "kill -9", "share one folder", "makes the total negative", "max(0, sum(prices) - gift_card)"]
    {
        assert_contains(&shown, wanted);
    }
    assert_nothing_left(&hub);
    assert_eq!(hub.client().agents(None).await.unwrap(), []);
}

#[tokio::test]
async fn demo_ends_in_one_diff_with_the_work_of_every_step() {
    let hub = Hub::prepare();
    let shown = hub.run("demo").await.ok();
    for wanted in ["2 files changed", "+A gift card is taken off it.", "+    return max(0, sum(prices) - gift_card)"] {
        assert_contains(&shown, wanted);
    }
    assert_nothing_left(&hub);
}

#[tokio::test]
async fn interrupted_demo_leaves_nothing() {
    let hub = Hub::prepare();
    let mut demo = hub.spawn("demo");
    demo.says("reading the code").await;
    demo.signal(Signal::INT);
    demo.finish().await.exits(1).says("interrupted");
    assert_nothing_left(&hub);
}

#[tokio::test]
async fn bench_reports_on_a_scratch_hub_and_leaves_nothing() {
    let hub = Hub::prepare();
    let report =
        hub.run("bench --seconds 1 --concurrency 4 --backlog 50 --idle-workers 5 --json").await.exits(0).json();
    let figure = |name: &str| report[name].as_f64().unwrap_or_else(|| panic!("no {name} in {report}"));
    assert_eq!(figure("errors"), 0.0);
    assert!(figure("round_trips") > 0.0 && figure("ready_ms") > 0.0 && figure("p50_ms") <= figure("p99_ms"));
    if cfg!(target_os = "linux") {
        assert!(figure("idle_memory_mb") <= figure("peak_memory_mb") && figure("idle_cpu_percent") >= 0.0);
    }
    assert_nothing_left(&hub);
}

#[tokio::test]
async fn bench_measures_mail() {
    let hub = Hub::prepare();
    let line = "bench --mail --seconds 0.5 --concurrency 4 --backlog 1100 --team-size 20 --json";
    let report = hub.run(line).await.exits(0).json();
    for name in ["messages", "wake_p50_ms", "broadcast_p50_ms", "inbox_p50_ms", "inbox_after_backlog_p50_ms"] {
        assert!(report[name].as_f64() > Some(0.0), "no {name} in {report}");
    }
    assert_nothing_left(&hub);
}

#[tokio::test]
async fn bench_measures_the_protocols() {
    let hub = Hub::prepare();
    let report = hub.run("bench --protocols --seconds 1 --concurrency 2 --streams 20 --json").await.exits(0).json();
    for name in ["rest_per_second", "a2a_per_second", "mcp_per_second", "remote_through_hub_p50_ms"] {
        assert!(report[name].as_f64() > Some(0.0), "no {name} in {report}");
    }
    assert_nothing_left(&hub);
}

#[tokio::test]
async fn interrupted_bench_takes_its_agents_and_their_queues_off_a_given_hub() {
    let hub = Hub::start().await;
    let mut bench = hub.spawn(&format!("bench --url {} --seconds 60 --concurrency 1 --backlog 20", hub.url()));
    hub.first_in(TaskState::Completed).await;
    bench.signal(Signal::INT);
    bench.finish().await.exits(1).says("interrupted");
    assert_eq!(hub.client().agents(None).await.unwrap(), []);
    until("nothing waits", async || hub.tasks().await.iter().all(|task| task.state.is_final())).await;
    assert_eq!(hub.client().status().await.unwrap().dead_letters, 0);
}
