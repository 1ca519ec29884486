//! Plans and budgets from the command line, over REST and over MCP.

use errandry_client::api::TaskState;
use errandry_harness::{Hub, assert_contains, until};
use serde_json::json;

const SHIP: &str = r#"
[steps.shout]
to = "upper"

[steps.wrap]
to = "echo"
after = "shout"
input = "<{{steps.shout.output}}> for {{input}}"

[steps.mend]
to = "echo"
after = ["shout"]
when = "failed"
"#;

#[tokio::test]
async fn a_plan_outlives_its_hub_and_prints_each_step() {
    let mut hub = Hub::start().await;
    let _upper = hub.worker("upper", "echo run >> runs; hold go; tr a-z A-Z").await;
    let _echo = hub.worker("echo", "cat").await;
    hub.write("ship.toml", format!("\u{feff}{}", SHIP.replace('\n', "\r\n")));
    let mut run = hub.command(&["plan", "run", "ship.toml", "$(x) {{input}}"]).spawn();
    until("the first step runs", async || hub.lines("runs").len() == 1).await;
    hub.kill().await;
    hub.write("go", "");
    hub.restart().await;
    let shown = run.finish().await.says("mend: skipped").ok();
    let wrapped = "<$(X) {{INPUT}}> for $(x) {{input}}";
    assert_eq!(
        shown,
        format!("==> shout <==\n$(X) {{{{INPUT}}}}\n\n==> wrap <==\n{wrapped}\n\n==> mend <==\n[skipped]\n")
    );
    assert_eq!(hub.lines("runs").len(), 1);
}

#[tokio::test]
async fn a_mistake_is_refused_with_its_line_before_anything_runs() {
    let hub = Hub::start().await;
    hub.agent("upper", &[]).await;
    for (plan, fault) in [
        (SHIP.into(), "line 6: in the step wrap: there is no agent named echo"),
        (
            SHIP.replace("after = \"shout\"", "after = \"shuot\""),
            "line 7: in the step wrap: there is no step named \"shuot\"",
        ),
        (
            SHIP.replace("to = \"upper\"", "to = \"upper\"\nafter = \"wrap\""),
            "line 4: in the step shout: these steps are a cycle",
        ),
        (
            SHIP.replace("steps.shout.output", "steps.mend.output"),
            "line 8: in the step wrap: it uses the step \"mend\"",
        ),
        (SHIP.replace("when", "wehn"), "line 13: there is no key `wehn`"),
        (String::new(), "a plan needs at least one"),
    ] {
        hub.write("ship.toml", plan);
        hub.run("plan check ship.toml").await.exits(2).says(fault);
        hub.run("plan run ship.toml go").await.exits(2).says(fault);
    }
    assert_eq!(hub.tasks().await, []);

    let no_hub = Hub::prepare();
    no_hub.write("ship.toml", SHIP);
    no_hub.run("plan check ship.toml").await.says("its agents are not checked").ok();
}

#[tokio::test]
async fn an_approval_waits_for_the_operator_and_a_budget_is_raised_by_a_retry() {
    let hub = Hub::start().await;
    let _echo = hub.worker("echo", r#"echo '{"total_tokens": 60, "cost_usd": 0.1}' > "$ERRANDRY_USAGE"; cat"#).await;
    let steps =
        "[steps.a]\nto = 'echo'\n[steps.ask]\napproval = true\nafter = 'a'\n[steps.b]\nto = 'echo'\nafter = 'ask'";
    hub.write("p.toml", steps);
    let asked = hub.run("plan run p.toml --budget runs=1,tokens=1k deploy").await.exits(4).says("ask asks: deploy");
    let id = asked.stdout.trim();
    hub.run(&format!("task reply {id} yes")).await.ok();
    hub.run(&format!("task wait {id}")).await.exits(1).says("budget_exceeded").says("1 of 1 runs, 60 of 1,000 tokens");
    hub.run(&format!("task retry {id}")).await.exits(1).says("used up");

    let second = hub.run(&format!("task retry {id} --budget runs=2")).await.ok();
    let plan = hub.settled(second.trim()).await;
    assert_eq!(plan.steps.iter().map(|step| step.standing()).collect::<Vec<_>>(), ["kept", "kept", "completed"]);
    assert_eq!(json!(plan.spent), json!({"runs": 2, "tokens": 120, "cost_usd": 0.2}));
    let totals = hub.http().get("/v1/usage?agent=echo").await.ok();
    let expected = json!({"key": "echo", "tasks": 2, "failed": 0, "runs": 2, "total_tokens": 120, "cost_usd": 0.2});
    assert_eq!(totals["items"], json!([expected]));

    assert_eq!(hub.run(&format!("task retry {id}")).await.says("nothing new is started").ok(), second);
    hub.run(&format!("task retry {id} --budget runs=9")).await.exits(1).says("retried already").says(second.trim());
}

#[tokio::test]
async fn a_plan_from_windows_reads_like_any_other() {
    let hub = Hub::start().await;
    let _echo = hub.worker("echo", "cat").await;
    hub.write("p.toml", "[steps.a]\r\nto = 'echo'\r\ninput = \"\"\"\r\none\r\ntwo\\r\"\"\"\r\n");
    assert_eq!(hub.run("plan run p.toml --json").await.json()["output"]["steps"][0]["output"], "one\ntwo\r");
    hub.write("p.toml", "budget = { cost_usd = '2' }\r\n[steps.a]\r\nto = 'echo'");
    hub.run("plan check p.toml").await.exits(2).says("line 1").says("expected a number");
}

#[tokio::test]
async fn what_a_command_starts_with_no_parent_counts_against_its_budget() {
    let hub = Hub::start().await;
    let _looping = hub.worker("again", "errandry ask --no-parent --detach again more").await;
    hub.run("ask again --budget runs=3 --retries 0 go").await.ok();
    let last = hub.first_in(TaskState::Failed).await;
    assert_eq!((last.error.unwrap().code.as_str(), hub.tasks().await.len()), ("budget_exceeded", 3));
}

#[tokio::test]
async fn an_agent_says_until_when_its_budget_holds_it_and_everything_can_be_stopped() {
    let hub = Hub::start().await;
    let _echo = hub.worker("echo --budget runs=1,per=3650d", "cat").await;
    hub.run("ask echo --budget cost_usd=1 one").await.says("echo reports no cost").ok();
    hub.run("ask echo --detach two").await.says("echo is over its budget; the task waits until").ok();
    assert_contains(&hub.run("doctor").await.stdout, "which is over its budget");
    hub.run("ask echo --in 1h --detach three").await.says("It starts at").ok();
    hub.run("ask echo --at 2020-01-01T10:00Z never").await.exits(2).says("the time of --at was");
    assert_contains(&hub.run("task list").await.ok(), "starts at");
    assert_eq!(hub.run("agent pause --all").await.ok(), "echo is paused\n");
    hub.run("task cancel --all").await.says("canceled 2 tasks").ok();
    hub.run("agent resume --all").await.ok();
    hub.run("agent add echo --budget none").await.ok();
    assert_contains(&hub.run("ask echo four").await.ok(), "four");
}

#[tokio::test]
async fn a_chat_agent_submits_a_plan() {
    let hub = Hub::start().await;
    let _upper = hub.worker("upper", "tr a-z A-Z").await;
    let mut chat = hub.proxy("chat").await;
    let steps = json!([{"name": "a", "to": "upper"}, {"name": "b", "to": "upper", "after": ["a"], "input": "{{steps.a.output}} b"}]);
    let shown =
        chat.call("delegate_task", json!({"input": "a", "steps": steps.to_string(), "budget": {"runs": 2}})).await;
    assert_eq!(
        (&shown["output"]["status"], &shown["output"]["steps"][1]["output"]),
        (&json!("complete"), &json!("A B"))
    );
}
