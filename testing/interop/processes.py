"""Hubs and workers that a test may freeze, kill and start again. All end with the test."""

import fcntl
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

from harness import BINARY, PATIENCE_SECONDS, until

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def bring_up_loopback(chore: str) -> None:
    """For a suite that may run only where there is no other network."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], f"run these with `cargo xtask {chore}`"
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


class Process:
    def __init__(self, command: list[str], environment: dict[str, str], home: Path, log: Path) -> None:
        self.log_file = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                command,
                env=environment,
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def says(self, text: str) -> None:
        until(lambda: self.popen.poll() is not None or text in self.log)
        assert text in self.log, self.log

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def finish(self) -> int:
        return self.popen.wait(PATIENCE_SECONDS)

    def kill(self) -> None:
        """With its whole group, and so with what a shell has left in the background."""
        try:
            os.killpg(self.popen.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.finish()


class Site:
    """A home folder, and the processes that run in it."""

    def __init__(self, home: Path) -> None:
        self.home, self.data = home, home / "data"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), "ERRANDRY_DATA": str(self.data)}
        self.processes: list[Process] = []

    def start(self, *command: str, **variables: str) -> Process:
        log = self.home / f".process-{len(self.processes)}.log"
        self.processes.append(Process(list(command), self.environment | variables, self.home, log))
        return self.processes[-1]

    def serve(self, *flags: str) -> Process:
        """On the port that the folder's hub had before, if any."""
        listen = self.url.split("//")[1] if (self.data / "address").exists() else "127.0.0.1:0"
        hub = self.start(BINARY, "serve", "--listen", listen, *flags)
        hub.says("is listening")
        return hub

    @property
    def url(self) -> str:
        return (self.data / "address").read_text().strip()

    @property
    def token(self) -> str:
        return (self.data / "operator.token").read_text().strip()

    def close(self) -> None:
        for process in self.processes:
            process.kill()
            print(f"--- {process.popen.args}\n{process.log[-3000:]}")
