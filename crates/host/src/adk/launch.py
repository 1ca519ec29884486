"""Loads an ADK folder in the user's Python, and serves it with the copy of the SDK that is beside this file.

It writes one line of JSON on stdout: null once the agent has loaded, or else the error and its fix. It then reads one line
on stdin, which says where to serve the agent. A Python that is too old must be able to parse this file.
"""

import json
import logging
import os
import sys
import traceback
from pathlib import Path
from typing import Any


class Unusable(Exception):
    """Its arguments are what is wrong, and what to do about it."""


def check_python() -> None:
    other = "or name another Python with ERRANDRY_PYTHON."
    if sys.version_info < (3, 11):  # noqa: UP036 - it is the user's Python
        raise Unusable(f"{sys.executable} is Python {sys.version.split()[0]}", f"Install 3.11 or later, {other}")
    try:
        import errandry._adk.framework  # noqa: F401 - it is only tried
    except ImportError as error:
        is_missing = error.name in ("google", "google.adk", "httpx", "pydantic", "pydantic_core")
        what = "has no google-adk" if is_missing else f"has a google-adk that is too old or broken ({error})"
        fix = f"Run `{sys.executable} -m pip install --upgrade google-adk`, {other}"
        raise Unusable(f"{sys.executable} {what}", fix) from None


def load(folder: Path) -> object:
    """With ADK's own loader, so that the folder means what it does to `adk run`."""
    from errandry._adk.framework import AgentLoader, App

    try:
        found = AgentLoader(str(folder.parent)).load_agent(folder.name)
        return found if isinstance(found, App) else App(name=folder.name, root_agent=found)
    except Exception as error:  # noqa: BLE001 - the folder's code may raise anything
        if str(error).startswith("No root_agent found"):
            fix = "Define `root_agent` in its agent.py. The folder must not have the name of an installed module."
            raise Unusable(f"{folder} has no root_agent", fix) from None
        traceback.print_exc()
        raise Unusable(
            f"{folder} does not load: {type(error).__name__}: {error}", "Correct that, and start it again."
        ) from None


def serve(app: object, place: dict[str, Any]) -> None:
    from errandry import AsyncClient, Error
    from errandry._adk.service import Service

    # The agent's own code may have set up logging in any way.
    log = logging.getLogger("errandry")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.ERROR if place["is_trial"] else logging.INFO)
    log.propagate = False
    client = AsyncClient(place["urls"], token=place["token"], ca_file=place["ca_file"])
    try:
        Service(app, Path(place["storage"])).serve(place["name"], client)
    except Error as error:
        sys.exit(f"error: {error}")


def main() -> None:
    # What the agent prints goes to stderr, and it has nothing to read.
    orders, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        check_python()
        app = load(Path(sys.argv[1]))
    except Unusable as error:
        print(json.dumps(error.args), file=reports, flush=True)
        sys.exit(1)
    print("null", file=reports, flush=True)
    serve(app, json.loads(orders.readline()))


if __name__ == "__main__":
    main()
