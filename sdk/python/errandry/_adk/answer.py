"""The answer among the events of one turn."""

import mimetypes

from .._errors import Failure
from .framework import Event

# The calls by which ADK asks its user for a confirmation, a credential or more input.
REQUEST_PREFIX = "adk_request_"


def failed(message: str, suggestion: str | None = None) -> Failure:
    """Another attempt would run the agent's tools again."""
    return Failure(message, code="handler_failed", retryable=False, suggestion=suggestion)


class Answer:
    """The last thing that any of the agents has said, without its thoughts."""

    def __init__(self) -> None:
        self._value: object = None
        self._failure: Failure | None = None
        self._request: Failure | None = None
        # The latest version of each artifact that was saved, and the files that a model has made itself.
        self.artifacts: dict[str, int] = {}
        self.files: dict[str, bytes] = {}

    def hear(self, event: Event) -> None:
        if event.partial:
            return
        parts = [part for part in (event.content and event.content.parts) or () if not part.thought]
        self.artifacts.update(event.actions.artifact_delta)
        for blob in (part.inline_data for part in parts if part.inline_data and part.inline_data.data):
            extension = mimetypes.guess_extension(blob.mime_type or "") or ""
            self.files[f"file-{len(self.files) + 1}{extension}"] = blob.data
        for call in event.get_function_calls():
            if call.name.startswith(REQUEST_PREFIX):
                self._request = failed(
                    f"{event.author} waits for its user with {call.name}, which errandry cannot answer",
                    "Have the agent ask in its answer, and reply with the next task of the thread.",
                )
        said = self._said(event, "".join(part.text or "" for part in parts))
        reason = event.finish_reason and event.finish_reason.value
        if cause := event.error_code or (reason not in (None, "STOP", "FINISH_REASON_UNSPECIFIED") and reason):
            detail = f": {event.error_message}" if event.error_message else ""
            self._failure = failed(f"{event.author} ended with {cause}{detail}")
        elif said is not None:
            self._value, self._failure = said, None

    @staticmethod
    def _said(event: Event, text: str) -> object:
        # A node of a workflow has an output of its own.
        if (output := getattr(event, "output", None)) is not None:
            return output
        if text.strip():
            return text
        # A tool may end the turn with its own result. ADK wraps one that is no dict.
        for result in event.get_function_responses() if event.actions.skip_summarization else ():
            response = result.response or {"result": None}
            return response["result"] if list(response) == ["result"] else response
        return None

    def value(self) -> object:
        if failure := self._request or self._failure:
            raise failure
        return self._value
