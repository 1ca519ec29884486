//! The specified errors, in both bindings.

use errandry_harness::{Http, assert_contains};
use reqwest::Method;
use serde_json::json;

use super::{AGENT, Scene, assert_has, message, request, with};

#[tokio::test]
async fn a_wrong_request_gets_its_code_and_its_cause_and_makes_no_task() {
    let scene = Scene::new().await;
    let done = scene.start(message("done")).await;
    scene.work("complete", json!({})).await;
    let queued = scene.start(message("queued")).await;
    let call = |method: &str, params| request(method, params).to_string();
    let send = |key: &str, value| call("SendMessage", json!({"message": with(message("new"), key, value)}));
    let elsewhere = with(with(message("new"), "taskId", &*queued), "contextId", "other");
    for (body, code, cause) in [
        (String::new(), -32700, "not valid JSON"),
        ("{\"id\":".into(), -32700, "not valid JSON"),
        ("[]".into(), -32600, "batches"),
        (r#"{"id":1,"method":"GetTask"}"#.into(), -32600, "2.0"),
        (r#"{"jsonrpc":"2.0","id":{},"method":"GetTask"}"#.into(), -32600, "an id"),
        (call("tasks/send", json!({})), -32601, "tasks/send"),
        (call("GetTask", json!([1])), -32602, "an object"),
        (call("SendMessage", json!({})), -32602, "message"),
        (send("parts", json!([])), -32602, "message.parts"),
        (send("parts", json!([{"text": 5}])), -32602, "message.parts[0].text"),
        (send("parts", json!([{"text": "a", "data": 1}])), -32602, "exactly one"),
        (send("parts", json!([{"raw": "not base64!"}])), -32602, "base64"),
        (send("messageId", json!("")), -32602, "messageId"),
        (send("role", json!("boss")), -32602, "role"),
        (send("contextId", json!("a\nb")), -32602, "contextId"),
        (send("metadata", json!({"a": "x".repeat(70_000)})), -32600, "metadata"),
        (call("SendMessage", json!({"message": elsewhere})), -32602, "another context"),
        (call("GetTask", json!({"id": done, "historyLength": -1})), -32602, "historyLength"),
        (call("ListTasks", json!({"pageSize": 101})), -32602, "pageSize"),
        (call("ListTasks", json!({"pageToken": "x"})), -32602, "pageToken"),
        (call("ListTasks", json!({"status": "busy"})), -32602, "status"),
        (call("tasks/get", json!({"id": "none"})), -32001, "none"),
        (send("taskId", json!("none")), -32001, "none"),
        (call("CancelTask", json!({"id": done})), -32002, "too late"),
        (call("ListTaskPushNotificationConfigs", json!({"taskId": done})), -32003, "--push-host"),
        (send("taskId", json!(done)), -32004, "completed"),
        (send("taskId", json!(queued)), -32004, "needs input"),
        (call("SubscribeToTask", json!({"id": done})), -32004, "GetTask"),
    ] {
        let error = &scene.caller.post(AGENT, &body).await.json["error"];
        assert_eq!(error["code"], code, "{body:.200}: {error}");
        assert_contains(error["message"].as_str().unwrap(), cause);
    }
    let huge = scene.caller.post(AGENT, send("parts", json!([{"text": "x".repeat(11 << 20)}]))).await;
    assert_eq!((huge.status, &huge.json["id"]), (413, &json!(7)));
    assert_eq!(scene.caller.post("/agents/nobody", send("role", json!("user"))).await.status, 404);
    assert_eq!(scene.hub.tasks().await.len(), 2);
}

#[tokio::test]
async fn the_version_comes_from_a_header_or_the_query() {
    let scene = Scene::new().await;
    for (version, method, code) in [
        ("1.0", "GetTask", -32001),
        ("0.3.0", "tasks/get", -32001),
        ("0.3", "GetTask", -32601),
        ("1.0", "tasks/get", -32601),
        ("2.0", "GetTask", -32009),
    ] {
        let body = request(method, json!({"id": "none"}));
        let by_header =
            Http::send(scene.caller.request(Method::POST, AGENT).header("A2A-Version", version).json(&body));
        for reply in [by_header.await, scene.caller.post(&format!("{AGENT}?A2A-Version={version}"), body).await] {
            assert_has(&reply.ok(), json!({"id": 7, "error": {"code": code}}));
        }
    }
}

#[tokio::test]
async fn http_json_gives_a_status_and_a_reason() {
    let scene = Scene::new().await;
    let done = scene.start(message("done")).await;
    scene.work("complete", json!({})).await;
    for (verb, route, status, reason) in [
        (Method::GET, "tasks/none".into(), 404, "TASK_NOT_FOUND"),
        (Method::POST, format!("tasks/{done}:cancel"), 400, "TASK_NOT_CANCELABLE"),
        (Method::GET, format!("tasks/{done}:subscribe"), 400, "UNSUPPORTED_OPERATION"),
        (Method::POST, format!("tasks/{done}:subscribe"), 400, "UNSUPPORTED_OPERATION"),
        (Method::GET, format!("tasks/{done}/pushNotificationConfigs"), 400, "PUSH_NOTIFICATION_NOT_SUPPORTED"),
        (Method::GET, "tasks?A2A-Version=0.3".into(), 400, "VERSION_NOT_SUPPORTED"),
        (Method::POST, "message:send".into(), 400, "INVALID_PARAMS"),
        (Method::GET, "message:send".into(), 405, "METHOD_NOT_FOUND"),
    ] {
        let reply = Http::send(scene.caller.request(verb, &format!("{AGENT}rest/{route}"))).await;
        assert_eq!(reply.status, status, "{route}");
        assert_has(&reply.json, json!({"error": {"code": status, "details": [{"reason": reason}]}}));
    }
}

#[tokio::test]
async fn a_body_of_another_type_gets_its_own_error_and_curls_default_works() {
    let scene = Scene::new().await;
    let params = json!({"message": super::message("hi"), "configuration": {"returnImmediately": true}});
    let send = async |route: &str, kind: &str| {
        let body = if route.is_empty() { super::request("SendMessage", params.clone()) } else { params.clone() };
        let request = scene.caller.request(reqwest::Method::POST, &format!("/agents/helper/{route}"));
        errandry_harness::Http::send(request.header("content-type", kind).body(body.to_string())).await
    };
    super::assert_has(&send("", "text/plain").await.json, json!({"id": 7, "error": {"code": -32005}}));
    let refused = send("rest/message:send", "application/xml").await.json;
    super::assert_has(&refused["error"], json!({"code": 400, "status": "INVALID_ARGUMENT"}));
    assert_eq!(refused["error"]["details"][0]["reason"], "CONTENT_TYPE_NOT_SUPPORTED");
    assert!(scene.hub.tasks().await.is_empty());
    for kind in ["application/x-www-form-urlencoded", "application/a2a+json", "Application/JSON; charset=utf-8"] {
        assert!(send("", kind).await.json["result"].is_object() && send("rest/message:send", kind).await.status == 200);
    }
}
