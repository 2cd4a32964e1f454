"""Starts and ends the programs of a staged incident."""

import contextlib
import os
import pathlib
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from typing import Callable


@dataclass
class Incident:
    """What a case makes happen, and the answer that an engineer on call would need."""

    # Returns when the incident is over. If it returns a pid, that process must be named as the waker.
    trigger: Callable[[], object]
    # Regular expressions for the keys of those names.
    process: str
    function: str
    state: str = "running"
    # If given, `explain --comm` of this service must name the same cause.
    victim: str | None = None


class Stage:
    """A folder, and the programs that run in it. Servers listen on the loopback or on a socket in that folder."""

    def __init__(self) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = pathlib.Path(self.scratch.name)
        self.folder.chmod(0o777)
        self.children: list[subprocess.Popen] = []

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_: object) -> None:
        for child in reversed(self.children):
            for number in signal.SIGCONT, signal.SIGTERM:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, number)
            child.wait()
        self.scratch.cleanup()

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def run(self, command: str) -> str:
        return subprocess.run(["bash", "-c", command], check=True, cwd=self.folder, stdout=subprocess.PIPE,
                              text=True).stdout

    def start(self, command: str) -> subprocess.Popen:
        self.children.append(subprocess.Popen(["bash", "-c", command], cwd=self.folder, start_new_session=True,
                                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        return self.children[-1]

    def wait_for(self, command: str) -> None:
        self.run(f"for i in $(seq 400); do ({command}) >/dev/null 2>&1 && exit; sleep .1; done; exit 1")

    def web(self, command: str, rate: int = 30) -> str:
        """Starts `command`, with a free port for PORT, and asks for / at that rate. Returns the server's URL."""
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        self.start(command.replace("PORT", str(port)))
        url = f"http://127.0.0.1:{port}"
        self.wait_for(f"curl -sf {url}/")
        self.start(f"exec curl -s --rate {rate}/s '{url}/?[1-999999]'")
        return url
