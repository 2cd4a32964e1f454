"""Loads that are hard on a recorder. Each runs in rounds, on a thread of its own."""

import collections
import concurrent.futures
import contextlib
import os
import pathlib
import re
import shutil
import subprocess
import threading
import time

from measuring import BUILD

PROGRAMS = BUILD / "tests"
NODE_COMM = "new-node"
NODE_SCRIPT = "for (const end = Date.now() + 150; Date.now() < end;) JSON.parse(JSON.stringify(process.versions))"
# The header of an ELF note that holds a build id of 20 bytes.
BUILD_ID_NOTE = re.compile(rb"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0")

Load = collections.namedtuple("Load", "period run_once")


@contextlib.contextmanager
def repeating(*loads):
    """Starts a round of each load once a period, or at once if it is behind. Yields the rounds done by each."""
    stop, rounds = threading.Event(), [0] * len(loads)

    def repeat(index, load):
        start = time.monotonic()
        while not stop.wait(start + rounds[index] * load.period - time.monotonic()):
            load.run_once()
            rounds[index] += 1

    with concurrent.futures.ThreadPoolExecutor(len(loads)) as pool:
        futures = [pool.submit(repeat, *pair) for pair in enumerate(loads)]
        try:
            yield rounds
        finally:
            stop.set()
    for future in futures:
        future.result()


def run(*command):
    """Also removes the perf map that the command may have written."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    process.wait()
    pathlib.Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
    assert process.returncode == 0, f"{command} failed"


def new_builds(original, link, arguments, kept):
    """A function that runs a new copy of `original`, with a new build id, under the name `link`.

    The newest `kept` copies stay, as a build's output does for a while."""
    with open(original, "rb") as file:
        offset = BUILD_ID_NOTE.search(file.read(1 << 16)).end()
    copies = collections.deque()

    def run_once():
        copy = link.with_name(f"{link.name}-{time.monotonic_ns()}")
        # In a child: a file that we had open for writing while another thread forked could not be executed.
        subprocess.run(["sh", "-c", 'cp "$1" "$2" && dd of="$2" bs=1 seek="$3" conv=notrunc status=none', "sh",
                        original, copy, str(offset)], input=os.urandom(20), check=True)
        copies.append(copy)
        link.unlink(missing_ok=True)
        link.symlink_to(copy)
        run(link, *arguments)
        if len(copies) > kept:
            copies.popleft().unlink()

    return run_once


def new_nodes(folder):
    return Load(0.5, new_builds(shutil.which("node"), folder / NODE_COMM, ["-e", NODE_SCRIPT], kept=8))


def huge_binaries(folder):
    """Two million symbols, in 450 MB."""
    run(PROGRAMS / "many-symbols", "write", 2_000_000, folder / "many-symbols")
    return Load(30, new_builds(folder / "many-symbols", folder / "huge", ["spin", 4000], kept=1))


def everything(folder):
    def hostile(period, *arguments):
        return Load(period, lambda: run(PROGRAMS / "hostile", *arguments))

    return [new_nodes(folder), huge_binaries(folder),
            hostile(60, "churn-anonymous", 600_000, 10_000), hostile(60, "churn-file", 600_000, 10_000),
            hostile(30, "mappings", 60_000, 1000), hostile(60, "perf-map", 3_000_000, 4000),
            hostile(20, "threads", 2000, 1000), hostile(70, "vfork", 1, 70_000),
            Load(10, lambda: run(PROGRAMS / "churn", 1000, 100, "true"))]
