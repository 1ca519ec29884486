"""An ADK app as a handler, with each conversation as one of its sessions."""

import asyncio
import logging
from contextlib import aclosing
from pathlib import Path
from weakref import WeakValueDictionary

from .._claim import AsyncClaim
from .._client import AsyncClient
from .._worker import worker
from .answer import Answer, failed
from .framework import App, Content, FileArtifactService, InMemoryMemoryService, Runner, SqliteSessionService
from .message import message_of
from .observer import Observer, watch

log = logging.getLogger("errandry")

CONCURRENCY = 8
# A process that dies loses its tasks to the next one this soon.
CLAIM_SECONDS = 10
CLOSE_SECONDS = 5


class Service:
    def __init__(self, app: App, storage: Path) -> None:
        # A plugin that returns a value hides the event from those after it.
        self._runner = Runner(
            app=app.model_copy(update={"plugins": [Observer(), *app.plugins]}),
            session_service=SqliteSessionService(str(storage / "sessions.db")),
            artifact_service=FileArtifactService(storage / "artifacts"),
            memory_service=InMemoryMemoryService(),
        )
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def answer(self, input: object, claim: AsyncClaim) -> object:
        task = claim.task
        session = task.conversation or f"{task.id}-{task.attempt}"
        where = {"app_name": self._runner.app_name, "user_id": task.from_.lower(), "session_id": session}
        watch(claim)
        async with self._turns.setdefault(session, asyncio.Lock()):
            message = await message_of(input, claim)
            if await self._runner.session_service.get_session(**where) is None:
                await self._runner.session_service.create_session(**where)
            try:
                answer = await self._run(message, where)
                await self._attach_files(answer, where, claim)
                return answer.value()
            finally:
                if task.conversation is None:
                    await self._forget(where)

    async def _run(self, message: Content, where: dict[str, str]) -> Answer:
        answer = Answer()
        running = self._runner.run_async(user_id=where["user_id"], session_id=where["session_id"], new_message=message)
        try:
            async with aclosing(running) as events:
                async for event in events:
                    answer.hear(event)
        except Exception as error:
            log.exception("the agent has raised an error")
            raise failed(f"{type(error).__name__}: {error}") from error
        return answer

    async def _attach_files(self, answer: Answer, where: dict[str, str], claim: AsyncClaim) -> None:
        for name, data in answer.files.items():
            await claim.attach(data, name)
        for name, version in answer.artifacts.items():
            if part := await self._runner.artifact_service.load_artifact(**where, filename=name, version=version):
                data = part.inline_data.data if part.inline_data else (part.text or "").encode()
                await claim.attach(data, Path(name.removeprefix("user:")).name)

    async def _forget(self, where: dict[str, str]) -> None:
        for name in await self._runner.artifact_service.list_artifact_keys(**where):
            if not name.startswith("user:"):
                await self._runner.artifact_service.delete_artifact(**where, filename=name)
        await self._runner.session_service.delete_session(**where)

    def serve(self, name: str, client: AsyncClient) -> None:
        """Works until a signal, as any worker does."""
        description = self._runner.agent.description or "An agent of Google's Agent Development Kit"
        agent = worker(
            self.answer, name=name, description=description, concurrency=CONCURRENCY, claim_seconds=CLAIM_SECONDS
        )

        async def work() -> None:
            try:
                await agent.serve(client)
            finally:
                # The agent's toolsets have connections on this loop.
                await asyncio.wait([asyncio.create_task(self._runner.close())], timeout=CLOSE_SECONDS)

        with agent._heeding_signals():
            asyncio.run(work())
