"""The client for code that is not async."""

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from ._background import block, tidy
from ._client import AsyncClient
from ._options import FilePath, Names

P = ParamSpec("P")
T = TypeVar("T")
Inner = TypeVar("Inner")


class Wrapper(Generic[Inner]):
    _inner: Inner

    @classmethod
    def _around(cls, inner: Inner) -> Self:
        wrapper = cls.__new__(cls)
        wrapper._inner = inner
        return wrapper


def forwarded(method: Callable[Concatenate[Inner, P], T]) -> Callable[Concatenate[Wrapper[Inner], P], T]:
    @functools.wraps(method)
    def call(self: Wrapper[Inner], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return method(self._inner, *arguments, **keywords)

    return call


def blocking(
    method: Callable[Concatenate[Inner, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Wrapper[Inner], P], T]:
    @functools.wraps(method)
    def call(self: Wrapper[Inner], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return block(method(self._inner, *arguments, **keywords))

    return call


def iterating(
    method: Callable[Concatenate[Inner, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Wrapper[Inner], P], Iterator[T]]:
    @functools.wraps(method)
    def call(self: Wrapper[Inner], /, *arguments: P.args, **keywords: P.kwargs) -> Iterator[T]:
        items = method(self._inner, *arguments, **keywords)

        async def following() -> T | None:
            return await anext(items, None)

        while (item := block(following())) is not None:
            yield item

    return call


class Client(Wrapper[AsyncClient]):
    """An `AsyncClient` whose calls block. Any number of threads may share one."""

    def __init__(
        self,
        url: Names | None = None,
        *,
        token: str | None = None,
        agent: str | None = None,
        data: FilePath | None = None,
        ca_file: FilePath | None = None,
        patience_seconds: float = 30,
    ) -> None:
        self._inner = AsyncClient(
            url, token=token, agent=agent, data=data, ca_file=ca_file, patience_seconds=patience_seconds
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes its sockets."""
        tidy(self._inner.close())

    events = iterating(AsyncClient.events)
    log = iterating(AsyncClient.log)
    diff = blocking(AsyncClient.diff)
    lease = forwarded(AsyncClient.lease)
    ask = blocking(AsyncClient.ask)
    submit = blocking(AsyncClient.submit)
    fan_out = blocking(AsyncClient.fan_out)
    submit_fan_out = blocking(AsyncClient.submit_fan_out)
    run_plan = blocking(AsyncClient.run_plan)
    submit_plan = blocking(AsyncClient.submit_plan)
    check_plan = blocking(AsyncClient.check_plan)
    plan_result = blocking(AsyncClient.plan_result)
    task = blocking(AsyncClient.task)
    wait = blocking(AsyncClient.wait)
    result = blocking(AsyncClient.result)
    tasks = blocking(AsyncClient.tasks)
    cancel = blocking(AsyncClient.cancel)
    cancel_all = blocking(AsyncClient.cancel_all)
    retry = blocking(AsyncClient.retry)
    reply = blocking(AsyncClient.reply)
    usage = blocking(AsyncClient.usage)
    put_schedule = blocking(AsyncClient.put_schedule)
    schedule = blocking(AsyncClient.schedule)
    schedules = blocking(AsyncClient.schedules)
    run_schedule = blocking(AsyncClient.run_schedule)
    remove_schedule = blocking(AsyncClient.remove_schedule)
    send = blocking(AsyncClient.send)
    inbox = blocking(AsyncClient.inbox)
    acknowledge = blocking(AsyncClient.acknowledge)
    messages = blocking(AsyncClient.messages)
    take_lease = blocking(AsyncClient.take_lease)
    renew_lease = blocking(AsyncClient.renew_lease)
    release_lease = blocking(AsyncClient.release_lease)
    leases = blocking(AsyncClient.leases)
    put_resource = blocking(AsyncClient.put_resource)
    resources = blocking(AsyncClient.resources)
    upload = blocking(AsyncClient.upload)
    download = blocking(AsyncClient.download)
    save = blocking(AsyncClient.save)
    publish = blocking(AsyncClient.publish)
    whoami = blocking(AsyncClient.whoami)
    agent = blocking(AsyncClient.agent)
    agents = blocking(AsyncClient.agents)
    put_agent = blocking(AsyncClient.put_agent)
    remove_agent = blocking(AsyncClient.remove_agent)
    create_token = blocking(AsyncClient.create_token)
