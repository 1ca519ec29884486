"""What an ADK agent does for a task, as that task's log and usage."""

from collections import Counter
from contextvars import ContextVar

from pydantic_core import to_json

from .._claim import AsyncClaim
from .framework import BasePlugin, Event, LlmResponse

# How much of a call's arguments, or of its result, is logged.
SHOWN_CHARACTERS = 2000

_watched: ContextVar[tuple[AsyncClaim, Counter[str]]] = ContextVar("errandry_adk_task")


def watch(claim: AsyncClaim) -> None:
    """Whatever ADK runs from the current asyncio task now counts for `claim`."""
    _watched.set((claim, Counter()))


def shown(value: object) -> str:
    text = to_json(value, serialize_unknown=True, bytes_mode="base64").decode()
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"


class Observer(BasePlugin):  # type: ignore[misc]
    """A plugin also sees the agents that run inside an `AgentTool`, whose events the runner does not give."""

    def __init__(self) -> None:
        super().__init__(name="errandry")

    async def after_model_callback(self, *, llm_response: LlmResponse, **_: object) -> None:
        watched, used = _watched.get(None), llm_response.usage_metadata
        if watched is None or used is None or llm_response.partial:
            return
        claim, usage = watched
        read = (used.prompt_token_count or 0) + (used.tool_use_prompt_token_count or 0)
        written = (used.candidates_token_count or 0) + (used.thoughts_token_count or 0)
        total = used.total_token_count or read + written
        usage.update(model_calls=1, input_tokens=read, output_tokens=written, total_tokens=total)
        claim.set_usage(dict(usage))

    async def on_event_callback(self, *, event: Event, **_: object) -> None:
        watched = _watched.get(None)
        if watched is None or event.partial:
            return
        claim = watched[0]
        for part in (event.content and event.content.parts) or ():
            if call := part.function_call:
                claim.say(f"running {call.name}")
                claim.log(f"{event.author} calls {call.name} with {shown(call.args or {})}", kind="tool")
            elif result := part.function_response:
                claim.log(f"{result.name} returns {shown(result.response)}", kind="tool")
            elif part.text:
                claim.log(f"{event.author}: {part.text}", kind="thought" if part.thought else "text")
        if event.error_code:
            claim.log(f"{event.author} ends with {event.error_code}: {event.error_message or ''}", kind="notice")
