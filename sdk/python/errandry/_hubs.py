"""One exchange with one hub, and which of several equal hubs is in use.

A frozen hub fails no call, and a call that waits for news cannot tell it from a quiet one. So while a call is
unanswered its hub's /health is asked now and then, and the call is given up only if that fails and another's passes.
"""

import asyncio
import ipaddress
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from ._errors import Busy, Error, Misconfigured, UnexpectedReply, Unreachable, refusal
from ._options import FilePath
from ._records import Problem
from ._settings import START_ONE

T = TypeVar("T")

CONNECT_SECONDS = 5
# How long a hub may be silent, beyond any wait that was asked for.
SILENCE_SECONDS = 30
# How long a call may take before its hub is checked, and how long one that is slow by nature.
CHECK_PROMPT_SECONDS = 0.5
CHECK_LENGTHY_SECONDS = 5
CHECK_SECONDS = 1.5


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    # A function gives the body afresh for each try.
    body: bytes | Callable[[], AsyncIterator[bytes]] | None = None
    wait: float = 0
    # After this long the next hub is tried, if there is one.
    hurry: float | None = None
    # Whether some try got no answer, and so may have taken effect.
    was_unanswered: bool = False


class Hub:
    def __init__(self, url: str, ca_file: FilePath | None) -> None:
        self.url = url
        self.http = httpx.AsyncClient(
            # Plain HTTP skips the system's certificates, which are slow to load.
            verify=authorities(ca_file) if url.startswith("https:") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=not is_loopback(httpx.URL(url).host),
            follow_redirects=False,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=60),
        )
        self._check: tuple[float, asyncio.Task[bool]] | None = None

    async def exchange(self, request: Request, read: Callable[[httpx.Response], Awaitable[T]]) -> T:
        opening = self.http.stream(
            request.method,
            self.url + request.path,
            params=request.query | ({"wait": f"{request.wait:.3f}"} if request.wait else {}),
            headers=request.headers,
            content=request.body() if callable(request.body) else request.body,
            timeout=httpx.Timeout(request.wait + SILENCE_SECONDS, connect=CONNECT_SECONDS),
        )
        try:
            async with opening as response:
                if response.is_success:
                    return await read(response)
                await response.aread()
        except ValidationError as error:
            raise UnexpectedReply(f"the reply from {self.url} is not an errandry hub's") from error
        except (httpx.RequestError, ssl.SSLError) as error:
            raise self._failure(error) from error
        raise self._refusal(response)

    def _failure(self, error: BaseException) -> Error:
        while inner := error.__cause__ or error.__context__:
            if isinstance(error, ssl.SSLCertVerificationError):
                break
            error = inner
        if isinstance(error, ssl.SSLCertVerificationError):
            hint = "If its certificate is from a private authority, name that with `ca_file=` or ERRANDRY_CA_FILE."
            return UnexpectedReply(f"cannot make a secure connection to {self.url}: {error}\nhint: {hint}")
        is_silent = isinstance(error, TimeoutError | asyncio.CancelledError)
        return Unreachable(f"cannot reach the hub at {self.url}: {'it does not answer' if is_silent else error}")

    def _refusal(self, response: httpx.Response) -> Error:
        status = response.status_code
        try:
            return refusal(Problem.model_validate_json(response.content))
        except ValidationError:
            # A proxy in front of the hub speaks for itself.
            if code := {413: "too_large", 429: "rate_limited"}.get(status, "unavailable" if status >= 500 else None):
                return refusal(Problem(status=status, code=code, detail=f"HTTP {status} {response.text[:300]}"))
        what = "redirects, and a token never follows" if response.is_redirect else f"answers HTTP {status}"
        return UnexpectedReply(f"{self.url} {what}\nhint: Check that this is the hub's own address.")

    async def is_healthy(self, within: float) -> bool:
        """The calls that ask `within` this long of each other share one check."""

        async def check() -> bool:
            try:
                return (await self.http.get(f"{self.url}/health", timeout=CHECK_SECONDS)).is_success
            except (httpx.RequestError, ssl.SSLError):
                return False

        if self._check is None or (self._check[1].done() and time.monotonic() - self._check[0] >= within):
            self._check = (time.monotonic(), asyncio.create_task(check()))
        return await asyncio.shield(self._check[1])


class Hubs:
    def __init__(self, urls: tuple[str, ...], ca_file: FilePath | None) -> None:
        self.all = [Hub(url, ca_file) for url in urls]
        self.in_use = 0

    async def round(self, request: Request, read: Callable[[httpx.Response], Awaitable[T]]) -> T:
        """Tries one hub after another, each once, and stays with the one that answers."""
        count, first = len(self.all), self.in_use
        failures: list[Error] = []
        for turn in range(count):
            index = (first + turn) % count
            try:
                if count == 1:
                    return await self.all[index].exchange(request, read)
                return await self._watched(self.all[index], request, read, request.hurry if turn < count - 1 else None)
            except (Unreachable, UnexpectedReply, Busy) as error:
                if isinstance(error, Busy) and error.status in (429, 507):
                    raise
                request.was_unanswered |= isinstance(error, Unreachable)
                failures.append(error)
                if self.in_use == index:
                    self.in_use = (index + 1) % count
        if any(isinstance(error, Unreachable) for error in failures):
            raise Unreachable("; ".join(map(str, failures)) + f"\nhint: {START_ONE}")
        raise max(failures, key=lambda error: isinstance(error, Busy))

    async def _watched(
        self, hub: Hub, request: Request, read: Callable[[httpx.Response], Awaitable[T]], hurry: float | None
    ) -> T:
        is_lengthy = request.wait >= CHECK_PROMPT_SECONDS or callable(request.body)
        deserted = self._deserted(hub, CHECK_LENGTHY_SECONDS if is_lengthy else CHECK_PROMPT_SECONDS)
        exchange, watch = asyncio.create_task(hub.exchange(request, read)), asyncio.create_task(deserted)
        try:
            await asyncio.wait([exchange, watch], timeout=hurry, return_when=asyncio.FIRST_COMPLETED)
            if exchange.done():
                return exchange.result()
            raise Unreachable(f"cannot reach the hub at {hub.url}: it does not answer")
        finally:
            exchange.cancel()
            watch.cancel()

    async def _deserted(self, hub: Hub, interval: float) -> None:
        """Ends once `hub` has failed a check that another has passed."""
        while True:
            await asyncio.sleep(interval)
            if await hub.is_healthy(interval):
                continue
            if any(await asyncio.gather(*(other.is_healthy(interval) for other in self.all if other is not hub))):
                return

    async def close(self) -> None:
        for hub in self.all:
            await hub.http.aclose()


def authorities(ca_file: FilePath | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise Misconfigured(f"cannot read certificates from {ca_file}: {error}") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
