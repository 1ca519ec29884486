//! What the hub sends to a plain agent and to a runtime.

use std::fs;

use axum::response::IntoResponse;
use errandry_client::api::TaskState;
use errandry_harness::mock::{Call, Mock, reply};
use errandry_harness::{Http, Hub, assert_contains, until};
use serde_json::json;

use super::settle;

#[tokio::test]
async fn a_plain_agents_card_and_tools_are_imported_and_each_gets_its_own_calls() {
    let remote = Mock::start(async |call: Call| {
        let schema = json!({"type": "object", "required": ["id"]});
        reply(200, match call.path.as_str() {
            "/v2/agent/card" => json!({"name": "x", "description": "Knows customers", "version": "2.1", "capabilities": ["history", "a,b"]}),
            "/v2/tools/list" => json!({"tools": [{"name": "get_customer", "inputSchema": schema}]}),
            "/v2/tools/call" => json!({"ok": call.body["arguments"]["id"] == 1, "result": {"found": true}, "error": "no such id"}),
            "/v2/agent/tasks" => json!({"status": "completed", "result": call.body}),
            _ => json!({"status": "ok"}),
        })
    })
    .await;
    let hub = Hub::start().await;
    let added = hub
        .run(&format!("agent add data --plain {}/v2/agent/tasks --can own --json", remote.url))
        .await
        .exits(0)
        .json();
    assert_eq!((&added["online"], &added["capabilities"]), (&json!(true), &json!(["own", "history"])));
    assert_eq!(
        (&added["description"], &added["tools"][0]["name"]),
        (&json!("Knows customers"), &json!("get_customer"))
    );
    let open = Http::new(hub.url(), None).get("/agents/data/agent/card").await.ok();
    assert_eq!((&open["description"], &open["capabilities"]), (&json!(""), &json!(["own"])));
    let seen = hub.http_as(&hub.agent("caller", &[]).await).get("/v1/agents/data").await;
    assert!(seen.json["protocol"] == "plain" && !seen.text.contains(&remote.url), "{}", seen.text);

    assert_eq!(hub.run("ask --can history hello").await.exits(0).json(), json!({"input": "hello"}));
    assert_eq!(
        hub.run("ask --to data --tool get_customer --input-json {\"id\":1}").await.exits(0).json(),
        json!({"found": true})
    );
    hub.run("ask --to data --tool get_customer --input-json {\"id\":2}").await.exits(1).says("no such id");
    assert_eq!(remote.posts().len(), 3);
}

#[tokio::test]
async fn a_runtime_keeps_its_arn_encoded_and_each_caller_has_sessions_of_its_own() {
    const PATH: &str =
        "/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aus-east-1%3A1%3Aruntime%2Ffood/invocations?qualifier=DEFAULT";
    let remote = Mock::start(async |call: Call| {
        reply(if call.path == PATH { 200 } else { 404 }, json!({"success": true, "data": call.body}))
    })
    .await;
    let hub = Hub::start().await;
    hub.run(&format!("agent add food --invocations {}{PATH}", remote.url)).await.ok();
    assert_eq!(remote.posts()[0].body, json!({"prompt": "health_check"}));
    for caller in ["ann", "ann", "bob"] {
        hub.agent(caller, &[]).await;
        let answer =
            hub.run(&format!("ask --to food --as {caller} --thread trip --deadline 45s lunch")).await.exits(0).json();
        assert_eq!(
            (&answer["data"]["prompt"], &answer["data"]["metadata"]["timeout_seconds"].is_u64()),
            (&json!("lunch"), &true)
        );
    }
    let calls = remote.posts();
    let session = |call: &Call| call.header("x-amzn-bedrock-agentcore-runtime-session-id").to_owned();
    assert!(calls.iter().all(|call| (33..=256).contains(&session(call).len())));
    let sessions: Vec<_> = calls.iter().filter(|call| call.body["prompt"] == "lunch").map(session).collect();
    assert!(sessions[0] == sessions[1] && sessions[1] != sessions[2], "{sessions:?}");
}

#[tokio::test]
async fn a_runtimes_stream_is_gathered() {
    let remote = Mock::runtime(async |call: Call| {
        ([("content-type", "text/event-stream")], call.body["prompt"].as_str().unwrap().to_owned()).into_response()
    })
    .await;
    let hub = Hub::start().await;
    hub.run(&format!("agent add r --invocations {}", remote.url)).await.ok();
    for (stream, output) in [
        ("data: \"Hel\"\n\n: alive\n\ndata: \"lo\"\n\n", "\"Hello\""),
        ("data: \"a \"\n\ndata: \"hit \\ud83c\"\n\n", "\"a hit \u{fffd}\""),
        ("data: {\"step\":1}\n\ndata: {\"done\":2}\n\n", "{\"done\":2}"),
    ] {
        assert_eq!(settle(&hub, json!({"to": "r", "input": stream})).await.output.text(), output);
    }
    let failed = settle(
        &hub,
        json!({"to": "r", "input": "data: \"a\"\n\ndata: {\"error\": \"boom\", \"error_type\": \"ValueError\"}\n\n"}),
    )
    .await;
    assert_eq!(failed.error.unwrap().message, "boom");
}

#[tokio::test]
async fn a_stream_of_a_models_events_comes_to_its_last_message_and_its_usage() {
    let remote = Mock::runtime(async |call: Call| {
        let frames = call.body["input"].as_array().unwrap().iter().map(|event| format!("data: {event}\n\n"));
        ([("content-type", "text/event-stream")], frames.collect::<String>()).into_response()
    })
    .await;
    let hub = Hub::start().await;
    hub.run(&format!("agent add r --invocations {}", remote.url)).await.ok();
    let delta = |delta| json!({"event": {"contentBlockDelta": {"delta": delta}}});
    let stop = |reason: &str| json!({"event": {"messageStop": {"stopReason": reason}}});
    let usage = json!({"event": {"metadata": {"usage": {"inputTokens": 7, "outputTokens": 2, "totalTokens": 9}}}});
    let mut events = vec![
        json!({"init_event_loop": true}),
        delta(json!({"text": "Let me look."})),
        stop("tool_use"),
        usage.clone(),
        delta(json!({"reasoningContent": {"text": "Easy."}})),
        delta(json!({"text": "Os"})),
        json!("{'data': 'Os', 'agent': <strands.agent.agent.Agent object>}"),
        delta(json!({"text": "lo"})),
        usage,
    ];
    let task = settle(&hub, json!({"to": "r", "input": events})).await;
    let total = json!({"input_tokens": 14, "output_tokens": 4, "total_tokens": 18});
    assert_eq!((task.output, json!(task.usage)), ("Oslo".into(), total));
    events.push(stop("max_tokens"));
    assert_contains(&settle(&hub, json!({"to": "r", "input": events})).await.error.unwrap().message, "max_tokens");

    let begun = [json!({"event": {"messageStart": {}}}), delta(json!({"text": "The ans"}))];
    for (ending, cause) in [
        (json!({"event": {"throttlingException": {"message": "slow down"}}}), "slow down"),
        (json!({"force_stop": true, "force_stop_reason": "boom"}), "boom"),
        (json!("{\"event\":{\"contentBl"), "not JSON"),
        (delta(json!({"text": "wer is"})), "broke off"),
        (stop("content_filtered"), "content_filtered"),
        (stop("tool_use"), "tool_use"),
    ] {
        let task = settle(&hub, json!({"to": "r", "input": [begun[0], begun[1], ending]})).await;
        assert_contains(&task.error.unwrap().message, cause);
    }
    for (events, output) in [
        (json!(["It is ", 42, "."]), json!("It is 42.")),
        (json!(["Os", "lo", {"done": true}]), json!("Oslo")),
        (json!([{"data": "Os"}, {"data": "lo"}]), json!("Oslo")),
        (json!(["thinking", {"answer": 1}]), json!({"answer": 1})),
        (json!([1, 2]), json!(2)),
    ] {
        assert_eq!(json!(settle(&hub, json!({"to": "r", "input": events})).await.output), output);
    }
}

#[tokio::test]
async fn a_compressed_reply_is_read_and_a_runtimes_402_is_a_request_to_slow_down() {
    let is_busy = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(true));
    let remote = Mock::start(move |call: Call| {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut packed, br#"{"status": "Healthy"}"#).unwrap();
        std::future::ready(match call.method == "POST" && is_busy.swap(false, std::sync::atomic::Ordering::SeqCst) {
            true => reply(402, json!({"message": "maxVms limit exceeded"})),
            false => ([("content-encoding", "gzip")], packed.finish().unwrap()).into_response(),
        })
    })
    .await;
    let hub = Hub::hasty().await;
    hub.run(&format!("agent add r --invocations {}", remote.url)).await.ok();
    let task = settle(&hub, json!({"to": "r"})).await;
    assert_eq!(json!(task.output), json!({"status": "Healthy"}));
    assert_eq!(task.attempts[0].error.as_ref().unwrap().code, "remote_busy");
}

#[tokio::test]
async fn secrets_are_sent_and_appear_in_no_database_reply_or_log() {
    let remote = Mock::runtime(async |call: Call| {
        reply(401, json!({"got": [call.header("authorization"), call.header("x-api-key")]}))
    })
    .await;
    let mut hub = Hub::prepare();
    let serving = hub.serve().env("KEY", "key-7f3a9c").spawn();
    serving.says("listening").await;
    hub.adopt(serving);
    hub.write("token", "\u{feff}first-5d1e8b\r\n");
    let add = format!("agent add r --invocations {} --token-file token --header-env X-Api-Key", remote.url);
    hub.run(&format!("{add}=UNSET")).await.exits(0).says("the variable UNSET is not set in the hub's environment");
    assert!(!hub.run(&format!("{add}=key-7f3a9c")).await.exits(1).stderr.contains("7f3a9c"));
    hub.run(&format!("{add}=KEY")).await.ok();
    let mut shown = hub.run("ask --to r one").await.exits(1).says("401").stderr;
    hub.write("token", "second-2b6c4d");
    shown += &hub.run("ask --to r two").await.exits(1).stderr;

    let sent: Vec<_> = remote
        .posts()
        .iter()
        .map(|call| format!("{} {}", call.header("authorization"), call.header("x-api-key")))
        .collect();
    assert_eq!(sent, ["Bearer first-5d1e8b key-7f3a9c", "Bearer second-2b6c4d key-7f3a9c"]);
    for path in ["/v1/agents", "/v1/tasks", "/v1/events"] {
        shown += &hub.http().get(path).await.text;
    }
    for file in ["data/errandry.db", "data/errandry.db-wal"] {
        shown += &String::from_utf8_lossy(&fs::read(hub.path(file)).unwrap());
    }
    shown += &hub.process().stderr();
    assert!(["7f3a9c", "5d1e8b", "2b6c4d"].iter().all(|secret| !shown.contains(secret)));
}

#[tokio::test]
async fn a_call_that_a_crash_cuts_off_is_sent_again_only_if_that_is_safe() {
    let (release, released) = tokio::sync::watch::channel(false);
    let remote = Mock::runtime(move |_| {
        let mut released = released.clone();
        async move { released.wait_for(|released| *released).await.map(|_| reply(200, json!("done"))).unwrap() }
    })
    .await;
    let mut hub = Hub::hasty().await;
    hub.run(&format!("agent add once --invocations {}", remote.url)).await.ok();
    hub.run(&format!("agent add again --invocations {} --idempotent", remote.url)).await.ok();
    let (once, again) = (hub.submit("once", "once").await, hub.submit("again", "again").await);
    until("both calls have arrived", async || remote.posts().len() == 2).await;
    hub.kill().await;
    release.send_replace(true);
    hub.restart().await;

    let error = hub.settled(&once).await.error.unwrap();
    assert_eq!(error.code, "outcome_unknown");
    assert_contains(&error.message, "the hub stopped");
    assert_eq!(hub.settled(&again).await.state, TaskState::Completed);
    let mut keys: Vec<_> = remote.posts().iter().map(|call| call.header("idempotency-key").to_owned()).collect();
    keys.sort();
    assert_eq!(keys, [once, again.clone(), again]);
}
