"""An author and a reviewer, each on an MCP connection of its own, as two coding tools would be."""

import asyncio
import os
from typing import Any

import mcp
from mcp.client.stdio import stdio_client


def connect(name: str) -> mcp.Client:
    proxy = mcp.StdioServerParameters(command="errandry", args=["mcp", "--as", name], env=dict(os.environ))
    return mcp.Client(stdio_client(proxy))


async def call(agent: mcp.Client, tool: str, **arguments: object) -> dict[str, Any]:
    return dict((await agent.call_tool(tool, arguments)).structured_content)


async def review(reviewer: mcp.Client) -> None:
    task = await call(reviewer, "take_task", wait_seconds=50)
    refusal = await call(reviewer, "reserve", paths=["src/auth/login.py"])
    [holder] = refusal["error"]["holders"]
    print(f"The reviewer may not edit, since {holder['agent']} is there: {holder['reason']}")
    await call(reviewer, "update_task", task_id=task["task_id"], status="completed", output="Keep the query string.")


async def main() -> None:
    async with connect("author") as author, connect("reviewer") as reviewer:
        await call(author, "reserve", paths=["src/auth"], reason="Fixing the redirect")
        task = await call(author, "delegate_task", can=["review"], input="Check src/auth/login.py", wait_seconds=0)
        await review(reviewer)
        verdict = await call(author, "get_task", task_id=task["task_id"])
        print("The author hears:", verdict["output"])

        await call(author, "release", all=True)
        await call(author, "broadcast_message", payload="src/auth is free again")
        [mail] = (await call(reviewer, "get_messages", wait_seconds=50))["messages"]
        print("The reviewer reads:", mail["payload"])


asyncio.run(main())
