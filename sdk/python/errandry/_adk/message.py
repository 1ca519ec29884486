"""A task as the user's message to an ADK agent."""

from pydantic_core import to_json

from .._claim import AsyncClaim
from .._errors import Failure
from .framework import Content, Part

# The files travel inside each request to the model, and are kept in the session.
ATTACHMENT_BYTES = 20 << 20
QUESTION_FIELDS = ("question", "query", "user_query", "input", "prompt", "message", "text")


def words(value: object) -> str:
    """A string, or an object's one question, as itself. Any other value as JSON."""
    if isinstance(value, dict) and len(value) == 1:
        value = next((value[field] for field in QUESTION_FIELDS if isinstance(value.get(field), str)), value)
    if value is None:
        return ""
    return value if isinstance(value, str) else to_json(value).decode()


async def message_of(value: object, claim: AsyncClaim) -> Content:
    text, files = words(value), claim.task.attachments
    if not text.strip() and not files:
        raise Failure("the task has no input and no file", code="invalid_arguments", retryable=False)
    if (size := sum(file.size for file in files)) > ATTACHMENT_BYTES:
        limit = f"the files have {size} bytes, and an ADK agent takes {ATTACHMENT_BYTES >> 20} MiB"
        raise Failure(limit, code="invalid_arguments", retryable=False)
    parts = [Part(text=text)] if text.strip() else []
    for file in files:
        parts.append(Part(text=f"Attached file: {file.name}"))
        parts.append(Part.from_bytes(data=await claim.client.download(file), mime_type=file.media_type))
    return Content(role="user", parts=parts)
