//! What real servers do that the specification does not show, and the headers that gateways route by.

use std::time::{Duration, Instant};

use axum::response::IntoResponse;
use errandry_harness::mock::{Call, Mock, reply};
use errandry_harness::{Http, Hub};
use serde_json::{Value, json};

use super::server::{self, Era, Server, done, text};
use super::{Scene, add, ask, current, output, rpc, settle};

#[tokio::test]
async fn no_content_is_dropped_and_a_wrapped_value_is_unwrapped() {
    let server = Server::start(Era::Current, |call| {
        let result = call.body["params"]["arguments"]["result"].as_str().unwrap();
        ([("content-type", "application/json")], format!(r#"{{"id": {}, "result": {result}}}"#, call.body["id"]))
            .into_response()
    })
    .await;
    let wrapping = json!({"name": "wraps", "outputSchema": {"x-fastmcp-wrap-result": true}});
    server.state.lock().unwrap().tools.push(wrapping);
    let hub = Hub::start().await;
    add(&hub, &server.mock.url).await;
    let call = async |tool: &str, result: &str| settle(&hub, json!({"tool": tool, "input": {"result": result}})).await;
    let same = r#"{"content": [{"type": "text", "text": "{\"result\": 5}"}], "structuredContent": {"result": 5}}"#;
    for (tool, result, wanted) in [
        (
            "read",
            r#"{"content": [{"type": "text", "text": "a"}, {"type": "text", "text": "hit \ud83c"}]}"#,
            json!("a\nhit \u{fffd}"),
        ),
        ("read", r#"{"content": "bare"}"#, json!("bare")),
        ("read", r#"{"content": [], "structuredContent": {"result": []}}"#, json!([])),
        ("read", same, json!({"result": 5})),
        ("wraps", same, json!(5)),
    ] {
        assert_eq!(output(&call(tool, result).await), wanted, "{result}");
    }
    let odd = call("read", r#"{"content": [{"type": "text", "text": "a"}, {"type": "text", "text": 7}, 8]}"#).await;
    let kept: Vec<Value> = odd.artifacts.iter().map(|artifact| json!(artifact.parts[0])["data"].take()).collect();
    assert_eq!((output(&odd), kept), (json!("a"), vec![json!({"type": "text", "text": 7}), json!({"value": 8})]));
}

#[tokio::test]
async fn a_server_that_never_answers_discovery_is_initialized_and_its_retry_is_obeyed() {
    const RETRY: Duration = Duration::from_millis(1200);
    let mock = Mock::start(async |call: Call| match call.body["method"].as_str() {
        Some("server/discover") => std::future::pending().await,
        Some("initialize") => done(&call, json!({"protocolVersion": "2025-11-25"})),
        Some("tools/list") => done(&call, json!({"tools": [{"name": "only"}]})),
        Some("tools/call") => server::events(futures_util::stream::iter([format!(
            "id: {}\nretry: {}\n\n",
            call.body["id"],
            RETRY.as_millis()
        )])),
        None if call.method == "GET" => {
            server::stalling(vec![json!({"id": call.header("last-event-id"), "result": text("done")})])
        }
        _ => reply(202, json!({})),
    })
    .await;
    let hub = Hub::start().await;
    assert_eq!(add(&hub, &mock.url).await["online"], true);
    let started = Instant::now();
    assert_eq!(output(&settle(&hub, json!({})).await), "done");
    assert!(started.elapsed() >= RETRY);
}

#[tokio::test]
async fn a_call_whose_headers_differ_from_its_arguments_is_refused() {
    let scene = Scene::new().await;
    let schema = json!({"type": "object", "properties": {"region": {"type": "string", "nullable": true, "x-mcp-header": "Region"}}});
    scene.hub.write("tools.json", json!([{"name": "find", "input_schema": schema}]).to_string());
    let _worker = scene.hub.worker("bob --tools tools.json", "echo found").await;
    for (region, header, status) in [
        (json!("eu"), Some("eu"), 200),
        (json!("Åre"), Some("=?base64?w4VyZQ==?="), 200),
        (Value::Null, None, 200),
        (json!("eu"), Some("us"), 400),
        (json!("eu"), None, 400),
        (Value::Null, Some("eu"), 400),
    ] {
        let call =
            current(&scene.ada, "tools/call", json!({"name": "find", "arguments": {"region": region}}), &json!({}));
        let reply = Http::send(header.iter().fold(call, |call, value| call.header("mcp-param-region", *value))).await;
        assert_eq!(reply.status, status, "{region} with {header:?}: {}", reply.text);
        assert!(reply.text.contains(if status == 200 { "found" } else { "-32020" }), "{}", reply.text);
    }
}

#[tokio::test]
async fn an_address_may_end_in_a_slash() {
    let scene = Scene::new().await;
    let _worker = scene.hub.worker("bob", "cat").await;
    assert!(scene.ada.post("/mcp/", rpc(1, "tools/list", json!({}))).await.ok()["result"]["tools"].is_array());
    assert_eq!(
        scene.ada.post("/agents/bob/mcp/", rpc(1, "tools/call", ask("hi"))).await.ok()["result"]["content"][0]["text"],
        "hi"
    );
}
