"""FastMCP on both transports and as a client, and the official filesystem server on stdio."""

import json
import os
import signal
from pathlib import Path

from harness import until


def test_fastmcps_values_come_unwrapped(reader):
    on_stdio, over_http, calling = reader.open("fastmcp", "fastmcp")
    assert [json.loads(reader.type(lines)) for lines in [on_stdio, over_http, calling]] == [["Oslo", "Bergen"]] * 3
    assert [reader.ask(f"--to {name} Atlantis")["output"] for name in ["atlas", "far-atlas"]] == [[], []]


def test_the_filesystem_server_stays_up_and_is_started_again(reader):
    reader.open("fastmcp", "fastmcp")
    notes, pids = reader.home / "notes", reader.home / "pids"
    notes.mkdir()
    reader.type("errandry work files --mcp -- sh -c 'echo $$ >> pids; exec mcp-server-filesystem notes' &\ntrue")
    agent = json.loads(reader.type("errandry agent show files --json"))
    assert {"read_text_file", "write_file"} <= set(agent["capabilities"]) & {tool["name"] for tool in agent["tools"]}

    note = json.dumps({"path": str(notes / "a.txt"), "content": "hei på deg"})
    assert reader.ask(f"--can write_file --input-json '{note}'")["state"] == "completed"
    reading = f"--can read_text_file {notes}/a.txt"
    assert reader.ask(reading)["output"] == {"content": "hei på deg"}
    assert "Access denied" in reader.ask(f"--can read_text_file {pids}")["error"]["message"]

    [first] = map(int, pids.read_text().split())
    os.kill(first, signal.SIGKILL)
    until(lambda: len(pids.read_text().split()) == 2)
    assert reader.ask(reading)["output"] == {"content": "hei på deg"}

    [worker] = (it for it in reader.processes if "work files" in it.popen.args[-1])
    worker.signal(signal.SIGTERM)
    assert worker.finish() == 0
    second = Path(f"/proc/{pids.read_text().split()[1]}/stat")
    until(lambda: not second.exists() or ") Z " in second.read_text())
