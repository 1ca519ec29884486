"""One attempt's hold on its task, on the background loop: its reports, and its cancellation."""

import asyncio
import logging
import math
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from ._connection import Connection, post
from ._errors import Canceled, Conflict, Error
from ._records import Task

log = logging.getLogger("errandry")

# This many updates go out one by one. After them, those of each pause are merged.
BURST = 16
PAUSE_SECONDS = 0.25
# How long a result waits for the progress that was reported before it.
PROGRESS_GRACE_SECONDS = 2


class Hold:
    def __init__(self, task: Task, connection: Connection) -> None:
        self.task, self.connection = task, connection
        self.usage: Any = None
        # Any thread may wait for it.
        self.canceled = threading.Event()
        self.on_cancel: list[Callable[[], object]] = []
        # The hub spots a repeated report only if no other came in between.
        self._turn = asyncio.Lock()
        self._updates: deque[dict[str, Any]] = deque()
        self._sending: asyncio.Task[None] | None = None
        self._sent = 0

    def cancel(self) -> None:
        self.canceled.set()
        while self.on_cancel:
            self.on_cancel.pop()()

    async def report(self, fields: dict[str, Any]) -> None:
        """Waits for a hub that is away, for as long as the claim stands."""
        if self.canceled.is_set():
            raise Canceled
        patient = self.connection.copy()
        patient.patience = math.inf
        request = post("tasks", self.task.id, "progress", body={"attempt": self.task.attempt, **fields})
        try:
            async with asyncio.timeout(None) as scope:
                self.on_cancel.append(interrupt := lambda: scope.reschedule(0))
                try:
                    async with self._turn:
                        await patient.send(request, httpx.Response.aread)
                finally:
                    with suppress(ValueError):
                        self.on_cancel.remove(interrupt)
        except TimeoutError:
            raise Canceled from None
        except Conflict as error:
            if error.code != "stale_attempt":
                raise
            self.cancel()
            raise Canceled from None

    def update(self, fields: dict[str, Any]) -> None:
        if self._updates and self._sent + len(self._updates) >= BURST:
            self._updates[-1].update(fields)
        else:
            self._updates.append(fields)
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send_updates())

    async def _send_updates(self) -> None:
        while self._updates:
            if self._sent >= BURST:
                await asyncio.sleep(PAUSE_SECONDS)
            self._sent += 1
            try:
                await self.report(self._updates.popleft())
            except Canceled:
                return
            except Error as error:
                log.warning("task %s: its progress was refused: %s", self.task.id, error)

    async def end_progress(self) -> None:
        if self._sending:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._sending, PROGRESS_GRACE_SECONDS)
