"""The hub calls agents that are written on the official Python SDKs."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, python, until

SERVER = str(Path(__file__).with_name("server.py"))


@pytest.fixture(params=["a2a-1", "a2a-0"])
def remote(request, tmp_path):
    (tmp_path / "notes").touch()
    command = [*python(request.param), SERVER, str(tmp_path / "notes")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


def tour(hub, name):
    def ask(content, wait=50):
        return hub.rest("POST", f"/v1/tasks?wait={wait}", {"to": name, "input": content})

    assert ask("hello")["output"] == "hello"
    assert ask({"city": "Oslo", "days": [1, 2]})["output"] == {"city": "Oslo", "days": [1, 2]}
    word = ask("message")
    assert (word["output"], word.get("as_message")) == ("just a word", True)

    story = ask("chunks")
    assert story["output"] == "one two"
    assert [(it["id"], it["parts"]) for it in story["artifacts"]] == [("story", [{"text": "one "}, {"text": "two"}])]

    (hub.home / "a.txt").write_text("hi")
    filed = json.loads(hub.run([BINARY, "ask", "--to", name, "--file", "a.txt", "--json", "see"]))
    assert filed["output"]["parts"] == [
        {"text": "see"},
        {"raw": "aGk=", "filename": "a.txt", "mediaType": "text/plain"},
    ]

    asked = ask("ask")
    assert asked["question"] == "where to?"
    hub.rest("POST", f"/v1/tasks/{asked['id']}/reply", {"input": "Oslo"})
    assert hub.rest("GET", f"/v1/tasks/{asked['id']}?wait=50")["output"] == "going to Oslo"

    rejected = ask("reject")["error"]
    assert (rejected["message"], rejected.get("rejected")) == ("not my field", True)

    canceled = (hub.home / "notes").read_text()
    held = f"/v1/tasks/{ask('hold', wait=0)['id']}"
    until(lambda: (hub.rest("GET", held)["progress"] or {}).get("message") == "thinking")
    hub.rest("POST", f"{held}/cancel", {})
    until(lambda: (hub.home / "notes").read_text() != canceled)


def test_every_outcome_crosses_in_each_binding(remote, hub):
    for name in ["streams", "polled", "rest"]:
        print(name)
        added = json.loads(hub.run([BINARY, "agent", "add", name, "--a2a", f"{remote}/{name}", "--json"]))
        imported = (added["online"], added["description"], added["version"], added["capabilities"])
        assert imported == (True, "Plans trips", "2.1", ["plan"])
        tour(hub, name)
    crashed = hub.rest("POST", "/v1/tasks?wait=50", {"to": "streams", "input": "crash"})
    assert (crashed["state"], crashed["attempt"]) == ("failed", 1)
    assert "the model is gone" in crashed["error"]["message"]
    left = hub.rest("POST", "/v1/tasks?wait=50", {"to": "streams", "input": "bug"})
    assert (left["state"], left["attempt"]) == ("failed", 1)
