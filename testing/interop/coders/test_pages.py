"""What the manual and the example show, on the real agents."""

import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, Model, Refusal, Reply, Request

if TYPE_CHECKING:
    from conftest import Project

ROOT = Path(__file__).parents[3]


def type_first_block(project, page):
    """The hub takes a free port in place of the usual one, and ID is the task that was said to have changes."""
    printed = ""
    for line in re.search(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)[1].splitlines():
        if line.endswith(" ID"):
            printed += project.shell(line.removesuffix("ID") + re.search(r"task apply ([\w-]+)", printed)[1])
        elif line.endswith("&"):
            project.start("sh", "-ec", line.removesuffix("&") + " --listen 127.0.0.1:0")
        else:
            printed += project.shell(line.replace("python ", f"PYTHONPATH={ROOT}/sdk/python {sys.executable} "))
    return printed


def test_the_manuals_first_lines_also_in_a_folder_that_connect_has_touched(project, model):
    model.script = lambda request: (
        "Two causes." if "Why" in request.prompt else f"Fixed: {'Two causes.' in request.body}"
    )
    printed = type_first_block(project, ROOT / "docs/coders.md")
    assert "Two causes." in printed and "Fixed: True" in printed and "offline" not in printed
    assert [agent["name"] for agent in project.call("agent", "list")["items"] if agent["capabilities"]] == [
        "claude",
        "codex",
        "gemini",
        "opencode",
    ]

    project.shell("errandry connect claude && errandry send claude-shop unread")
    model.script = lambda request: "I have checked my inbox." if "unread" in request.prompt else "The answer."
    assert project.call("ask", "claude", "What now?")["output"] == "The answer."
    assert "unread" in project.shell("errandry inbox --as claude-shop")


def test_one_vendor_implements_another_reviews_and_the_first_fixes(project: "Project", model: Model) -> None:
    def script(request: Request) -> Reply:
        if "exec_command" in request.tools:
            assert "Its author says: Subtracted the card." in request.prompt
            if not request.results:
                return request.shell("cat cart.py")
            return "The total can be negative." if "total -= card" in request.results[0] else "I see no change."
        if "The review: The total can be negative." in request.prompt:
            return "It stops at 0." if request.results else request.shell("echo 'total = max(0, total)' >> cart.py")
        return "Subtracted the card." if request.results else request.shell("echo 'total -= card' >> cart.py")

    model.script = script
    shutil.copytree(ROOT / "examples/ship", project.home, dirs_exist_ok=True)
    printed = type_first_block(project, project.home / "README.md")
    assert "+total -= card\n+total = max(0, total)\n" in printed
    assert (project.home / "cart.py").read_text() == "total = 0\ntotal -= card\ntotal = max(0, total)\n"
    [plan] = [task for task in project.call("task", "list")["items"] if task.get("steps")]
    assert [(step["agent"], step["output"]) for step in plan["output"]["steps"]] == [
        ("claude", "Subtracted the card."),
        ("codex", "The total can be negative."),
        ("claude", "It stops at 0."),
    ]
    assert (plan["spent"]["runs"], plan["spent"]["tokens"]) == (3, 6 * (INPUT_TOKENS + OUTPUT_TOKENS))


def test_review_by_several_models(project, model):
    shutil.copytree(ROOT / "examples/review", project.home, dirs_exist_ok=True)
    project.shell("echo 'print(total)' >> cart.py")
    model.script = lambda request: f"I found {request.prompt.count('+print(total)')} fault."
    assert type_first_block(project, project.home / "README.md").count("I found 1 fault.") == 3

    model.script = lambda request: Refusal(401) if "exec_command" in request.tools else "Nothing new."
    partial = project.shell(f"! git diff | PYTHONPATH={ROOT}/sdk/python {sys.executable} review.py")
    assert (partial.count("Nothing new."), partial.count("No review")) == (2, 1)
    assert "not_signed_in" in project.call("agent", "show", "codex")["fault"]
