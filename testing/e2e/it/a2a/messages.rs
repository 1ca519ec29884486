//! Messages as inputs, outcomes as tasks, and lists of them.

use errandry_harness::assert_contains;
use errandry_harness::mock::{Mock, reply};
use serde_json::{Value, json};

use super::{Scene, assert_has, message, with};

#[tokio::test]
async fn parts_become_the_input_and_come_back_as_they_were_sent() {
    let (scene, site) = (Scene::new().await, Mock::start(async |_| reply(200, json!({}))).await);
    let several =
        json!([{"text": "see"}, {"url": site.url, "mediaType": "image/png"}, {"raw": "aGk=", "filename": "a"}]);
    for (parts, input) in [
        (json!([{"text": ""}]), json!("")),
        (json!([{"text": "# hi", "mediaType": "text/markdown", "metadata": {"a": 1}}]), json!("# hi")),
        (json!([{"data": {"a": [1]}}]), json!({"a": [1]})),
        (json!([{"data": "a string"}]), json!("a string")),
        (json!([{"data": null}]), json!(null)),
        (several.clone(), json!({"parts": several})),
    ] {
        let sent = with(with(message(&parts.to_string()), "parts", parts.clone()), "metadata", json!({"trace": 1}));
        let id = scene.start(sent.clone()).await;
        assert_eq!(scene.work("complete", json!({"output": input})).await["input"], input);
        let task = scene.call("GetTask", json!({"id": id})).await;
        assert_has(&task["history"][0], sent);
        assert_eq!(task["history"][0]["parts"], parts);
    }
    let id = scene.start(message("for 0.3")).await;
    scene.work("complete", json!({"output": {"parts": [{"url": site.url, "filename": "map"}, {"data": [1]}]}})).await;
    let file = json!({"kind": "file", "file": {"uri": site.url, "name": "map"}});
    let data = json!({"kind": "data", "data": {"value": [1]}, "metadata": {"data_part_compat": true}});
    assert_eq!(scene.call("tasks/get", json!({"id": id})).await["artifacts"][0]["parts"], json!([file, data]));
    assert!(site.calls().is_empty());
}

#[tokio::test]
async fn large_numbers_and_the_order_of_keys_survive() {
    let scene = Scene::new().await;
    let _echo = scene.hub.worker("echo --output json", "cat").await;
    let data = r#"{"z":123456789012345678901234567890,"a":1.10,"e":1e400}"#;
    for (method, role) in [("SendMessage", "ROLE_USER"), ("message/stream", "user")] {
        let message = format!(r#"{{"messageId":"{role}","role":"{role}","parts":[{{"data":{data}}}]}}"#);
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":18446744073709551616,"method":"{method}","params":{{"message":{message}}}}}"#
        );
        let answer = scene.caller.post("/agents/echo", format!("\u{feff}{body}")).await.text;
        assert_eq!(answer.matches(data).count(), 2, "{answer}");
        assert_contains(&answer, r#""id":18446744073709551616"#);
    }
}

#[tokio::test]
async fn a_blocking_send_gets_each_outcome_that_a_worker_can_report() {
    let scene = Scene::new().await;
    let said =
        |state: &str, text: &str| json!({"task": {"status": {"state": state, "message": {"parts": [{"text": text}]}}}});
    for (action, body, wanted) in [
        ("complete", json!({"output": {"n": 1}}), json!({"task": {"artifacts": [{"parts": [{"data": {"n": 1}}]}]}})),
        (
            "complete",
            json!({"output": "hi", "as_message": true}),
            json!({"message": {"role": "ROLE_AGENT", "parts": [{"text": "hi"}]}}),
        ),
        ("fail", json!({"error": {"message": "broke", "retryable": false}}), said("TASK_STATE_FAILED", "broke")),
        ("fail", json!({"error": {"message": "no", "rejected": true}}), said("TASK_STATE_REJECTED", "no")),
        ("ask", json!({"question": "where?"}), said("TASK_STATE_INPUT_REQUIRED", "where?")),
    ] {
        let sending =
            scene.caller.post("/agents/helper/rest/message:send", json!({"message": message(&body.to_string())}));
        assert_has(&tokio::join!(sending, scene.work(action, body)).0.ok(), wanted);
    }
}

#[tokio::test]
async fn a_repeated_message_makes_no_second_task_and_answers_no_second_question() {
    let scene = Scene::new().await;
    let first = with(message("plan"), "messageId", "x".repeat(1000));
    let ids = futures_util::future::join_all((0..8).map(|_| scene.start(first.clone()))).await;
    assert!(ids.iter().all(|id| *id == ids[0]) && scene.hub.tasks().await.len() == 1);

    scene.work("ask", json!({"question": "where?"})).await;
    let answer = with(message("Oslo"), "taskId", &*ids[0]);
    scene.start(answer.clone()).await;
    scene.work("ask", json!({"question": "when?"})).await;
    let repeated = scene.call("SendMessage", json!({"message": answer})).await;
    assert_has(&repeated["task"]["status"], json!({"message": {"parts": [{"text": "when?"}]}}));
    scene.start(with(message("May"), "taskId", &*ids[0])).await;
    assert_has(&scene.work("complete", json!({})).await["history"], json!([{"reply": "Oslo"}, {"reply": "May"}]));

    let get = async |length: u32| scene.call("GetTask", json!({"id": ids[0], "historyLength": length})).await;
    assert_has(&get(2).await["history"], json!([{"role": "ROLE_AGENT"}, {"messageId": "May"}]));
    assert_eq!((get(9).await["history"].as_array().unwrap().len(), get(0).await.get("history")), (5, None));
}

#[tokio::test]
async fn messages_whose_ids_begin_alike_or_differ_only_in_marks_are_different_messages() {
    let (scene, start) = (Scene::new().await, "x".repeat(40));
    let ids = [&*format!("{start}1"), &format!("{start}2"), "a-b", "a_b", "ab", "AB", "é", "è"];
    for id in ids.iter().chain(&ids) {
        scene.start(with(message("plan"), "messageId", *id)).await;
    }
    assert_eq!(scene.hub.tasks().await.len(), ids.len());
}

#[tokio::test]
async fn a_message_that_only_has_an_earlier_ones_id_is_a_new_message() {
    let (scene, first) = (Scene::new().await, message("plan"));
    let id = scene.start(first.clone()).await;
    for (field, value) in [("parts", json!([{"text": "b"}])), ("contextId", json!("c")), ("metadata", json!({"d": 1}))]
    {
        assert_ne!(scene.start(with(first.clone(), field, value)).await, id);
    }
    assert_eq!(scene.hub.tasks().await.len(), 4);
    for reply in ["Oslo", "May"] {
        assert_eq!(scene.work("ask", json!({"question": "and?"})).await["id"], id);
        scene.start(with(with(first.clone(), "parts", json!([{"text": reply}])), "taskId", &*id)).await;
    }
    assert_has(&scene.claim().await["history"], json!([{"reply": "Oslo"}, {"reply": "May"}]));
}

#[tokio::test]
async fn a_list_is_paged_and_filtered_with_the_latest_change_first() {
    let scene = Scene::new().await;
    let mut ids = Vec::new();
    for name in ["a", "b", "c", "d", "e"] {
        ids.push(scene.start(with(message(name), "contextId", if name < "c" { "early" } else { "late" })).await);
    }
    scene.work("complete", json!({"output": "done"})).await;
    let list = async |query: &str| scene.caller.get(&format!("/agents/helper/rest/tasks?{query}")).await.ok();
    let (mut listed, mut token) = (Vec::<Value>::new(), String::new());
    for size in [2, 2, 1] {
        let page = list(&format!("pageSize=2&pageToken={token}")).await;
        assert_eq!((page["tasks"].as_array().unwrap().len(), &page["totalSize"]), (size, &json!(5)));
        listed.extend(page["tasks"].as_array().unwrap().clone());
        token = page["nextPageToken"].as_str().unwrap().into();
    }
    assert!(token.is_empty() && listed.iter().all(|task| task.get("artifacts").is_none()));
    assert!(listed.is_sorted_by(|a, b| a["status"]["timestamp"].as_str() >= b["status"]["timestamp"].as_str()));
    assert!(ids.iter().all(|id| listed.iter().any(|task| task["id"] == **id)));

    assert_has(&list("contextId=early&status=TASK_STATE_SUBMITTED").await["tasks"], json!([{"id": ids[1]}]));
    let done = list("status=TASK_STATE_COMPLETED&includeArtifacts=true").await;
    assert_has(&done["tasks"], json!([{"id": ids[0], "artifacts": [{"parts": [{"text": "done"}]}]}]));
    let since = done["tasks"][0]["status"]["timestamp"].as_str().unwrap();
    assert_contains(&list(&format!("statusTimestampAfter={since}")).await.to_string(), &ids[0]);
    assert_has(&list("statusTimestampAfter=9000-01-01T00:00:00Z").await, json!({"tasks": [], "nextPageToken": ""}));
}
