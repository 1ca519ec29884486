//! Making a folder, and reading one as people save it.

use errandry_harness::assert_contains;

use super::*;

const EXAMPLE: &str = "agent:
  name: agent_name    # MUST use underscores for ADK
  model: gemini-2.0-flash
  version: 0.1.0
  description: \"Agent description\"
  role: specialist  # or orchestrator

runtime:
  type: google-adk
  environment: local  # or cloud

skills:
  enabled: true
  paths:
    - ./skills                    # Agent-specific skills
    - ../../skills/foundation     # Shared foundation skills
    - ../../skills/forest-service # Agency skills

logging:
  level: INFO
  format: structured
";

const TABLED: &str = "# Plot Size

## Description
Says how **large** a plot is.

## Triggers
When to use it:
- Asks about \"how big\"
- Acreage questions

## Inputs
| Input | Type | Required | Description |
|-------|------|----------|-------------|
| `acres` | number | Yes | Its size |
| tags | list[string] | No | Any |

## Outputs
| Output | Type |
|---|---|
| acres | number |
";

#[tokio::test]
async fn a_new_agent_answers_and_passes_its_check() {
    let hub = Hub::prepare();
    hub.run("new my-agent").await.exits(1).says("Use underscores: my_agent");
    hub.run("new my_agent").await.ok();
    hub.run("new my_agent").await.exits(1).says("not empty");
    let answer = trial(&hub, "my_agent", "How many words are in \"one two three\"?").await.ok();
    assert_contains(&answer, "Word count: 3");
    assert_contains(&answer, "by rules, with no model: GOOGLE_API_KEY is not set");
    assert_contains(&trial(&hub, "my_agent", "Hello").await.ok(), "- count-words: Count the words");
    assert_contains(&trial(&hub, "my_agent", "Count the words").await.exits(4).stdout, "count-words needs text");
    assert_eq!(hub.run("run my_agent --check").await.ok().matches("ok ").count(), 5);

    hub.write("my_agent/tests/more.yml", "- {name: wrong, tool: count-words, input: {text: a}, expect: {words: 2}}");
    assert_contains(
        &hub.run("run my_agent --check").await.exits(1).stdout,
        "FAIL  wrong: it was to have {\"words\":2}",
    );
    assert!(!hub.data().path().exists() && std::fs::read_dir(hub.path("tmp")).unwrap().next().is_none());
}

#[tokio::test]
async fn files_as_windows_saves_them_read_like_clean_ones() {
    let hub = Hub::start().await;
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let config = EXAMPLE.replace("0.1.0", "1.10") + "sandbox: {secrets: [WORD]}\n";
    hub.write("agents/a/config.yaml", saved(&config));
    hub.write("agents/a/.env", saved("# keys\nexport WORD=\"two words\"\n"));
    hub.write("skills/foundation/deep/plot-size/skill.md", saved(TABLED));
    hub.write("skills/foundation/deep/plot-size/scripts/size.sh", saved("#!/bin/sh\ncat\n"));
    hub.write("skills/foundation/_template/skill.md", "# Nothing yet");
    let utf16 = saved("---\nname: say\ndescription: Says the word\n---\nSay it.\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    hub.write("agents/a/skills/say/SKILL.md", utf16);
    hub.write("agents/a/skills/say/scripts/say.sh", saved("printf '\"%s\"' \"$WORD\" | tr a-z A-Z\n"));
    let agent = serve(&hub, "agents/a").await;
    assert_contains(&agent.stderr(), "config.yaml:17: the skills folder ../../skills/forest-service does not exist");

    let listed = hub.client().agent("agent_name").await.unwrap();
    assert_eq!((listed.version.as_deref(), listed.capabilities.join(" ").as_str()), (Some("1.10.0"), "say plot-size"));
    assert_eq!(listed.tools[1].description.as_deref(), Some("Says how large a plot is."));
    assert_eq!(hub.run("ask --to agent_name --tool say").await.ok(), "TWO WORDS");
    let answer = output(&settle(&hub, json!({"to": "agent_name", "input": "How big is 12.5 acres?"})).await);
    assert_eq!(answer["results"][0]["output"], json!({"acres": 12.5}));
    hub.run("ask --to agent_name --tool plot-size --input-json {\"acres\":1,\"tags\":[1]}")
        .await
        .exits(1)
        .says("tags/0");
    agent.says("\"agent\":\"agent_name\",\"message\":\"task ").await;
}

#[tokio::test]
async fn a_bad_file_names_its_line_and_its_fix() {
    let hub = Hub::prepare();
    for (right, wrong, place, fix) in [
        ("agent_name ", "agent-name ", "config.yaml:2: agent.name", "Use underscores: agent_name"),
        ("0.1.0", "latest", "config.yaml:4: agent.version", "such as 0.1.0"),
        ("role: specialist", "role: boss", "config.yaml:6: agent.role", "specialist, orchestrator"),
        ("  model: gemini-2.0-flash\n", "", "config.yaml:1: agent.model is missing", "`model: gemini"),
        ("description:", "descripton:", "config.yaml:5: agent.descripton", "Did you mean description?"),
        ("enabled: true", "enabled: maybe", "config.yaml:13: ", "Check the value"),
        ("  type:", "\ttype:", "config.yaml:9: ", "no tabs"),
    ] {
        hub.write("a/config.yaml", EXAMPLE.replace(right, wrong));
        hub.run("run a --check").await.exits(1).says(place).says(fix);
    }
    hub.write("a/config.yaml", EXAMPLE);
    hub.write("a/.env", "A=1\nsk-verysecret\n");
    assert!(!hub.run("run a --check").await.exits(1).says(".env:2: ").says("NAME=value").stderr.contains("verysecret"));
    hub.run("run nowhere hello").await.exits(1).says("there is no such folder");
}

#[tokio::test]
async fn one_bad_skill_does_not_take_the_others_down() {
    let hub = Hub::prepare();
    geometer(&hub, "");
    hub.write("geometer/skills/named/SKILL.md", "---\ndescription: x\nname: other\n---\n");
    hub.write("geometer/skills/typed/skill.md", TABLED.replace("number | Yes", "numbr | Yes"));
    hub.write("geometer/skills/open/SKILL.md", "---\nname: open\n");
    skill(&hub, "geometer/schema", "x", json!({}), "");
    hub.write("geometer/skills/schema/inputs.schema.json", "{\n\"type\": \"object\",\n}");
    let answer = trial(&hub, "geometer", "The area with width 3 and height 4").await;
    let answer =
        answer.says("named/SKILL.md:3: ").says("Write `name: named`").says("typed/skill.md:14: the type of acres");
    assert_contains(&answer.says("open/SKILL.md:1: ").says("inputs.schema.json:3: ").ok(), "area: 12");
    assert_eq!(hub.run("run geometer --check").await.exits(1).stdout.matches("FAIL").count(), 4);
}

#[tokio::test]
async fn an_adk_folder_is_told_of_the_flag_and_what_to_move() {
    let hub = Hub::prepare();
    hub.write("a/agent.py", "root_agent = None\n");
    hub.run("run a --check").await.exits(1).says("instruction.md").says("add --adk");
    hub.write("a/config.yaml", EXAMPLE);
    hub.run("run a --check").await.says("warning: a/agent.py: errandry does not run it").ok();
    hub.write("a/instruction.md", "Be brief.");
    hub.run("run a --check").await.says("add --adk").ok();
    hub.run("run a --check --adk").await.exits(2).says("cannot be used with");
    hub.run("run b --adk").await.exits(1).says("b is not a folder");
}
