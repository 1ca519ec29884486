"""Real frameworks run the code of their pages in the manual, where there is no network but loopback."""

import json
import os
import re
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import BINARY, TOOLS, until
from processes import Process, Site, bring_up_loopback
from scripted_model import Model

PAGES = Path(__file__).parents[3] / "docs/frameworks"
NO_TELEMETRY = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "OTEL_SDK_DISABLED": "true",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}


@pytest.fixture(scope="session", autouse=True)
def loopback_only() -> None:
    bring_up_loopback("frameworks")


class Reader(Site):
    """Has a hub, and follows a page."""

    def __init__(self, home: Path, model: Model) -> None:
        super().__init__(home)
        self.environment |= NO_TELEMETRY | {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "scripted"}

    def open(self, page: str, packages: str, *hub_flags: str) -> list[str]:
        """Saves each block whose first line is a comment with a file's name, and returns the blocks of shell."""
        node = Path(shutil.which(os.environ["INTEROP_NODE"])).parent
        programs = [Path(BINARY).parent, TOOLS / packages / "bin", node, TOOLS / "frameworks/node_modules/.bin"]
        self.environment["PATH"] = os.pathsep.join([*map(str, programs), "/usr/bin", "/bin"])
        self.serve(*hub_flags)
        text = (PAGES / f"{page}.md").read_text().replace("http://127.0.0.1:7420", self.url)
        blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        for _, block in blocks:
            if named := re.match(r"# (\S+\.\w+)\n", block):
                (self.home / named[1]).write_text(block)
        return [block for language, block in blocks if language == "sh"]

    def type(self, lines: str) -> str:
        """Returns what the last line prints. A server is given time to listen before it is added."""
        for line in lines.splitlines():
            if port := re.search(r"agent add .*127\.0\.0\.1:(\d+)", line):
                self.wait_for(int(port[1]))
            if line.endswith("&"):
                started = self.start("sh", "-c", f"exec {line.removesuffix('&')}")
                if line.startswith("errandry"):
                    started.says("is ready")
            elif not line.startswith("pip install"):
                printed = self.finish(self.start("sh", "-ec", f"{{ {line}\n}} > .printed"))
        return printed

    def finish(self, process: Process) -> str:
        assert process.finish() == 0, f"{process.popen.args}\n{process.log}"
        return (self.home / ".printed").read_text().strip()

    def wait_for(self, port: int) -> None:
        def is_listening() -> bool:
            assert all(process.popen.poll() in (None, 0) for process in self.processes)
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        until(is_listening)

    def ask(self, arguments: str) -> dict:
        return json.loads(self.type(f"errandry ask --json {arguments} || true"))


@pytest.fixture
def model() -> Iterator[Model]:
    started = Model(needs_tools=False)
    yield started
    started.close()


@pytest.fixture
def reader(tmp_path: Path, model: Model) -> Iterator[Reader]:
    made = Reader(tmp_path, model)
    yield made
    made.close()
