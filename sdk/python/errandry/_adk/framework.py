"""All that is used of ADK, which is the user's own and no dependency of this package."""

# mypy: disable-error-code="import-not-found,import-untyped"

from google.adk.apps import App
from google.adk.artifacts.file_artifact_service import FileArtifactService
from google.adk.cli.utils.agent_loader import AgentLoader
from google.adk.events import Event
from google.adk.memory import InMemoryMemoryService
from google.adk.models import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai.types import Content, Part

__all__ = [
    "AgentLoader",
    "App",
    "BasePlugin",
    "Content",
    "Event",
    "FileArtifactService",
    "InMemoryMemoryService",
    "LlmResponse",
    "Part",
    "Runner",
    "SqliteSessionService",
]
