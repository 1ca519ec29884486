"""Every method of A2A 0.3, with the Python client of that version, which checks each reply against its models."""

import asyncio
import sys
from uuid import uuid4

import httpx
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.client.errors import A2AClientJSONRPCError
from a2a.types import TaskState


def message(content: str | list[dict], task_id: str | None = None) -> types.Message:
    parts = [{"kind": "text", "text": content}] if isinstance(content, str) else content
    return types.Message(message_id=str(uuid4()), role=types.Role.user, parts=parts, task_id=task_id)


async def send(client: Client, content: str | list[dict], task_id: str | None = None) -> types.Task | types.Message:
    last = [event async for event in client.send_message(message(content, task_id))][-1]
    return last if isinstance(last, types.Message) else last[0]


def texts(task: types.Task) -> dict[str, str]:
    return {it.artifact_id: "".join(part.root.text for part in it.parts) for it in task.artifacts}


async def outcomes(client: Client) -> None:
    assert texts(await send(client, "chunks")) == {"story": "one two", "output": "told"}
    parts = [
        {"kind": "text", "text": "see"},
        {"kind": "data", "data": {"id": 2**70}},
        {"kind": "file", "file": {"bytes": "aGk=", "name": "a.txt", "mimeType": "text/plain"}},
    ]
    echoed = (await send(client, parts)).artifacts[0].parts
    assert [part.model_dump(mode="json", exclude_none=True) for part in echoed] == parts
    asked = await send(client, "ask")
    assert (asked.status.state, asked.status.message.parts[0].root.text) == (TaskState.input_required, "where to?")
    assert texts(await send(client, "Oslo", asked.id)) == {"output": "going to Oslo"}
    history = (await client.get_task(types.TaskQueryParams(id=asked.id, history_length=3))).history
    assert [turn.parts[0].root.text for turn in history] == ["where to?", "Oslo", "going to Oslo"]
    assert (await send(client, "reject")).status.state == TaskState.rejected
    try:
        await send(client, "hello", "none")
        raise AssertionError("an unknown task took a message")
    except A2AClientJSONRPCError as error:
        assert error.error.code == -32001


async def main(url: str, token: str, hook: str) -> None:
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        assert card.security_schemes["bearer"].root.scheme == "bearer"

        def client(**settings: bool) -> Client:
            return ClientFactory(ClientConfig(httpx_client=http, **settings)).create(card)

        streaming, blocking, polling = client(), client(streaming=False), client(streaming=False, polling=True)
        await outcomes(streaming)
        await outcomes(blocking)
        assert (await send(blocking, "message")).parts[0].root.text == "just a word"
        assert (await blocking.get_card()).skills[0].id == "help"

        held = await send(polling, "hold")
        config = types.PushNotificationConfig(url=hook, token="mine")
        push = types.TaskPushNotificationConfig(task_id=held.id, push_notification_config=config)
        stored = await blocking.set_task_callback(push)
        assert await blocking.get_task_callback(types.GetTaskPushNotificationConfigParams(id=held.id)) == stored
        async for task, _ in streaming.resubscribe(types.TaskIdParams(id=held.id)):
            if task.status.state == TaskState.working and task.status.message:
                await blocking.cancel_task(types.TaskIdParams(id=held.id))
        assert task.status.state == TaskState.canceled


asyncio.run(main(*sys.argv[1:]))
