"""A function as an agent: its registration, and its life from start to goodbye."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload

from . import _background, _identity
from ._blocking import Client
from ._client import AsyncClient
from ._connection import Connection, given, post
from ._errors import Error, Failure, Forbidden, Misconfigured
from ._handler import Handler
from ._loop import Loop
from ._options import Names, listed
from ._records import Agent, Task
from ._results import BATCH, cut
from ._runner import Runner

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
T = TypeVar("T")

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
        self._is_running = self._is_stopping = False

    @overload
    def tool(self, function: F, /) -> F: ...
    @overload
    def tool(self, /, *, name: str | None = None, idempotent: bool = False) -> Callable[[F], F]: ...

    def tool(
        self, function: F | None = None, /, *, name: str | None = None, idempotent: bool = False
    ) -> F | Callable[[F], F]:
        """Makes a function one of this agent's tools. Its type hints are the schema, and its docstring the description."""

        def add(function: F) -> F:
            if not callable(function):
                raise TypeError(f"write `tool(name={function!r})`")
            handler = Handler(function, is_tool=True)
            self._tools[name or handler.name] = (handler, idempotent)
            return function

        return add if function is None else add(function)

    def run(self, client: Client | AsyncClient | None = None) -> None:
        """Works until Ctrl-C or SIGTERM, and then until its running tasks end. A second signal hands them back."""
        if _background.running_loop():
            raise Misconfigured("this thread has an event loop running, so write `await worker.serve()`")
        if not log.hasHandlers():
            log.addHandler(logging.StreamHandler())
            log.setLevel(logging.INFO)
        with self._heeding_signals():
            asyncio.run(self.serve(client))

    @contextmanager
    def _heeding_signals(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.getsignal(number) or signal.SIG_DFL for number in numbers}
        # A handler of signals may interrupt the holder of any lock, so it takes none.
        background, process, is_second = _background.loop(), os.getpid(), False

        def restore() -> None:
            for number, handler in before.items():
                signal.signal(number, handler)

        def heed(number: int, _: object) -> None:
            nonlocal is_second
            # A child that a handler forks, as `multiprocessing` does, is no worker.
            if os.getpid() != process:
                restore()
                return signal.raise_signal(number)
            # A third signal is then the way out of an async handler that blocks this thread.
            if is_second:
                restore()
            background.call_soon_threadsafe(self._stop, is_second)
            is_second = True

        try:
            for number in numbers:
                signal.signal(number, heed)
            yield
        finally:
            restore()

    async def serve(self, client: Client | AsyncClient | None = None) -> None:
        """Like `run`, on the caller's event loop and with no regard for signals. Canceling it hands its tasks back."""
        if self._main is None and not self._tools:
            raise Misconfigured("this worker has no function. Add one with its `tool`, or use `@errandry.worker`")
        own = client._inner if isinstance(client, Client) else client or AsyncClient()
        runner = Runner(self._choose, asyncio.get_running_loop())
        # It is no task of this loop, which cancels all of those when it ends.
        serving = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._serve(own, runner), _background.loop()))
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
        _background.loop().call_soon_threadsafe(self._stop, hand_back)

    def _stop(self, hand_back: bool) -> None:
        was_stopping, self._is_stopping = self._is_stopping, True
        if self._loop is None:
            if self._serving:
                self._serving.cancel()
        elif hand_back:
            self._loop.hand_back()
        elif not was_stopping:
            log.info("stopping once the running tasks finish; a second signal hands them back")
            self._loop.drain()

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
        if self._is_running:
            raise Misconfigured("this worker is running already. For more tasks at once, raise its `concurrency`")
        self._is_running, base = True, client._base.copy()
        base.first_patience, base.headers = START_SECONDS, {}
        try:
            if self._is_stopping:
                return
            self._serving = joining = asyncio.create_task(self._join(base, self._name or client._agent))
            await asyncio.wait([joining])
            if joining.cancelled():
                return
            agent, connection, borrowed = joining.result()
            try:
                if not self._is_stopping:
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
            self._serving = self._loop = None
            self._is_running = self._is_stopping = False

    async def _join(self, base: Connection, name: str | None) -> tuple[Agent, Connection, str | None]:
        caller = await _identity.whoami(base)
        own_name = self._main.name if self._main else None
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


class FunctionWorker(Worker, Generic[P, T]):
    """A worker that is still its function, types and all."""

    def __init__(self, function: Callable[P, T], options: WorkerOptions) -> None:
        super().__init__(**options)
        self._function, self._main = function, Handler(function, is_tool=False)

    def __call__(self, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        """Calls its function directly, as a test would."""
        return self._function(*arguments, **keywords)


@overload
def worker(function: Callable[P, T], /, **options: Unpack[WorkerOptions]) -> FunctionWorker[P, T]: ...
@overload
def worker(**options: Unpack[WorkerOptions]) -> Callable[[Callable[P, T]], FunctionWorker[P, T]]: ...


def worker(
    function: Callable[P, T] | None = None, /, **options: Unpack[WorkerOptions]
) -> FunctionWorker[P, T] | Callable[[Callable[P, T]], FunctionWorker[P, T]]:
    """Makes a function a `Worker`. The task's input is its argument, checked against its hint, and it returns the output."""

    def make(function: Callable[P, T]) -> FunctionWorker[P, T]:
        if not callable(function):
            raise TypeError(f"write `@errandry.worker(name={function!r})`")
        return FunctionWorker(function, options)

    return make if function is None else make(function)
