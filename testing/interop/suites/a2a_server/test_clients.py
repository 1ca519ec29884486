"""The official A2A clients and Google ADK call an agent through the hub."""

import json
import os
import subprocess
import threading
from pathlib import Path
from uuid import uuid4

import pytest
from harness import PATIENCE_SECONDS, TOOLS, Hub, python, until
from scripted import Receiver, Worker

HERE = Path(__file__).parent
CLIENTS = {
    "python": [*python("a2a-1"), str(HERE / "client_1.py")],
    "typescript": [os.environ["INTEROP_NODE"], str(HERE / "client.mjs"), str(TOOLS / "node")],
}


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub(tmp_path, receiver):
    hub = Hub(tmp_path, "--push-host", receiver.host)
    worker = Worker(hub)
    worker.start()
    yield hub
    worker.stopping.set()
    worker.join()
    hub.stop()


@pytest.fixture(params=[f"{client} {binding}" for client in CLIENTS for binding in ("JSONRPC", "HTTP+JSON")])
def events(request, hub):
    client, binding = request.param.split()
    command = [*CLIENTS[client], f"{hub.url}/agents/helper/", hub.add_agent("caller"), binding]
    with subprocess.Popen(command, env=hub.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:

        def call(method, **params):
            print(json.dumps([method, params]), file=it.stdin, flush=True)
            return iter(lambda: json.loads(it.stdout.readline()), None)

        watchdog = threading.Timer(PATIENCE_SECONDS, it.kill)
        watchdog.start()
        yield call
        watchdog.cancel()
        it.kill()


def message(content, **more):
    parts = [{"text": content}] if isinstance(content, str) else content
    return {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": parts, **more}


def push_of(receiver, is_wanted):
    while not is_wanted((push := receiver.pushes.get(timeout=PATIENCE_SECONDS))[1]):
        pass
    return push


def test_a_client_of_1_0_uses_every_method(hub, receiver, events):
    def call(method, **params):
        [result] = events(method, **params)
        return result

    def send(content, **more):
        return call("SendMessage", message=message(content, **more))

    parts = [
        {"text": "see"},
        {"data": {"list": [1, None]}},
        {"raw": "aGk=", "filename": "a.txt", "mediaType": "text/plain"},
        {"url": f"http://{receiver.host}/map.png"},
    ]
    assert send(parts)["task"]["artifacts"][0]["parts"] == parts
    assert send("message")["message"]["parts"] == [{"text": "just a word"}]
    assert send("reject")["task"]["status"]["state"] == "TASK_STATE_REJECTED"

    first, *updates, last = events("SendStreamingMessage", message=message("chunks"))
    assert first["task"]["status"]["state"] == "TASK_STATE_SUBMITTED"
    assert last["statusUpdate"]["status"]["state"] == "TASK_STATE_COMPLETED"
    chunks = [update["artifactUpdate"] for update in updates if "artifactUpdate" in update]
    told = [(chunk["artifact"]["parts"][0]["text"], chunk.get("append", False)) for chunk in chunks]
    assert told == [("one ", False), ("two", True), ("told", False)]

    asked = send("ask", contextId="trip")["task"]
    assert asked["status"]["message"]["parts"] == [{"text": "where to?"}]
    assert send("Oslo", taskId=asked["id"])["task"]["artifacts"][0]["parts"] == [{"text": "going to Oslo"}]
    history = call("GetTask", id=asked["id"], historyLength=3)["history"]
    assert [turn["parts"][0]["text"] for turn in history] == ["where to?", "Oslo", "going to Oslo"]

    page = call("ListTasks", pageSize=3)
    rest = call("ListTasks", pageToken=page["nextPageToken"])
    assert (page["totalSize"], len(page["tasks"]), len(rest["tasks"])) == (5, 3, 2)
    found = call("ListTasks", contextId="trip", status="TASK_STATE_COMPLETED", includeArtifacts=True)["tasks"]
    assert [(task["id"], len(task["artifacts"])) for task in found] == [(asked["id"], 1)]

    held = call("SendMessage", message=message("hold"), configuration={"returnImmediately": True})["task"]["id"]
    push = {"taskId": held, "id": "mine", "url": f"http://{receiver.host}/hook"}
    push["authentication"] = {"scheme": "Bearer", "credentials": "for-the-hook"}
    assert call("CreatePush", **push) == call("GetPush", taskId=held, id="mine") == push
    assert call("ListPushes", taskId=held)["configs"] == [push]
    push_of(receiver, lambda body: body["task"]["status"]["state"] == "TASK_STATE_WORKING")
    until(lambda: "message" in call("GetTask", id=held)["status"])
    following = events("SubscribeToTask", id=held)
    assert next(following)["task"]["status"]["message"]["parts"] == [{"text": "holding"}]
    hub.rest("POST", f"/v1/tasks/{held}/cancel", {})
    assert list(following)[-1]["statusUpdate"]["status"]["state"] == "TASK_STATE_CANCELED"
    headers, _ = push_of(receiver, lambda body: body["task"]["status"]["state"] == "TASK_STATE_CANCELED")
    assert headers["authorization"] == "Bearer for-the-hook"
    assert call("DeletePush", taskId=held, id="mine") == call("ListPushes", taskId=held) == {}

    assert call("CancelTask", id=send("ask")["task"]["id"])["status"]["state"] == "TASK_STATE_CANCELED"
    assert call("GetExtendedAgentCard")["skills"][0]["id"] == "help"
    assert call("GetTask", id="none") == {"error": "TaskNotFoundError"}
    assert call("CancelTask", id=asked["id"]) == {"error": "TaskNotCancelableError"}
    assert call("SubscribeToTask", id=asked["id"]) == {"error": "UnsupportedOperationError"}


def test_the_client_of_0_3_uses_every_method(hub, receiver):
    arguments = [f"{hub.url}/agents/helper", hub.add_agent("caller"), f"http://{receiver.host}/hook"]
    hub.run([*python("a2a-0"), str(HERE / "tour_0.py"), *arguments])
    headers, body = push_of(receiver, lambda body: body["status"]["state"] == "canceled")
    assert (headers["x-a2a-notification-token"], body["kind"]) == ("mine", "task")


def test_adks_remote_agent_holds_a_conversation(hub):
    card = f"{hub.url}/agents/helper/.well-known/agent-card.json"
    heard = hub.run(
        [*python("a2a-1"), str(HERE / "adk.py"), card, hub.add_agent("caller"), "hello", "message", "again"]
    )
    assert json.loads(heard) == ["hello", "just a word", "again"]
    assert len({task["thread"] for task in hub.rest("GET", "/v1/tasks")["items"]}) == 1
