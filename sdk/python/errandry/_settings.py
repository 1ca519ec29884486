"""Finding the hub and a token, by the same rules as the command line."""

import os
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from ._errors import Misconfigured, Unreachable
from ._options import FilePath, Names, listed

DEFAULT_URL = "http://127.0.0.1:7420"
START_ONE = "Start one with `errandry serve`, or name another with ERRANDRY_URL or ERRANDRY_DATA."


@dataclass(frozen=True)
class Access:
    urls: tuple[str, ...]
    token: str | None = field(repr=False)
    # The data folder, if `urls` is its address alone. Its tokens go to no other.
    folder: Path | None


class Settings:
    """What was given, or else what the environment says."""

    def __init__(self, url: Names | None, token: str | None, data: FilePath | None, ca_file: FilePath | None) -> None:
        urls = url or variable("ERRANDRY_URL")
        self.urls = tuple(dict.fromkeys(normal(one) for one in ",".join(listed(urls)).split(","))) if urls else ()
        token = os.environ.get("ERRANDRY_TOKEN") if token is None else token
        self.token = None if token is None else checked(token, "the token")
        data = data or variable("ERRANDRY_DATA")
        self.named_folder = Path(data).absolute() if data else None
        self.ca_file = ca_file or variable("ERRANDRY_CA_FILE")

    def locate(self) -> Access:
        """It reads the folder anew, since a hub that starts may write another address there."""
        folder = self.named_folder or default_folder()
        try:
            address = kept(folder / "address")
        except Misconfigured:
            if not self.token:
                raise
            address = None
        own = normal(address) if address else None
        urls = self.urls or ((own,) if own else (DEFAULT_URL,) if self.token and not self.named_folder else ())
        if not urls:
            raise Unreachable(f"no hub has been started in {folder}\nhint: {START_ONE}")
        if self.token:
            return Access(urls, self.token, folder if urls == (own,) else None)
        if own in urls:
            return Access((own,), kept_token(folder / "operator.token"), folder)
        return Access(urls, None, None)


def variable(name: str) -> str | None:
    return os.environ.get(name) or None


def default_folder() -> Path:
    home = Path(os.path.expanduser("~"))
    if sys.platform == "darwin":
        return home / "Library/Application Support/errandry"
    given = Path(variable("XDG_DATA_HOME") or "")
    return (given if given.is_absolute() else home / ".local/share") / "errandry"


def normal(text: str) -> str:
    """An address that is wrong is not shown, since it may hold a password."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise Misconfigured(f"a hub's URL is http:// or https://, a host and perhaps a port, as in {DEFAULT_URL}")
    return str(url).rstrip("/")


def checked(token: str, source: str) -> str:
    """An empty token is most often a secret that was not filled in, so it never falls back to the operator's."""
    token = token.lstrip("\ufeff").strip()
    if not token:
        raise Misconfigured(f"{source} is empty. Give it a value, or leave it out to use the data folder's")
    if not all("!" <= character <= "~" for character in token):
        raise Misconfigured(f"{source} is not one word of printable ASCII")
    return token


def kept(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError) as error:
        raise Misconfigured(f"cannot read {path}: {error}. Run as its owner, or give a URL and a token") from None


def kept_token(path: Path) -> str | None:
    token = kept(path)
    return None if token is None else checked(token, f"the token in {path}")


def token_file(folder: Path | None, agent: str) -> Path | None:
    is_plain = agent.isascii() and agent.replace("-", "").replace("_", "").isalnum()
    return folder / "tokens" / f"{agent.lower()}.token" if folder and is_plain else None


def keep(path: Path, secret: str) -> None:
    """Replaces the file in one step, readable by its owner alone."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        print(secret, file=file)
    os.replace(file.name, path)
