"""What the README and the SDK's page show works, from the installed wheel."""

import re
import signal
from pathlib import Path

from newcomer import ROOT, Newcomer, blocks


def stand_in_coders(user: Newcomer) -> None:
    """Each repeats its prompt, and the first also writes a file."""
    agent = f"exec python {ROOT}/testing/bench/acp_agent.py"
    user.stand_in("claude-agent-acp", f"echo card > cards.txt; {agent}")
    user.stand_in("codex-acp", agent)


def test_the_main_job_runs_and_the_sdk_comes_from_the_wheel_with_its_types(user):
    main, tests, install = (line.split("#")[0].strip() for line in blocks(ROOT / "README.md", "sh")[0].splitlines())
    assert (tests, install) == ("cargo test --workspace", "pip install .")
    assert tests in (ROOT / ".ci/run").read_text()
    printed = user.type(main.replace("cargo run --", "errandry"))
    [shown] = blocks(ROOT / "README.md", "text")
    assert [line for line in shown.splitlines() if line != "…" and line not in printed] == []
    found = user.type("command -v errandry", "python -c 'import errandry; print(errandry.__path__[0])'").split()
    assert all(path.startswith(str(user.installed)) for path in found)
    user.type(f"test -f {found[1]}/py.typed")


def test_the_readmes_plan(user: Newcomer) -> None:
    (user.home / "ship.toml").write_text(blocks(ROOT / "README.md", "toml")[0])
    stand_in_coders(user)
    user.change_a_file()
    *running, applying = blocks(ROOT / "README.md", "sh")[1].splitlines()
    printed = user.type(*running)
    assert "==> fix <==\nFix what this review has found: Review the change" in printed
    assert not (user.home / "cards.txt").exists()
    user.type(applying.replace("ID", re.search(r"task apply ([\w-]+)", printed)[1]))
    assert (user.home / "cards.txt").read_text() == "card\n"


def test_the_pages_on_plans_schedules_and_budgets(user: Newcomer) -> None:
    plans, schedules, budgets = (ROOT / f"docs/{name}.md" for name in ["plans", "schedules", "budgets"])
    (user.home / "ship.toml").write_text(blocks(plans, "toml")[0])
    (user.home / "whole.toml").write_text("\n".join(blocks(plans, "toml")))
    agents = (ROOT / "examples/ship/errandry.toml").read_text() + "[agents.reviewer]\n"
    (user.home / "errandry.toml").write_text(agents + blocks(ROOT / "docs/settings.md", "toml")[2])
    stand_in_coders(user)
    user.type("errandry serve --config errandry.toml")
    assert "0 2 * * * in Europe/Helsinki" in user.type("errandry schedule list")
    assert "is sound, with 5 steps" in user.type("errandry plan check whole.toml")
    printed = user.type(*"".join(blocks(plans, "sh") + blocks(schedules, "sh") + blocks(budgets, "sh")).splitlines())
    for wanted in ["3 of 10 runs", "every 30m", "1 of 20 runs", "canceled 2 tasks", "codex is resumed"]:
        assert wanted in printed


def test_the_rest_of_the_readme(user):
    readme = ROOT / "README.md"
    [_, settings], [linter] = blocks(readme, "toml"), blocks(readme, "python")
    (user.home / "errandry.toml").write_text(settings)
    (user.home / "linter.py").write_text(linter)
    user.stand_in("claude-agent-acp", f"exec python {ROOT}/testing/bench/acp_agent.py")
    user.change_a_file()
    printed = user.type(*"".join(blocks(readme, "sh")[2:]).splitlines())
    for wanted in [
        "Review this diff",
        "Why is the total wrong?",
        '["+print(x)"]',
        "0 faults",
        "Gemini CLI is connected",
        "ok    my_agent loads",
    ]:
        assert wanted in printed
    user.hub.signal(signal.SIGINT)
    assert user.hub.finish() == 0
    assert "killed" not in user.hub.log


def test_the_guide(user):
    guide = ROOT / "docs/guide.md"
    assert blocks(guide, "bash")[0].endswith("pip install .\n"), "the wheel that is installed here is made by that"
    user.stand_in("browser", 'echo "$1" > "$HOME/opened"')
    user.environment["BROWSER"] = "browser"
    printed = user.type(*"".join(blocks(guide, "sh")).splitlines())
    for line in "".join(blocks(guide, "text")).splitlines():
        assert line in printed
    assert "ALL OF YOU" in printed and "*ll *f y**" in printed
    assert "/console/" in Path((user.home / "opened").read_text().strip().removeprefix("file://")).read_text()
    assert user.hub.finish() == 0


def test_the_sdks_page(user):
    user.type("errandry serve")
    shout, maths, caller, planner = blocks(ROOT / "docs/python.md", "python")
    for worker in [shout, maths]:
        user.start("python", "-c", worker).says("is ready")
    calling = user.start("python", "-c", caller)
    assert calling.finish() == 0
    assert calling.log.startswith("HELLO\n5.0\n{'shout': 'TO ALL'} {}\nmine")
    planning = user.start("python", "-c", planner)
    assert planning.finish() == 0
    assert planning.log == "complete {'first': 'HELLO', 'second': 'AGAIN: HELLO'} {}\n[('maths', 1), ('shout', 4)]\n"


def test_the_settings_that_the_container_and_the_manual_show(user):
    user.type(f"errandry serve --config {ROOT}/deploy/errandry.toml")
    assert user.type("errandry ask --to shout hello 2> /dev/null") == "HELLO"
    token = user.type("errandry token create count 2> /dev/null").strip()
    user.start("errandry", "work", "count", "--", "wc", "-w", ERRANDRY_URL=user.url, ERRANDRY_TOKEN=token).says(
        "is ready"
    )
    assert user.type("errandry ask --can count 'one two' 2> /dev/null") == "2\n"

    (user.home / "errandry.toml").write_text(blocks(ROOT / "docs/settings.md", "toml")[1])
    user.stand_in("claude-agent-acp", "cat")
    checking = "ANTHROPIC_API_KEY=a PLANNER_TOKEN=b errandry doctor"
    assert "ok    settings" in user.type("errandry new agents/my_agent", checking)
