//! Credentials that a command prints. `testing/interop/frameworks` compares signatures with botocore's.

use std::sync::{Arc, Mutex};

use errandry_harness::mock::{Call, Mock, reply};
use errandry_harness::{Hub, assert_contains};
use serde_json::json;

use super::settle;

/// It refuses with `status` a call whose `header` is not the one that is set, and repeats that header otherwise.
async fn guarded(header: &'static str, status: u16, first: &str) -> (Mock, Arc<Mutex<String>>) {
    let wanted = Arc::new(Mutex::new(first.to_owned()));
    let shared = Arc::clone(&wanted);
    let mock = Mock::runtime(move |call: Call| {
        let is_right = call.header(header) == *shared.lock().unwrap();
        std::future::ready(reply(if is_right { 200 } else { status }, json!(call.header(header))))
    });
    (mock.await, wanted)
}

async fn hub_with(url: &str, keys: &str, script: &str) -> Hub {
    let hub = Hub::prepare().config(&format!("[agents.r]\ninvocations = '{url}'\ntoken_command = 'sh mint'\n{keys}"));
    hub.write("mint", format!("echo >> runs; n=$(($(wc -l < runs))); {script}"));
    hub.launch().await
}

#[tokio::test]
async fn a_token_is_kept_until_it_is_refused_and_goes_only_to_its_own_address() {
    let (remote, wanted) = guarded("authorization", 401, "Bearer minted-token-1").await;
    let hub = hub_with(&remote.url, "", "echo minted-token-$n").await;
    for runs in [1, 1, 2, 2] {
        *wanted.lock().unwrap() = format!("Bearer minted-token-{runs}");
        let calls = futures_util::future::join_all([(); 4].map(|()| settle(&hub, json!({"to": "r"})))).await;
        assert!(calls.iter().all(|task| task.output == "Bearer [secret]".into() && task.attempt == 1), "{calls:?}");
        assert_eq!(hub.lines("runs").len(), runs);
    }

    let (other, _) = guarded("authorization", 401, "").await;
    let endpoint =
        |field: &str, value: &str| json!({"endpoint": {"protocol": "invocations", "url": other.url, field: value}});
    hub.http().put("/v1/agents/r", endpoint("token_command", "sh mint")).await.refused(400, "invalid_request");
    let moved = hub.http().put("/v1/agents/r", endpoint("token_command_of", "r")).await.ok();
    assert_contains(moved["fault"].as_str().unwrap(), "no token_command for r at this address");
    assert!(other.calls().is_empty());
}

#[tokio::test]
async fn aws_credentials_are_fetched_again_once_they_are_refused() {
    let (remote, wanted) = guarded("x-amz-security-token", 403, "session-token-1").await;
    let keys = r#"echo '{"Version": 1, "AccessKeyId": "AKID", "SecretAccessKey": "hush-hush", "SessionToken": "session-token-'$n'"}'"#;
    let hub = hub_with(&remote.url, "sigv4 = 'eu-north-1'", keys).await;
    for runs in [1, 2] {
        *wanted.lock().unwrap() = format!("session-token-{runs}");
        assert_eq!((settle(&hub, json!({"to": "r"})).await.output, hub.lines("runs").len()), ("[secret]".into(), runs));
    }
    assert_contains(remote.posts()[0].header("authorization"), "/eu-north-1/bedrock-agentcore/aws4_request");

    hub.run(&format!("agent add bare --invocations {} --sigv4 eu-north-1", remote.url))
        .await
        .says("AWS_ACCESS_KEY_ID is not set");
    hub.run(&format!("agent add bare --invocations {} --sigv4 Oslo", remote.url)).await.exits(1).says("an AWS region");
}

#[tokio::test]
async fn what_a_failed_command_says_is_only_in_the_hubs_log() {
    let (remote, _) = guarded("authorization", 401, "").await;
    let mut hub = hub_with(&remote.url, "", "echo please sign in again >&2; exit 3").await;
    let fault = hub.client().agent("r").await.unwrap().fault.unwrap();
    assert!(fault.contains("its token_command failed with exit status: 3") && !fault.contains("sign in"), "{fault}");
    hub.process().says("please sign in again").await;
}
