"""Strands as a client, as an A2A server, and as a runtime behind a service that checks signatures with botocore."""

import json
from pathlib import Path

from harness import until
from scripted_model import INPUT_TOKENS, OUTPUT_TOKENS

ARN = "arn%3Aaws%3Abedrock-agentcore%3Aus-east-1%3A123456789012%3Aruntime%2Fforecaster-a1"
KEYS = {"AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": "not/a+real/key", "AWS_SESSION_TOKEN": "a/b+c=="}


def test_strands_reads_text_and_json_and_keeps_threads_apart(reader, model):
    calling, serving = reader.open("strands", "strands")
    assert reader.type(calling) == "FRESH BREAD"
    counter = """errandry work count --output json -- echo '{"count": 3}' &"""
    assert reader.type(f"{counter}\n{calling.splitlines()[-1].replace('shout', 'count')}") == '{"count": 3}'

    model.script = lambda request: f"Oslo, turn {request.body.count('Norway')}"
    assert reader.type(serving) == "Oslo, turn 1"
    outputs = [reader.ask(f"--to guide --thread {thread} Norway")["output"].strip() for thread in ["trip", "other"]]
    assert outputs == ["Oslo, turn 2", "Oslo, turn 1"]


def test_a_streaming_runtime_answers_once_with_its_usage_and_is_called_with_signatures(reader, model):
    model.script = lambda request: "It is clear." if request.results else request.call("get_weather", city="Oslo")
    reader.environment |= KEYS | {"RUNTIME_URL": f"http://127.0.0.1:8106/runtimes/{ARN}/invocations?qualifier=DEFAULT"}
    (reader.home / "eager.toml").write_text("[remotes]\ncheck_seconds = 0.05")
    local, cloud = reader.open("agentcore", "strands", "--config", "eager.toml")
    assert reader.type(local) == "It is clear."
    task = reader.ask("--to forecaster Oslo")
    tokens = {"input_tokens": 2 * INPUT_TOKENS, "output_tokens": 2 * OUTPUT_TOKENS}
    assert (task["output"], task["usage"]) == ("It is clear.", tokens | {"total_tokens": sum(tokens.values())})
    assert "get_weather" in reader.type(f"errandry logs {task['id']}")

    service = reader.start("python", str(Path(__file__).with_name("signed_service.py")), "8106", "8103")
    reader.wait_for(8106)
    assert reader.type(cloud) == "It is clear."
    checks = service.log.count("GET")
    until(lambda: service.log.count("GET") >= checks + 3)
    assert service.log.count("health_check") == 1, "each such prompt costs a call of the model"
    assert "wrong signature" not in service.log

    reader.type('errandry agent add elsewhere --invocations "$RUNTIME_URL" --sigv4 eu-west-1')
    assert "403" in json.loads(reader.type("errandry agent show elsewhere --json"))["fault"]
