"""A lease that is renewed for as long as a `with` block runs."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import TracebackType
from typing import Self

from . import _background
from ._connection import Connection, post
from ._errors import Busy, Error, LeaseLost, NotFound, Unreachable
from ._records import Lease

# A holder that dies keeps the others out for this long, unless it asks for another duration.
DURATION_SECONDS = 30.0


class Holding:
    """Use it with `with` or `async with`. Leaving the block raises `LeaseLost` if the lease did not last through it."""

    lease: Lease
    lost: bool

    def __init__(self, take: Callable[[], Awaitable[tuple[Connection, Lease]]], seconds: float) -> None:
        self._take, self._seconds = take, seconds
        self.lost = False

    def check(self) -> None:
        """Raises `LeaseLost` if a renewal has found the lease gone."""
        if self.lost:
            raise LeaseLost(f"lease {self.lease.id} has expired or was pre-empted")

    async def __aenter__(self) -> Self:
        self._connection, self.lease = await self._take()
        self.lost = False
        self._renewing = asyncio.run_coroutine_threadsafe(self._renew(), _background.loop())
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._renewing.cancel()
        try:
            await self._connection.delete("leases", self.lease.id)
        except NotFound:
            self.lost = True
        except Error:
            # It expires by itself, and the block's own error matters more.
            if error is None:
                raise
        if error is None:
            self.check()

    def __enter__(self) -> Self:
        return _background.block(self.__aenter__())

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        _background.tidy(self.__aexit__(kind, error, trace))

    async def _renew(self) -> None:
        """Only the hub knows whether a lease has expired, since it does not count the time that it was away."""
        try:
            while True:
                await asyncio.sleep(self._seconds / 3)
                with suppress(Unreachable, Busy):
                    self.lease = await self._connection.call(Lease, post("leases", self.lease.id, "renew"))
        except Error:
            self.lost = True
