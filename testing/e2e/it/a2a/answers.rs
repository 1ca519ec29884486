//! An answer is where clients look for it, and still crosses two hubs exactly.

use errandry_harness::Hub;
use serde_json::{Value, json};

use super::{Scene, assert_has, message};

#[tokio::test]
async fn a_client_that_reads_only_messages_or_only_text_gets_the_answer() {
    let scene = Scene::new().await;
    for (output, text, has_data) in [(json!("Oslo"), "Oslo", false), (json!({"count": 3}), r#"{"count":3}"#, true)] {
        let said = json!({"parts": [{"text": text}]});
        let events = scene.events("message/stream", json!({"message": message(text)})).await;
        let id = scene.work("complete", json!({"output": output})).await["id"].take();
        assert_has(&events.rest().await.as_array().unwrap().last().unwrap()["status"]["message"], said.clone());

        let task = scene.call("GetTask", json!({"id": id})).await;
        assert_has(&task["history"], json!([{"role": "ROLE_USER"}, said]));
        assert_eq!(task["status"]["message"]["parts"][0]["text"] == text, has_data);
        assert_eq!(task["artifacts"][0]["parts"].as_array().unwrap().len(), 1);
    }
    let id = scene.start(message("ask")).await;
    scene.work("ask", json!({"question": {"pick": [1]}})).await;
    let parts = json!([{"data": {"pick": [1]}}, {"text": r#"{"pick":[1]}"#}]);
    assert_has(&scene.call("GetTask", json!({"id": id})).await["history"], json!([{}, {"parts": parts}]));
}

#[tokio::test]
async fn nothing_is_guessed_of_what_another_hub_sends() {
    let (far, hub) = tokio::join!(Scene::new(), Hub::start());
    hub.write("token", far.hub.agent("gateway", &[]).await);
    hub.run(&format!("agent add far --a2a {}/agents/helper --token-file token", far.hub.url())).await.exits(0);
    let thought = json!({"parts": [{"text": "hm", "metadata": {"adk_thought": true}}, {"text": "yes"}]});
    for (output, as_message) in
        [(json!({"count": 3}), false), (json!([1]), true), (Value::Null, false), (thought, true)]
    {
        let (id, task) = (hub.submit("far", "go").await, far.claim().await);
        far.report(&task, "progress", json!({"message": "half way"})).await;
        far.report(&task, "complete", json!({"output": output, "as_message": as_message})).await;
        assert_eq!(json!(hub.settled(&id).await.output), output);
    }
    let (id, task) = (hub.submit("far", "go").await, far.claim().await);
    for name in ["a", "b"] {
        far.report(&task, "progress", json!({"artifact": {"id": name, "parts": [{"text": name}]}})).await;
    }
    far.report(&task, "ask", json!({"question": {"pick": [1]}})).await;
    assert_has(
        &json!(hub.settled(&id).await),
        json!({"question": {"pick": [1]}, "artifacts": [{"id": "a"}, {"id": "b"}]}),
    );
}
