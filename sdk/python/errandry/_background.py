"""The one thread on which every call to a hub runs.

So claims and leases are renewed while a handler blocks its own thread or event loop, a client may be used from any
thread or loop, and the blocking client is the async one.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def _forget() -> None:
    """A forked child has no such thread."""
    global _lock, _loop
    _lock, _loop = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="errandry", daemon=True).start()
        return _loop


async def run(work: Coroutine[Any, Any, T]) -> T:
    """Awaits `work` from any loop. A cancellation is passed on."""
    if asyncio.get_running_loop() is loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop()))


def block(work: Coroutine[Any, Any, T]) -> T:
    """Waits for `work` from any other thread. Ctrl-C cancels it, and lets it tidy up."""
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
