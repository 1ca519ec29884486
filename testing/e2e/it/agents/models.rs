//! An agent with a model, against each provider's format.

use errandry_harness::assert_contains;

use super::providers::Turn::*;
use super::providers::{KEY, Provider, Turn, Vendor};
use super::*;

const QUESTION: &str = "What is the area with width 3 and height 4?";

struct Scene {
    hub: Hub,
    provider: Provider,
    agent: Process,
}

impl Scene {
    async fn new(vendor: Vendor) -> Self {
        Self::with_flags(vendor, &[]).await
    }

    async fn with_flags(vendor: Vendor, flags: &[&str]) -> Self {
        let (hub, provider) = tokio::join!(Hub::start(), Provider::start(vendor));
        geometer(&hub, "limits: {model_steps: 4}");
        hub.write("geometer/instruction.md", "You are exact.");
        let records = json!({"type": "array", "items": {"type": "object"}});
        skill(
            &hub,
            "geometer/echo",
            "Repeats records",
            json!({"records": records, "$filter": {"type": "string"}, "ids": {"type": "array", "items": {"type": "integer"}}}),
            "cat",
        );
        let agent = provider.used_by(hub.command(&[&["run", "geometer"], flags].concat())).spawn();
        agent.says("is ready").await;
        Self { hub, provider, agent }
    }

    async fn ask(&self, turns: impl IntoIterator<Item = Turn>) -> Task {
        self.provider.will(turns);
        settle(&self.hub, json!({"to": "geometer", "input": QUESTION})).await
    }
}

fn area() -> Turn {
    Calls(vec![("area", json!({"width": 5, "height": "6"}))])
}

async fn speaks(vendor: Vendor) {
    let scene = Scene::new(vendor).await;
    let (hub, provider) = (&scene.hub, &scene.provider);

    let both = Calls(vec![
        ("area", json!({"width": 5, "height": 6})),
        ("echo", json!({"records_json": "[{\"id\": 1}]", "ids": [1], "_filter": "new"})),
    ]);
    let task = scene.ask([Calls(vec![("read_skill", json!({"skill": "area"}))]), both, Text("It is 30.")]).await;
    let (answer, first) = (output(&task), provider.requests()[0].to_string());
    assert_eq!(
        [&answer["mode"], &answer["content"]["detail"], &answer["proof_layer"]["citations"][0]["id"]],
        ["model", "It is 30.", "area"]
    );
    assert!(
        first.contains("You are exact.")
            && first.contains("Computes the area")
            && !first.contains("The instructions of"),
        "{first}"
    );
    let results = provider.results();
    assert!(results[0].contains("The instructions of area.") && results[1].starts_with("{\"area\":30"), "{results:?}");
    assert_eq!(results[2], "{\"records\":[{\"id\":1}],\"ids\":[1],\"$filter\":\"new\"}");
    let echo = &provider.tools()[1].1["properties"];
    assert_eq!([&echo["records_json"]["type"], &echo["ids"]["items"]["type"]], ["string", "integer"]);
    let usage: Value = task.usage.unwrap().decode().unwrap();
    assert_eq!([&usage["model_calls"], &usage["input_tokens"], &usage["output_tokens"]], [3, 300, 30]);

    let wrong = Calls(vec![
        ("area", json!({"width": "wide"})),
        ("nothing", json!({})),
        ("read_skill", json!({"skill": "area", "file": "../../config.yaml"})),
    ]);
    let answer = output(&scene.ask([Malformed("area"), wrong, area(), Text("Mended.")]).await);
    assert_eq!((&answer["content"]["detail"], answer["results"].as_array().unwrap().len()), (&json!("Mended."), 1));
    ["InvalidArgumentsError", "no tool named nothing", "has no text file"]
        .iter()
        .for_each(|told| assert_contains(&provider.results().concat(), told));

    let answer = output(&scene.ask([CutOff("It is ab")]).await);
    assert!(
        answer["severity"] == "warning"
            && answer["content"]["detail"].as_str().unwrap().contains("It is ab\n\nThis answer was cut off")
    );
    let answer = output(&scene.ask([CutOffInCall("area")]).await);
    assert_eq!([&answer["mode"], &answer["content"]["summary"]], ["rules", "area: 12. From: width 3, height 4."]);
    let refused = scene.ask([Refusal]).await;
    assert_eq!((&error(&refused)["error_type"], refused.usage.is_some()), (&json!("ModelRefusedError"), true));
    assert_eq!(output(&scene.ask([Busy(0), Text("Now.")]).await)["content"]["detail"], "Now.");
    let totals = &hub.http().get("/v1/usage?agent=geometer&by=caller").await.ok()["items"][0];
    assert_eq!((&totals["key"], &totals["total_tokens"]), (&json!("operator"), &json!(1210)));
    assert_contains(&hub.run("agent show geometer").await.ok(), "1,210 tokens");

    // A long pause is not waited for, and is kept.
    let before = provider.requests().len();
    assert_contains(
        output(&scene.ask([Busy(600)]).await)["mode_reason"].as_str().unwrap(),
        "answered 429: Trouble with [secret]",
    );
    assert_contains(
        output(&scene.ask([Text("Too soon.")]).await)["mode_reason"].as_str().unwrap(),
        "has asked for a pause",
    );
    assert_eq!(provider.requests().len(), before + 1);
    assert!(
        !(hub.http().get("/v1/tasks").await.text + &hub.http().get("/v1/events").await.text + &scene.agent.stderr())
            .contains(KEY)
    );
}

#[tokio::test]
async fn it_speaks_gemini() {
    speaks(Vendor::Gemini).await;
}

#[tokio::test]
async fn it_speaks_anthropic() {
    speaks(Vendor::Anthropic).await;
}

#[tokio::test]
async fn it_speaks_openai() {
    speaks(Vendor::OpenAi).await;
}

#[tokio::test]
async fn it_speaks_responses_to_a_server_that_asks_for_that() {
    speaks(Vendor::Responses).await;
}

#[tokio::test]
async fn reasoning_and_signatures_go_back_on_chat_completions() {
    for vendor in [Vendor::DeepSeek, Vendor::GeminiAsOpenAi] {
        let scene = Scene::new(vendor).await;
        for text in ["It is 30.", "It is still 30."] {
            scene.provider.will([area(), area(), Text(text)]);
            let task = settle(&scene.hub, json!({"to": "geometer", "thread": "t", "input": QUESTION})).await;
            assert_eq!(output(&task)["content"]["detail"], text, "{vendor:?}");
        }
    }
}

#[tokio::test]
async fn a_name_is_sent_as_written_and_only_a_known_end_makes_an_answer_whole() {
    let at_limit = "cut off at the model's limit on tokens";
    for (vendor, name, reason, remark) in [
        (Vendor::Gemini, "gemini-3-pro-high", "CONTINUATION", Some(at_limit)),
        (Vendor::Anthropic, "claude-next-max", "pause_turn", Some("cut off with the finish reason pause_turn")),
        (Vendor::Responses, "gpt-5.1-codex-max", "cancelled", Some("cut off with the finish reason cancelled")),
        (Vendor::OpenAi, "qwen4-max", "eos", None),
    ] {
        let scene = Scene::with_flags(vendor, &["--model", name]).await;
        let answer = output(&scene.ask([Ended("It is", reason)]).await);
        let remark = remark.map(|remark| format!("\n\nThis answer was {remark}.")).unwrap_or_default();
        assert_eq!(answer["content"]["detail"], format!("It is{remark}"));
        let (request, path) = (scene.provider.last(), scene.provider.last_path());
        assert!(request["model"] == name || path.ends_with(&format!("/{name}:generateContent")), "{path} {request}");
        for setting in ["reasoning_effort", "reasoning", "thinking", "output_config", "generationConfig"] {
            assert_eq!(request.get(setting), None);
        }
    }
}

#[tokio::test]
async fn a_provider_that_rejects_requests_is_a_fault_until_the_model_answers() {
    let mut scene = Scene::new(Vendor::OpenAi).await;
    let fault = async || scene.hub.client().agent("geometer").await.unwrap().fault;
    let said = "its model cannot be used: local/small answered 401: Trouble with [secret]";
    for _ in 0..2 {
        assert_eq!(output(&scene.ask([Error(401)]).await)["mode"], "rules");
    }
    assert_contains(&scene.hub.run("agent show geometer").await.ok(), said);
    assert_contains(&scene.hub.run("agent list").await.ok(), "with a fault");
    let doctor = scene.hub.run("doctor").await;
    assert_contains(&doctor.exits(1).stdout, &format!("geometer has a fault: {said}"));

    scene.ask(vec![Busy(0); 3]).await;
    assert_eq!(fault().await.as_deref(), Some(said));
    scene.ask([Text("Back.")]).await;
    assert_eq!(fault().await, None);
    scene.ask(vec![Busy(0); 3]).await;
    assert_eq!(fault().await, None);

    // The next process does not inherit the fault of one that was killed.
    scene.ask([Error(404)]).await;
    assert!(fault().await.is_some());
    scene.agent.kill().await;
    let next = scene.hub.command(&["run", "geometer"]).spawn();
    next.says("is ready").await;
    assert_eq!(fault().await, None);
}

#[tokio::test]
async fn an_outage_or_an_endless_loop_leaves_the_answer_to_the_rules_and_runs_nothing_twice() {
    let scene = Scene::new(Vendor::OpenAi).await;
    let how = |task: Task| ["/mode", "/content/summary"].map(|at| output(&task).pointer(at).unwrap().clone());
    assert_eq!(
        (how(scene.ask(vec![Error(503); 5]).await), scene.provider.requests().len()),
        (["rules", "area: 12. From: width 3, height 4."].map(Value::from), 3)
    );
    assert_eq!(
        (how(scene.ask(vec![Error(401); 5]).await), scene.provider.requests().len()),
        (["rules", "area: 12. From: width 3, height 4."].map(Value::from), 4)
    );
    assert_eq!(how(scene.ask([area(), Error(400)]).await), ["rules", "area: 30. From: width 5, height 6."]);
    let answer = output(&scene.ask(vec![area(); 9]).await);
    assert_eq!(
        (&answer["mode_reason"], answer["results"].as_array().unwrap().len()),
        (&json!("local/small had no answer after 4 steps"), 4)
    );
}

#[tokio::test]
async fn the_model_can_ask_the_caller_and_is_reminded_of_the_thread() {
    let Scene { hub, provider, agent: _agent } = Scene::new(Vendor::Anthropic).await;
    provider.will([
        Calls(vec![("ask_caller", json!({"question": "Which room?"})), ("area", json!({"width": 5, "height": 6}))]),
        Text("The hall has 30."),
        Text("Yes."),
    ]);
    let task = settle(&hub, json!({"to": "geometer", "thread": "t", "input": "How large is it?"})).await;
    assert_eq!(task.question, Some("Which room?".into()));
    hub.client().reply(&task, "The hall".into()).await.unwrap();
    let answer = output(&hub.settled(&task.id).await);
    assert_eq!(
        (&answer["results"][0]["output"]["area"], &answer["proof_layer"]["citations"][0]["id"]),
        (&json!(30), &json!("area"))
    );
    assert_contains(&provider.last()["messages"][1].to_string(), "already, and will not repeat them:\\n- area with");
    settle(&hub, json!({"to": "geometer", "thread": "t", "input": "Sure?", "unattended": true})).await;
    let said: Vec<_> =
        provider.last()["messages"].as_array().unwrap().iter().map(|it| it["content"].to_string()).collect();
    assert!(
        said.len() == 3 && said[0].contains("Which room? The hall") && said[1].contains("The hall has 30."),
        "{said:?}"
    );
    assert!(!provider.tools().iter().any(|(name, _)| name == "ask_caller"));
}
