"""Types what a page shows."""

import os
import re
import shutil
from pathlib import Path

from harness import TOOLS
from processes import Process, Site

ROOT = Path(__file__).parents[4]
PACKAGES = "lib/python3.*/site-packages"


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


class Newcomer(Site):
    def __init__(self, home: Path, installed: Path) -> None:
        super().__init__(home)
        self.installed, self.data = installed, home / ".local/share/errandry"
        self.environment = {"HOME": str(home), "PATH": f"{home}/bin:{installed}/bin:{os.environ['PATH']}"}
        self.hub: Process | None = None

    def stand_in(self, name: str, script: str) -> None:
        """For a program that this machine lacks."""
        (self.home / "bin").mkdir(exist_ok=True)
        (self.home / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.home / "bin" / name).chmod(0o755)

    def take_example(self, name: str, packages: str | None = None) -> list[str]:
        """Copies it, and returns the lines that its page shows. `packages` stands in for its `pip install`."""
        shutil.copytree(ROOT / "examples" / name, self.home, dirs_exist_ok=True)
        if packages:
            self.environment["PYTHONPATH"] = str(next((TOOLS / packages).glob(PACKAGES)))
        [shown] = blocks(self.home / "README.md", "sh")
        return [line for line in shown.splitlines() if not (packages and line.startswith("pip install"))]

    def type(self, *lines: str) -> str:
        """Returns what they print. Each must succeed, and a hub takes a free port in place of the usual one."""
        printed = ""
        for line in lines:
            if " && errandry serve" in line:
                printed += self.type(*line.split(" && "))
            elif line.startswith("errandry serve"):
                port = self.url.rsplit(":", 1)[1] if (self.data / "address").exists() else 0
                self.hub = self.start("sh", "-c", f"exec {line.removesuffix('&')} --listen 127.0.0.1:{port}")
                self.hub.says("is listening")
            elif line.endswith("&"):
                self.start("sh", "-c", f"exec {line.removesuffix('&')}").says("is ready")
            else:
                process = self.start("sh", "-ec", line)
                assert process.finish() == 0, f"{line}\n{process.log}"
                printed += process.log
        return printed

    def change_a_file(self) -> None:
        # The home folder is the project too, and worktrees must lie outside that.
        self.environment["XDG_STATE_HOME"] = f"{self.home}-state"
        self.type("git init -q && echo 'x = 1' > app.py && git add app.py && echo 'print(x)' >> app.py")
