"""A function as an agent: its registration, and its life from start to goodbye."""

import asyncio
import logging
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypedDict, TypeVar, Unpack, overload

from . import _background, _identity
from ._blocking import Client
from ._client import AsyncClient
from ._connection import Connection, given, post
from ._errors import Error, Failure, Forbidden, Misconfigured
from ._handler import Handler
from ._loop import Loop
from ._options import Json, Names, listed
from ._records import Agent, Task
from ._results import BATCH, cut
from ._runner import Runner

F = TypeVar("F", bound=Callable[..., Any])

log = logging.getLogger("errandry")

ASK = "ask"
# How long to wait for a hub that is starting. Once it has answered, it may be away for any time.
START_SECONDS = 20
GOODBYE_SECONDS = 1


class WorkerOptions(TypedDict, total=False):
    name: str
    can: Names
    team: str
    description: str
    concurrency: int
    claim_seconds: float


class Worker:
    """An agent whose tasks are calls of functions. `worker` makes one of a function, and `tool` adds others.

    Args:
        name: By default that of the agent whose token it is given, or else its function's. Several processes with one
            name are a pool.
        can: The capabilities that callers can ask for. Like `team`, only the operator may set them.
        concurrency: How many tasks run at once.
        claim_seconds: How long after this process dies its tasks go to another. By default the hub decides.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        can: Names | None = None,
        team: str | None = None,
        description: str | None = None,
        concurrency: int = 1,
        claim_seconds: float | None = None,
    ) -> None:
        if not 1 <= concurrency <= BATCH:
            raise Misconfigured(f"concurrency is {concurrency}, and must be from 1 to {BATCH}")
        self._name, self._description = name, description
        self._concurrency, self._claim_seconds = concurrency, claim_seconds
        self._granted = given({"capabilities": None if can is None else listed(can), "team": team})
        self._main: Handler | None = None
        self._tools: dict[str, tuple[Handler, bool]] = {}
        # These are touched only on the background loop.
        self._serving: asyncio.Task[Any] | None = None
        self._loop: Loop | None = None
        self._stops = 0

    def __call__(self, *arguments: object, **keywords: object) -> Json:
        """Calls its function directly, as a test would."""
        if self._main is None:
            raise TypeError("this worker has only tools")
        return self._main.function(*arguments, **keywords)

    @overload
    def tool(self, function: F, /) -> F: ...
    @overload
    def tool(self, /, *, name: str | None = None, idempotent: bool = False) -> Callable[[F], F]: ...

    def tool(
        self, function: F | None = None, /, *, name: str | None = None, idempotent: bool = False
    ) -> F | Callable[[F], F]:
        """Makes a function one of this agent's tools. Its type hints are the schema, and its docstring the description."""

        def add(function: F) -> F:
            self._tools[name or function.__name__] = (Handler(function, is_tool=True), idempotent)
            return function

        return add(function) if function else add

    def run(self, client: Client | AsyncClient | None = None) -> None:
        """Works until Ctrl-C or SIGTERM, and then until its running tasks end. A second signal hands them back."""
        if not log.hasHandlers():
            log.addHandler(logging.StreamHandler())
            log.setLevel(logging.INFO)
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        # A handler of signals may interrupt the holder of any lock, so it takes none.
        background = _background.loop()
        before = {
            number: signal.signal(number, lambda *_: background.call_soon_threadsafe(self._stop)) for number in numbers
        }
        try:
            asyncio.run(self.serve(client))
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    async def serve(self, client: Client | AsyncClient | None = None) -> None:
        """Like `run`, on the caller's event loop and with no regard for signals. Canceling it hands its tasks back."""
        if self._main is None and not self._tools:
            raise Misconfigured("this worker has no function. Add one with its `tool`, or use `@errandry.worker`")
        own = client._inner if isinstance(client, Client) else client or AsyncClient()
        runner = Runner(self._choose, asyncio.get_running_loop())
        serving = asyncio.ensure_future(_background.run(self._serve(own, runner)))
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            self.stop(hand_back=True)
            await serving
            raise
        finally:
            runner.threads.close()
            if client is None:
                await own.close()

    def stop(self, *, hand_back: bool = False) -> None:
        """From any thread: claims nothing more. With `hand_back`, running tasks are canceled and queued again."""
        for _ in range(1 + hand_back):
            _background.loop().call_soon_threadsafe(self._stop)

    def _stop(self) -> None:
        self._stops += 1
        if self._loop is None:
            if self._serving:
                self._serving.cancel()
        elif self._stops == 1:
            log.info("stopping once the running tasks finish; a second signal hands them back")
            self._loop.drain()
        else:
            self._loop.hand_back()

    def _choose(self, task: Task) -> Handler:
        if task.tool in self._tools:
            return self._tools[task.tool][0]
        if self._main and task.tool in (None, ASK):
            return self._main
        tools = ", ".join(self._tools) or "none"
        what = f"has no tool {task.tool}" if task.tool else "takes only tool calls"
        raise Failure(
            f"{task.agent} {what}", code="unknown_tool", retryable=False, suggestion=f"Its tools are: {tools}."
        )

    async def _serve(self, client: AsyncClient, runner: Runner) -> None:
        base = client._base.copy()
        base.first_patience, base.headers = START_SECONDS, {}
        try:
            if self._stops:
                return
            self._serving = joining = asyncio.create_task(self._join(base, self._name or client._agent))
            await asyncio.wait([joining])
            if joining.cancelled():
                return
            agent, connection, borrowed = joining.result()
            try:
                if not self._stops:
                    self._loop = Loop(connection, runner.launch, self._concurrency, self._claim_seconds)
                    await self._loop.run()
            finally:
                with suppress(Error, TimeoutError):
                    async with asyncio.timeout(GOODBYE_SECONDS):
                        await connection.call(
                            Agent, post("agents", agent.name, "heartbeat", body={"status": "offline"})
                        )
                        if borrowed:
                            await base.delete("agents", agent.name, "tokens", borrowed)
        finally:
            self._serving, self._loop, self._stops = None, None, 0

    async def _join(self, base: Connection, name: str | None) -> tuple[Agent, Connection, str | None]:
        caller = await _identity.whoami(base)
        own_name = self._main.function.__name__ if self._main else None
        name = name or (own_name if caller.operator else caller.name)
        if not name:
            raise Misconfigured('this worker has no name. Write `errandry.Worker("NAME")`')
        if not caller.operator and caller.name.lower() != name.lower():
            raise Misconfigured(f"the token is {caller.name}'s, so it cannot work as {name}. Give that agent's own")
        try:
            agent = await base.call(Agent, post("agents", name, body=self._profile() | self._granted, method="PUT"))
        except Forbidden:
            agent = await base.call(Agent, post("agents", name, body=self._profile(), method="PUT"))
            known = [capability.lower() for capability in agent.capabilities]
            if lacking := [wanted for wanted in self._granted.get("capabilities", ()) if wanted.lower() not in known]:
                log.warning(
                    "only the operator can give %s the capabilities that it lacks: %s", name, ", ".join(lacking)
                )
        connection, borrowed = await _identity.become(base, name, None)
        await connection.call(Agent, post("agents", name, "heartbeat"))
        log.info("%s is ready for tasks from %s", agent.name, ",".join(base.access.urls))
        return agent, connection, borrowed

    def _profile(self) -> dict[str, Any]:
        tools = [handler.listing(name, idempotent) for name, (handler, idempotent) in self._tools.items()]
        # The hub offers `ask` by itself, with any input, only for an agent with no tools.
        if self._main and ASK not in self._tools and (tools or not self._main.takes_whole):
            tools.append(self._main.listing(ASK, False))
        description = self._description or (self._main and self._main.description)
        return given({"description": description and cut(description), "tools": tools})


@overload
def worker(function: Callable[..., Any], /) -> Worker: ...
@overload
def worker(**options: Unpack[WorkerOptions]) -> Callable[[Callable[..., Any]], Worker]: ...


def worker(
    function: Callable[..., Any] | None = None, /, **options: Unpack[WorkerOptions]
) -> Worker | Callable[[Callable[..., Any]], Worker]:
    """Makes a function a `Worker`. The task's input is its argument, checked against its hint, and it returns the output."""

    def make(function: Callable[..., Any]) -> Worker:
        if not callable(function):
            raise TypeError(f"write `@errandry.worker(name={function!r})`")
        made = Worker(**options)
        made._main = Handler(function, is_tool=False)
        return made

    return make(function) if function else make
