"""The one thread on which every call to a hub runs.

So claims and leases are renewed while a handler blocks its own thread or event loop, a client may be used from any
thread or loop, and the blocking client is the async one.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def _forget() -> None:
    """A forked child has no such thread."""
    global _lock, _loop
    _lock, _loop = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


class Daemons(ThreadPoolExecutor):
    """For files and host names. The usual executor refuses work once the main thread ends, though others run on."""

    def submit(self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*arguments, **keywords))
                except BaseException as error:  # noqa: BLE001 - the future raises it
                    future.set_exception(error)

        threading.Thread(target=work, name="errandry-io", daemon=True).start()
        return future


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            _loop.set_default_executor(Daemons())
            threading.Thread(target=_loop.run_forever, name="errandry", daemon=True).start()
        return _loop


async def run(work: Coroutine[Any, Any, T]) -> T:
    """Awaits `work` from any loop. A cancellation is passed on."""
    if asyncio.get_running_loop() is loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop()))


def block(work: Coroutine[Any, Any, T]) -> T:
    """Waits for `work` from any other thread. Ctrl-C cancels it, and lets it tidy up."""
    if sys.is_finalizing() or running_loop() is loop():
        work.close()
        raise RuntimeError("a finalizer cannot wait for a hub. Make this call sooner, or from `atexit`")
    ended = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(watched(), loop())
    try:
        return future.result()
    finally:
        if future.cancel():
            ended.wait(3)


def tidy(work: Coroutine[Any, Any, None]) -> None:
    """Ends a `with` block. One in a generator that is dropped may end on this very thread, or after it has stopped."""
    if sys.is_finalizing():
        work.close()
    elif running_loop() is loop():
        asyncio.run_coroutine_threadsafe(work, loop())
    else:
        block(work)
