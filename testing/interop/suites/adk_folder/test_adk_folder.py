"""`errandry run --adk` with the real google-adk, in a Python that has no errandry package."""

import json
import re
import shutil
import signal
import sys
from pathlib import Path

import errandry
import pytest
from gemini_script import Gemini
from harness import BINARY, python

HERE = Path(__file__).parent
PAGE = HERE.parents[3] / "docs/frameworks/adk.md"
WEATHER = '{"city": "Oslo", "sky": "clear"}'


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)


def finish(site, *command, code=0, **variables):
    process = site.start(*command, **variables)
    assert process.finish() == code, process.log
    return process.log


@pytest.fixture
def model(site):
    with Gemini() as gemini:
        folders = [Path(python("a2a-1")[0]).parent, Path(BINARY).parent, site.environment["PATH"]]
        site.environment |= {"PATH": ":".join(map(str, folders)), "GOOGLE_GEMINI_BASE_URL": gemini.url}
        yield gemini
        gemini.shutdown()


def test_the_manuals_coordinator_answers_and_keeps_each_callers_thread_over_a_restart(site, model):
    [agent], [settings], [trying, asking] = blocks("python"), blocks("toml"), blocks("sh")
    (site.home / "helpdesk").mkdir()
    (site.home / "helpdesk/agent.py").write_text(agent)
    (site.home / "helpdesk/.env").write_text("GOOGLE_API_KEY=scripted\n")
    (site.home / "errandry.toml").write_text(settings)
    finish(site, "sh", "-ec", f"{trying.strip()} > answer")
    assert (site.home / "answer").read_text() == WEATHER + "\n"

    hub = site.serve("--config", "errandry.toml")
    printed = finish(site, "sh", "-ec", asking)
    assert WEATHER in printed and "Not in Oslo." in printed
    with errandry.Client(data=site.data) as client:
        [first] = [task for task in client.tasks() if "weather" in task.input]
        assert first.output == WEATHER
        assert first.usage == {"model_calls": 3, "input_tokens": 300, "output_tokens": 30, "total_tokens": 330}
        log = [(entry.kind, line) for entry in client.log(first) for line in entry.text.splitlines()]
        assert ("tool", 'forecaster calls get_weather with {"city":"Oslo"}') in log
        assert ("thought", "forecaster: The tool has answered.") in log
        assert client.agent("helpdesk").description == "Answers travellers' questions"
        client.put_agent("stranger")
    hub.signal(signal.SIGTERM)
    assert hub.finish() == 0 and "killed" not in hub.log

    site.serve("--config", "errandry.toml")
    for caller, answer in [("stranger", "Where?"), (None, "Not in Oslo.")]:
        with errandry.Client(data=site.data, agent=caller) as client:
            assert client.ask("helpdesk", "And an umbrella?", thread="trip") == answer


def test_a_package_with_an_app_has_files_failures_and_cancels(site, model):
    shutil.copytree(HERE / "workshop", site.home / "workshop")
    site.serve()
    agent = site.start(BINARY, "run", "workshop", "--adk", "--name", "shed", GOOGLE_API_KEY="scripted")
    agent.says("shed is ready")
    with errandry.Client(data=site.data) as client:

        def settle(input, **options):
            return client.wait(client.submit("shed", input, **options))

        nested = settle('call parrot {"request": "hello"}')
        assert (json.loads(nested.output), nested.usage["total_tokens"]) == ({"result": "hello"}, 330)
        assert "".join(entry.text for entry in client.log(nested)).count("parrot: hello") == 1
        assert settle({"input": "hello"}, tool="ask").output == "hello"
        assert settle({"size": 3}).output == '{"size":3}'
        assert settle("Read it", files=[client.upload(b"abc", "shed.png")]).output == "The file has YWJj"
        [plan] = settle("call draw {}").artifacts
        assert (plan.name, client.download(plan.parts[0]["file"])) == ("plan.txt", b"a shed")

        for input, cause in [
            ("call crash {}", "ValueError: the saw broke"),
            ("call demolish {}", "adk_request_confirmation"),
            ("ramble", "MAX_TOKENS"),
            (" ", "no input"),
        ]:
            task = settle(input)
            assert (task.state, task.attempt) == ("failed", 1) and cause in task.error.message
        assert "demolished" not in agent.log

        lingering = client.submit("shed", "call linger {}", thread="t")
        agent.says("lingering")
        client.cancel(lingering)
        agent.says("no longer lingering")
        assert client.ask("shed", "next", thread="t") == "next"

        agent.signal(signal.SIGINT)
        assert agent.finish() == 0
        assert not client.agent("shed").online


def test_what_is_missing_is_named_and_no_hub_is_started(site, model):
    (site.home / "empty").mkdir()
    (site.home / "empty/agent.py").write_text("agent = None\n")
    for interpreter, cause in [
        ("/nowhere/python", "/nowhere/python cannot be found"),
        (sys.executable, "has no google-adk"),
        (python("a2a-1")[0], "has no root_agent"),
    ]:
        assert cause in finish(site, BINARY, "run", "empty", "--adk", code=1, ERRANDRY_PYTHON=interpreter)
    assert not site.data.exists()
