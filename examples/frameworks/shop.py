"""An ADK agent. To it, any agent on the hub is a `RemoteA2aAgent`."""

import os
import sys
from collections.abc import AsyncGenerator

import httpx
import uvicorn
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import BaseAgent, InvocationContext
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.events import Event
from google.genai.types import Content, Part

KILOGRAMS = {"kettle": 1.5, "anvil": 50}


class Shop(BaseAgent):
    async def _run_async_impl(self, context: InvocationContext) -> AsyncGenerator[Event, None]:
        wish, _, item = context.user_content.parts[0].text.partition(" ")
        if wish == "order" and item in KILOGRAMS:
            async for event in self.sub_agents[0].run_async(context):
                yield event
        else:
            answer = str(KILOGRAMS.get(item, f"We sell: {', '.join(KILOGRAMS)}"))
            yield Event(author=self.name, content=Content(role="model", parts=[Part(text=answer)]))


hub = httpx.AsyncClient(headers={"Authorization": f"Bearer {os.environ['ERRANDRY_TOKEN']}"}, timeout=60)
card = f"{os.environ['ERRANDRY_URL']}/agents/shipping/.well-known/agent-card.json"
shop = Shop(name="shop", description="Takes orders", sub_agents=[RemoteA2aAgent("shipping", card, httpx_client=hub)])
port = int(sys.argv[1])
uvicorn.run(to_a2a(shop, host="127.0.0.1", port=port), host="127.0.0.1", port=port, log_level="warning")
