//! Remote agents that use A2A as real frameworks do, and not as its specification shows.

use axum::response::IntoResponse;
use errandry_client::api::{Task, TaskState};
use errandry_harness::mock::{Call, Mock, reply};
use errandry_harness::{Hub, assert_contains, found, until};
use futures_util::stream;
use reqwest::Method;
use serde_json::{Value, json};

use super::remote::{self, Remote, card, events, result};
use super::{assert_has, message, request, with};

const SESSION: &str = "x-amzn-bedrock-agentcore-runtime-session-id";

fn status(state: &str, parts: Value) -> Value {
    let said =
        (!parts.is_null()).then(|| json!({"messageId": uuid::Uuid::now_v7(), "role": "ROLE_AGENT", "parts": parts}));
    json!({"statusUpdate": {"taskId": "t1", "status": {"state": format!("TASK_STATE_{state}"), "message": said}}})
}

fn artifact(id: &str, parts: Value) -> Value {
    json!({"artifactUpdate": {"taskId": "t1", "artifact": {"artifactId": id, "parts": parts}}})
}

fn text(text: &str) -> Value {
    json!([{"text": text}])
}

/// It streams the events that it is sent, and shows its task as working whenever it is asked.
async fn echoing(hub: &Hub) -> Mock {
    let mock =
        remote::serve(true, async |call: Call| match call.body["params"]["message"]["parts"][0]["data"].as_array() {
            Some(given) => events(stream::iter(given.clone())),
            None if call.body["method"] == "SubscribeToTask" => remote::error(-32001, "no such task"),
            None => result(json!({"id": "t1", "status": {"state": "TASK_STATE_WORKING"}})),
        })
        .await;
    hub.run(&format!("agent add far --a2a {}", mock.url)).await.exits(0);
    mock
}

async fn streamed(hub: &Hub, events: Vec<Value>) -> Task {
    let task = hub.http().post("/v1/tasks", json!({"to": "far", "input": events})).await.ok();
    hub.settled(task["id"].as_str().unwrap()).await
}

#[tokio::test]
async fn the_output_is_the_answer_alone_as_one_text() {
    let hub = Hub::start().await;
    let _mock = echoing(&hub).await;
    let thinking = json!([{"text": "Let me think.", "metadata": {"adk_thought": true}}, {"text": "It is Oslo"}]);
    let calling = json!([{"text": "Looking"}, {"data": {"name": "atlas"}, "metadata": {"adk_type": "function_call"}}]);
    let chunks =
        |ids: [&str; 3]| ids.iter().zip(["It is", " Os", "lo"]).map(|(id, it)| artifact(id, text(it))).collect();
    let cases: [Vec<Value>; 9] = [
        vec![artifact("a", thinking.clone())],
        vec![status("WORKING", thinking.clone())],
        vec![status("COMPLETED", thinking)],
        vec![artifact("a", calling), artifact("b", text("It is Oslo"))],
        ["Looking it up", "It is Oslo"].map(|words| status("WORKING", text(words))).into(),
        ["It", " is", " Os", "lo"].map(|words| status("WORKING", text(words))).into(),
        chunks(["a", "b", "c"]),
        chunks(["", "", ""]),
        [chunks(["a", "b", "c"]), vec![artifact("whole", text("It is Oslo"))]].concat(),
    ];
    for mut events in cases {
        events.push(status("COMPLETED", Value::Null));
        let task = streamed(&hub, events.clone()).await;
        assert_eq!(task.output, "It is Oslo".into(), "{events:#?}");
        assert!(task.artifacts.len() <= 1, "{:?}", task.artifacts);
    }
    let two = [
        artifact("a", text("Sent the report.")),
        artifact("b", text("Here is a copy.")),
        status("COMPLETED", Value::Null),
    ];
    assert_has(&json!(streamed(&hub, two.into()).await.output)["parts"], json!([{}, {}]));
}

#[tokio::test]
async fn a_chunk_that_is_cut_inside_an_emoji_loses_nothing_else() {
    let mock = remote::serve(true, async |_| {
        let mut chunks = [artifact("a", text("a ")), artifact("a", text("hit CUT")), status("COMPLETED", Value::Null)];
        chunks[1]["artifactUpdate"]["append"] = true.into();
        let frames = chunks.map(|chunk| format!("data: {}\n\n", json!({"result": chunk})).replace("CUT", r"\ud83c"));
        ([("content-type", "text/event-stream")], frames.concat()).into_response()
    })
    .await;
    let hub = Hub::start().await;
    hub.run(&format!("agent add far --a2a {}", mock.url)).await.exits(0);
    assert_eq!(hub.settled(&hub.submit("far", "go").await).await.output, "a hit \u{fffd}".into());
}

#[tokio::test]
async fn a_stream_that_is_final_while_its_task_works_does_not_wait_for_the_deadline() {
    let hub = Hub::start().await;
    let _mock = echoing(&hub).await;
    let (mut last, mut whole) = (status("WORKING", text("started")), artifact("a", text("Oslo")));
    (last["statusUpdate"]["final"], whole["artifactUpdate"]["lastChunk"]) = (true.into(), true.into());
    let (left, answered) = tokio::join!(streamed(&hub, vec![last.clone()]), streamed(&hub, vec![whole, last]));
    assert_contains(&left.error.unwrap().to_string(), "outcome_unknown: the remote agent ended its stream as final");
    assert_eq!(answered.output, "Oslo".into());
}

#[tokio::test]
async fn a_task_that_gets_its_authorization_elsewhere_goes_on_with_no_reply_even_after_a_restart() {
    let (mut hub, remote) = (Hub::start().await, Remote::start(true).await);
    remote.join(&hub, "").await;
    remote.set("AUTH_REQUIRED", "sign in at https://id.example");
    let id = hub.submit("far", "plan").await;
    assert_eq!(hub.settled(&id).await.question, Some("sign in at https://id.example".into()));
    hub.kill().await;
    hub.restart().await;
    remote.finish("booked");
    until("it has ended", async || hub.task(&id).await.state == TaskState::Completed).await;
    assert_eq!((hub.task(&id).await.output, remote.messages().len()), ("booked".into(), 1));
}

#[tokio::test]
async fn an_agent_on_agentcore_gets_its_session_its_extensions_and_a_uuid_with_every_call() {
    const PATH: &str = "/runtimes/arn%3Aaws%2Fx/invocations/";
    let task = json!({"id": "t1", "status": {"state": "TASK_STATE_INPUT_REQUIRED"}});
    let mock = Mock::start(move |call: Call| {
        std::future::ready(match call.method == Method::GET {
            true => reply(200, card(&format!("http://{}{PATH}", call.header("host")), false)),
            false => result(task.clone()),
        })
    })
    .await;
    let hub = Hub::start().await;
    hub.run(&format!("agent add far --a2a {}{PATH}", mock.url)).await.exits(0);
    let sent = with(with(message("go"), "extensions", json!(["urn:b"])), "contextId", "trip");
    let sending = hub.http().request(Method::POST, "/agents/far/").header("a2a-extensions", "urn:a");
    let asked =
        errandry_harness::Http::send(sending.json(&request("SendMessage", json!({"message": sent})))).await.ok();
    hub.run(&format!("task cancel {}", asked["result"]["task"]["id"].as_str().unwrap())).await.exits(0);

    let cancel =
        found("it is told to stop", async || mock.posts().into_iter().find(|it| it.body["method"] == "CancelTask"))
            .await;
    let first = &mock.posts()[0];
    assert_eq!((first.header("a2a-extensions"), first.header(SESSION)), ("urn:a,urn:b", cancel.header(SESSION)));
    assert!(mock.calls().iter().all(|call| call.header(SESSION).len() >= 33));
    uuid::Uuid::parse_str(first.body["params"]["message"]["contextId"].as_str().unwrap()).unwrap();
}

#[tokio::test]
async fn an_agent_that_the_first_release_added_keeps_its_contexts() {
    let (mut hub, remote) = (Hub::start().await, Remote::start(false).await);
    remote.join(&hub, "").await;
    remote.finish("done");
    hub.kill().await;
    let database = rusqlite::Connection::open(hub.path("data/errandry.db")).unwrap();
    let forget = "UPDATE agents SET record = json_remove(record, '$.beginning') WHERE name = 'far'";
    assert_eq!(database.execute(forget, []).unwrap(), 1);
    drop(database);
    hub.restart().await;
    let task = hub.run("ask --to far --thread trip --json go").await.exits(0).json();
    assert_eq!(remote.messages()[0]["contextId"], task["conversation"]);
}
