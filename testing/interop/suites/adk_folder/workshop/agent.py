"""A package with an `app`, a relative import and an agent as a tool."""

from google.adk.agents import Agent
from google.adk.apps import App
from google.adk.tools import AgentTool, FunctionTool

from .tools import crash, demolish, draw, linger

parrot = Agent(name="parrot", model="gemini-flash-latest", description="Repeats")
tools = [AgentTool(parrot), crash, draw, linger, FunctionTool(demolish, require_confirmation=True)]
app = App(name="shop", root_agent=Agent(name="foreman", model="gemini-flash-latest", tools=tools))
