"""Runs the programs as their users do."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import time

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("CORESCOPE_BUILD", ROOT / "build/test")).resolve()
SANITIZED = bool(os.environ.get("CORESCOPE_SANITIZE"))
CORESCOPE = BUILD / "corescope"
BURST = BUILD / "examples/burst"
WORKLOAD = BUILD / "examples/workload"
PROGRAMS = BUILD / "tests"
BUNDLED = ROOT / "examples/recording"
STUCK = BUILD / "examples/stuck"
WAITING = PROGRAMS / "waiting"
WITH_WAITS = ROOT / "tests/recordings/v1-waits"
STOLEN = ROOT / "tests/recordings/v1-stolen-core"
CPUS = sorted(os.sched_getaffinity(0))
# Tests count samples of short work, and want whole stacks however slow the build.
FAST = ["-F", 999, "--max-overhead", 0]


def run(*command, status=0, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=800, **options)
    assert result.returncode == status, result.stdout[-3000:] + result.stderr[-3000:]
    return result


def corescope(*arguments, **options):
    return run(CORESCOPE, *arguments, **options)


def answer(*arguments):
    return json.loads(corescope(*arguments, "--json").stdout)


def parse_folded(text):
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in text.splitlines())}


def folded(recording, *selection):
    return parse_folded(corescope("flame", recording, "--format", "folded", *selection).stdout)


def count(stacks, pattern=""):
    return sum(samples for stack, samples in stacks.items() if re.search(pattern, stack))


def share(stacks, pattern):
    assert count(stacks) >= 20, stacks
    return count(stacks, pattern) / count(stacks)


def gaps_of(info):
    return [gap for gap in info["gaps"] if gap["reason"] != "asleep"]


def between(start, end):
    return ["--from", f"@{start:.6f}", "--to", f"@{end:.6f}"]


def stop(process):
    process.terminate()
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 0, errors
    return errors


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not there")


def need_label(label):
    """Fails a test that CTest has put in the wrong group, because its need is hidden in a helper or a fixture."""
    assert os.environ.get("CORESCOPE_LABEL", label) == label, f"name the fixture `{label}` among the test's arguments"


def need_bpf(name="bpf"):
    check = next(check for check in answer("doctor", "--no-sampling")["checks"] if check["check"] == name)
    if not check["ok"]:
        pytest.skip(f"this host lacks {name}: {check['found']}")


def need_viewer():
    need(str(BUILD / "corescope-view"), "Xvfb")


def refusal(*arguments, status=1, **options):
    """The cause and the remedy in the one line that a failure prints."""
    result = corescope(*arguments, status=status, **options)
    lines = [line for line in result.stderr.splitlines() if "warning:" not in line]
    assert result.stdout == "" and len(lines) == 1
    return tuple(lines[0].split("; ", 1))


def perf_record(path, *arguments):
    """Only ever of a test's own command: perf writes stack memory to its file."""
    need_label("quiet")
    need("perf")
    if answer("doctor", "--no-sampling")["can_record"] != "machine":
        pytest.skip("this user may not sample the kernel; run with sudo")
    run("perf", "record", "-q", "-e", "cpu-clock", "-F", 999, "--no-buildid-cache", "-o", path, *arguments)
    return path
