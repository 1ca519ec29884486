import asyncio

from google.adk.tools import ToolContext
from google.genai.types import Part


def crash() -> None:
    raise ValueError("the saw broke")


def demolish() -> None:
    print("demolished")


async def draw(tool_context: ToolContext) -> str:
    await tool_context.save_artifact("plan.txt", Part.from_bytes(data=b"a shed", mime_type="text/plain"))
    return "drawn"


async def linger() -> None:
    print("lingering")
    try:
        await asyncio.sleep(600)
    finally:
        print("no longer lingering")
