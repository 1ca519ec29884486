"""Calls as one caller, repeated for as long as the hub is away."""

import asyncio
import copy
import random
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel
from pydantic_core import to_json

from . import _background
from ._errors import Busy, Error, Misconfigured, NotFound, Unreachable, refusal
from ._hubs import Hubs, Request
from ._records import Problem
from ._settings import Access, Settings

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

BODY_BYTES = 16 << 20
WAIT_SECONDS = 50.0
# How long to wait for a hub that has never answered, and so may not be there at all.
FIRST_PATIENCE_SECONDS = 2.0
# A try that was held for this long did reach a hub, so its failure starts a new outage.
HELD_SECONDS = 6


class Backoff:
    """Pauses that double from 25 ms to 1 s, with jitter so that a restarted hub does not get all its callers at once."""

    def __init__(self) -> None:
        self._ceiling = 0.025

    def pause(self, error: Error) -> float:
        own, self._ceiling = self._ceiling * random.uniform(0.5, 1), min(1.0, 2 * self._ceiling)
        return max(own, min(60.0, error.retry_after_seconds or 0) if isinstance(error, Busy) else 0)


@dataclass
class Site:
    """The hubs that were last found. Its sockets belong to one background loop, which a fork replaces."""

    access: Access
    hubs: Hubs
    loop: asyncio.AbstractEventLoop
    has_answered: bool = False
    may_have_moved: bool = False


class Connection:
    def __init__(self, settings: Settings, patience: float) -> None:
        self.settings = settings
        self.patience = patience
        self.first_patience = FIRST_PATIENCE_SECONDS
        # An agent's own token, in place of the one that the settings lead to.
        self.token: str | None = None
        # Names the caller to a hub that asks for no tokens.
        self.acting_as: str | None = None
        self.headers: dict[str, str] = {}
        # Copies share it.
        self._site: list[Site] = []

    def copy(self) -> Self:
        return copy.copy(self)

    @property
    def access(self) -> Access:
        return self._site[0].access if self._site else self.settings.locate()

    async def call(self, model: type[M], request: Request) -> M:
        async def decode(response: httpx.Response) -> M:
            return model.model_validate_json(await response.aread())

        return await self.send(request, decode)

    async def delete(self, *segments: str) -> None:
        """After a try that got no answer, finding nothing there means that that try did it."""
        request = Request("DELETE", path(*segments))
        try:
            await self.send(request, httpx.Response.aread)
        except NotFound:
            if not request.was_unanswered:
                raise

    async def send(self, request: Request, read: Callable[[httpx.Response], Awaitable[T]]) -> T:
        return await _background.run(self._persist(request, read))

    async def _persist(self, request: Request, read: Callable[[httpx.Response], Awaitable[T]]) -> T:
        backoff, since = Backoff(), None
        while True:
            started = time.monotonic()
            try:
                return await self._round(request, read)
            except (Unreachable, Busy) as error:
                now, pause = time.monotonic(), backoff.pause(error)
                if HELD_SECONDS < now - started <= request.wait:
                    since = now
                since = since or min(now, started + request.wait)
                is_known = isinstance(error, Busy) or any(site.has_answered for site in self._site)
                if now + pause - since > (self.patience if is_known else min(self.patience, self.first_patience)):
                    raise
            await asyncio.sleep(pause)

    async def _round(self, request: Request, read: Callable[[httpx.Response], Awaitable[T]]) -> T:
        site = self._find()
        token = self.token or site.access.token
        signed = replace(request, headers=self.headers | request.headers)
        if token:
            signed.headers["Authorization"] = f"Bearer {token}"
        elif self.acting_as:
            signed.query = request.query | {"as": self.acting_as}
        try:
            reply = await site.hubs.round(signed, read)
        except Unreachable:
            site.may_have_moved = True
            raise
        finally:
            request.was_unanswered = signed.was_unanswered
        site.has_answered = True
        return reply

    def _find(self) -> Site:
        site, loop = next(iter(self._site), None), asyncio.get_running_loop()
        if site is None or site.loop is not loop or site.may_have_moved:
            access = self.settings.locate()
            is_same = site is not None and site.loop is loop and site.access.urls == access.urls
            hubs = site.hubs if site and is_same else Hubs(access.urls, self.settings.ca_file)
            site = Site(access, hubs, loop, has_answered=site is not None and site.has_answered)
            self._site[:] = [site]
        return site

    async def close(self) -> None:
        while self._site:
            # A forked child shares its parent's selector, so closing these there would leave the parent deaf.
            if (site := self._site.pop()).loop is _background.loop():
                await _background.run(site.hubs.close())


def path(*segments: str) -> str:
    """Under /v1. Each segment stays one, whatever it holds."""
    for segment in segments:
        if segment in ("", ".", ".."):
            raise Misconfigured(f"{segment!r} cannot be a name or an id")
    return "/v1/" + "/".join(quote(segment, safe="") for segment in segments)


def get(*segments: str, wait: float = 0, **query: object) -> Request:
    return Request("GET", path(*segments), query=given(query), wait=min(wait, WAIT_SECONDS))


def post(*segments: str, body: object = None, wait: float = 0, method: str = "POST") -> Request:
    """`body` is JSON already if it is bytes."""
    try:
        encoded = body if isinstance(body, bytes) else to_json(body or {})
    except ValueError as error:
        raise Misconfigured(f"the request cannot be written as JSON: {error}") from None
    # A hub that refuses a body halfway closes the connection, which would look like an outage.
    if len(encoded) > BODY_BYTES:
        detail = f"the request is over the limit of {BODY_BYTES >> 20} MiB"
        raise refusal(Problem(status=413, code="too_large", detail=detail, suggestion="Send it as a file."))
    headers = {"Content-Type": "application/json"}
    return Request(method, path(*segments), headers=headers, body=encoded, wait=min(wait, WAIT_SECONDS))


def given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def fresh_key() -> str:
    """Keys that rise with time keep the hub's index of them compact."""
    return f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(10)}"
