//! `work --mcp`, with a server in shell. `testing/interop/frameworks` has the real ones.

use errandry_harness::{Hub, until};
use serde_json::json;

/// Its tools are those in the file `tools`.
const SERVER: &str = r#"
echo $$ >> pids
[ -e broken ] && { echo "cannot open its index" >&2; exit 3; }
echo "a banner, and no JSON"
while read -r line; do
  id=$(echo "$line" | sed -n 's/^{"id":\([0-9]*\),.*/\1/p')
  reply() { echo "{\"jsonrpc\": \"2.0\", \"id\": $id, \"result\": $1}"; }
  say() { reply "{\"content\": [{\"type\": \"text\", \"text\": \"$1\"}]}"; }
  case $line in
    *'"initialize"'*) reply '{"protocolVersion": "2025-06-18", "serverInfo": {"name": "notes", "version": "3"}}';;
    *'"tools/list"'*) reply "{\"tools\": $(cat tools)}";;
    *'"name":"crash"'*) echo "out of memory" >&2; exit 9;;
    *'"name":"grow"'*) echo '{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}'; say grown;;
    *'"tools/call"'*) say "$$ $KEY $ERRANDRY_TOKEN$ERRANDRY_DATA";;
  esac
done
"#;

async fn start() -> Hub {
    let hub = Hub::prepare().config("[agents.notes]\nmcp_command = 'sh server'\ncan = ['own']\nsecrets = ['KEY']");
    hub.write("server", SERVER);
    hub.write("tools", r#"[{"name": "who"}, {"name": "crash"}, {"name": "grow"}]"#);
    let hub = hub.env("KEY", "key-7f3a9c41").launch().await;
    until("its tools are imported", async || !hub.client().agent("notes").await.unwrap().tools.is_empty()).await;
    hub
}

#[tokio::test]
async fn one_process_serves_every_caller_and_its_tools_are_followed() {
    let hub = start().await;
    let agent = hub.client().agent("notes").await.unwrap();
    assert_eq!(
        (json!(agent.capabilities), agent.version.as_deref()),
        (json!(["own", "who", "crash", "grow"]), Some("3"))
    );
    hub.agent("ada", &[]).await;
    let wanted = format!("{} [secret] ", hub.pids("pids", 1).await[0]);
    for caller in ["operator", "ada"] {
        assert_eq!(hub.run(&format!("ask --as {caller} --can who --input-json {{}}")).await.ok(), wanted);
    }
    hub.write("tools", r#"[{"name": "new"}]"#);
    hub.run("ask --can grow --input-json {}").await.ok();
    until("it has the new tool", async || hub.client().agent("notes").await.unwrap().capabilities == ["own", "new"])
        .await;
}

#[tokio::test]
async fn a_call_that_kills_the_server_is_not_made_again_and_later_ones_wait_until_it_is_back() {
    let hub = start().await;
    hub.write("broken", "");
    let crashed = hub.run("ask --can crash --input-json {}").await.exits(1);
    crashed.says("outcome_unknown").says("ended with exit status: 9: out of memory");
    let id = hub.run("ask --can who --retries 0 --detach --input-json {}").await.ok();
    until("it is put off, with the cause", async || {
        let attempts = hub.task(id.trim()).await.attempts;
        attempts.iter().filter_map(|it| it.error.as_ref()).any(|error| error.message.contains("cannot open its index"))
    })
    .await;
    hub.run("work other --mcp -- sh server").await.exits(1).says("exit status: 3: cannot open its index");
    std::fs::remove_file(hub.path("broken")).unwrap();
    assert!(hub.settled(id.trim()).await.error.is_none());
}
