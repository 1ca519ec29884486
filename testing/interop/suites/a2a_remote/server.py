"""One agent on the official Python SDK of either version, served with streams, without them, and over HTTP+JSON.

It prints its port. Its cards name `localhost`, which is not the address that the hub is given. It notes what it does in
the file that its argument names.
"""

import asyncio
import socket
import sys
from importlib.metadata import version

import uvicorn
from a2a import types
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette
from starlette.routing import Mount

IS_LEGACY = version("a2a-sdk").startswith("0.")

if IS_LEGACY:
    from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
    from a2a.utils import new_task
    from a2a.utils.errors import ServerError
else:
    from a2a.helpers import new_task_from_user_message as new_task
    from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes


def text(words: str) -> list[types.Part]:
    return [types.Part(root=types.TextPart(text=words)) if IS_LEGACY else types.Part(text=words)]


def note(line: str) -> None:
    with open(sys.argv[1], "a") as log:
        print(line, file=log)


class Executor(AgentExecutor):
    async def execute(self, context: RequestContext, queue: EventQueue) -> None:
        task, said = TaskUpdater(queue, context.task_id, context.context_id), context.get_user_input()
        if said == "message":
            answer = task.new_agent_message(text("just a word"))
            answer.task_id = ""
            return await queue.enqueue_event(answer)
        if context.current_task:
            return await task.complete(task.new_agent_message(text(f"going to {said}")))
        await queue.enqueue_event(new_task(context.message))
        await task.start_work(task.new_agent_message(text("thinking")))
        match said:
            case "chunks":
                await task.add_artifact(text("one "), "story")
                await asyncio.sleep(0.05)
                await task.add_artifact(text("two"), "story", append=True, last_chunk=True)
                await task.complete()
            case "ask":
                await task.requires_input(
                    task.new_agent_message(text("where to?")), **({"final": True} if IS_LEGACY else {})
                )
            case "reject":
                await task.reject(task.new_agent_message(text("not my field")))
            case "crash":
                error = types.InternalError(message="the model is gone")
                raise ServerError(error) if IS_LEGACY else error
            case "bug":
                await asyncio.sleep(0.1)
                raise KeyError("an error that the SDK does not catch")
            case "hold":
                await asyncio.Event().wait()
            case _:
                await task.add_artifact(list(context.message.parts))
                await task.complete()

    async def cancel(self, context: RequestContext, queue: EventQueue) -> None:
        note("canceled")
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


def serve(url: str, binding: str, streams: bool) -> Starlette:
    about = {
        "name": "planner",
        "description": "Plans trips",
        "version": "2.1",
        "capabilities": types.AgentCapabilities(streaming=streams),
        "default_input_modes": ["*/*"],
        "default_output_modes": ["*/*"],
        "skills": [types.AgentSkill(id="plan", name="Plan", description="Plans a trip", tags=["travel"])],
    }
    if IS_LEGACY:
        card = types.AgentCard(url=url, preferred_transport=binding, **about)
        application = A2AStarletteApplication if binding == "JSONRPC" else A2ARESTFastAPIApplication
        return application(card, DefaultRequestHandler(Executor(), InMemoryTaskStore())).build()
    interface = types.AgentInterface(url=url, protocol_binding=binding, protocol_version="1.0")
    card = types.AgentCard(supported_interfaces=[interface], **about)
    handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
    routes = create_jsonrpc_routes(handler, "/") if binding == "JSONRPC" else create_rest_routes(handler)
    return Starlette(routes=[*create_agent_card_routes(card), *routes])


listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
ways = {"streams": ("JSONRPC", True), "polled": ("JSONRPC", False), "rest": ("HTTP+JSON", True)}
mounts = [Mount(f"/{name}", serve(f"http://localhost:{port}/", *way)) for name, way in ways.items()]
print(port, flush=True)
uvicorn.Server(uvicorn.Config(Starlette(routes=mounts), log_level="warning")).run([listener])
