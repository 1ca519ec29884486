"""Where handlers run: an async one on its worker's own event loop, and any other on a thread."""

import asyncio
import inspect
import logging
import queue
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ._errors import Defer, Failure
from ._handler import Handler
from ._hold import Hold
from ._records import Task
from ._results import Question, Result, result

log = logging.getLogger("errandry")


class Threads:
    """They are daemons, unlike an executor's, so that a handler that hangs does not keep its process alive."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], Callable[[], object]] | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._count = 0

    def run(self, job: Callable[[], Callable[[], object]]) -> None:
        """What `job` returns is called once its thread counts as free."""
        if not self._idle.acquire(blocking=False):
            self._count += 1
            threading.Thread(target=self._work, name=f"errandry-handler-{self._count}", daemon=True).start()
        self._jobs.put(job)

    def _work(self) -> None:
        while job := self._jobs.get():
            tell = job()
            self._idle.release()
            tell()

    def close(self) -> None:
        for _ in range(self._count):
            self._jobs.put(None)


class Runner:
    def __init__(self, choose: Callable[[Task], Handler], home: asyncio.AbstractEventLoop) -> None:
        self._choose, self._home = choose, home
        self.threads = Threads()

    def launch(self, hold: Hold) -> asyncio.Future[Result | None]:
        """It is called on the background loop, where its future ends too."""
        loop = asyncio.get_running_loop()
        ending: asyncio.Future[Result | None] = loop.create_future()

        def settle(ended: Result | None) -> None:
            if not ending.done():
                ending.set_result(ended)

        try:
            handler = self._choose(hold.task)
        except Failure as error:
            settle(conclude(hold, error=error))
            return ending

        def on_thread() -> Callable[[], object]:
            try:
                output = handler.call(hold)
                # A plain decorator hides that a function is async until it is called.
                if inspect.isawaitable(output):
                    return lambda: loop.call_soon_threadsafe(send_home, lambda: output)
                ended = conclude(hold, output)
            except BaseException as error:  # noqa: BLE001 - whatever it raises is its result
                ended = conclude(hold, error=error)
            return lambda: loop.call_soon_threadsafe(settle, ended)

        async def at_home(call: Callable[[], Awaitable[object]]) -> None:
            try:
                ended = conclude(hold, await call())
            except asyncio.CancelledError as error:
                # A loop that ends cancels `serve` too. That goes first, so the task is handed back and does not fail.
                try:
                    await asyncio.sleep(0)
                finally:
                    loop.call_soon_threadsafe(lambda cause: settle(conclude(hold, error=cause)), error)
                return
            except BaseException as error:  # noqa: BLE001 - whatever it raises is its result
                ended = conclude(hold, error=error)
            loop.call_soon_threadsafe(settle, ended)

        def send_home(call: Callable[[], Awaitable[object]]) -> None:
            if hold.canceled.is_set():
                return settle(None)
            running = asyncio.run_coroutine_threadsafe(at_home(call), self._home)

            def cancel() -> None:
                # The loop may have closed first.
                with suppress(RuntimeError):
                    running.cancel()

            hold.on_cancel.append(cancel)

        if handler.is_async:
            send_home(lambda: handler.call(hold))
        else:
            self.threads.run(on_thread)
        return ending


def conclude(hold: Hold, output: object = None, error: BaseException | None = None) -> Result | None:
    task = hold.task
    if error is not None and hold.canceled.is_set():
        return None
    if isinstance(error, Failure | Defer):
        log.warning("task %s %s: %r", task.id, "failed" if isinstance(error, Failure) else "is put off", str(error))
    elif error is not None and not isinstance(error, Question):
        log.error("task %s failed in attempt %d", task.id, task.attempt, exc_info=error)
    return result(task, output, error, hold.usage)
