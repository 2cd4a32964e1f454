"""Stacks, CPU time and bytes, with perf beside us."""

import collections
import os
import subprocess
import tempfile
import time

import loads
from measuring import (CORESCOPE, MEGABYTE, NO_USER_STACK, Recorder, answer, cpu_seconds_of, perf_record, perf_stacks,
                       report)

COMPARISONS = 5

Comparison = collections.namedtuple("Comparison", "ours printing theirs our_samples their_samples")


def stacks(folder):
    """Stacks that reach their root, 10 s of each load at 999 Hz"""
    for comm, load in ("cc1plus", loads.compiler(folder)), ("python3", loads.python()), ("bash", loads.bash()):
        with Recorder(folder, "-F", 999) as recorder, loads.running(load) as (process,):
            subprocess.run(perf_record(folder, 10, "-a", "-g", "-F", "999"), check=True)
        own = ["--comm", comm] if comm == "cc1plus" else ["--pid", process.pid]
        everything = answer("flame", recorder.path, *own)["samples"]
        ours = answer("flame", recorder.path, *own, "--hide", NO_USER_STACK)
        rooted = sum(stack["samples"] for stack in ours["stacks"]
                     if stack["frames"][1] != "[truncated]" and
                     any(name.startswith(("__libc_start_main", "_dl_start", "_dl_init")) for name in stack["frames"]))
        theirs = [stack for stack in perf_stacks(folder) if stack.split()[0] == comm]
        report(f"{comm}: of {ours['samples']:,} stacks", 100 * rooted / ours["samples"], "%", at_least=99)
        report(f"{comm}: left out, being in exit or exec", 100 - 100 * ours["samples"] / everything, "%")
        report(f"{comm}: perf record -g", 100 * sum("__libc_start_main" in s for s in theirs) / len(theirs), "%")


def dwarf_record(folder):
    """perf's CPU seconds for 10 s of g++ on every core.

    perf writes stack memory to its file, so it follows only the load. It misses a child that is already running, so
    the load stands still until perf is attached."""
    held = ["sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *loads.compiler(folder)]
    with loads.running(*[held] * os.cpu_count()) as compilers:
        pids = [str(process.pid) for process in compilers]
        for process in compilers:
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        return cpu_seconds_of(perf_record(folder, 10, "--call-graph", "dwarf,32768", "-F", "999", "-p", ",".join(pids),
                                          first=f"kill -CONT {' '.join(pids)}"))


def compare_with_dwarf(folder):
    """Each tool records the first 10 s of the same load at 999 Hz, with its start-up."""
    recording = tempfile.mkdtemp(dir=folder)
    with loads.compilers(folder):
        ours = cpu_seconds_of([CORESCOPE, "record", "-q", "-o", recording, "-F", 999, "-d", "10s"])
    printing = cpu_seconds_of([CORESCOPE, "flame", recording, "--format", "folded"], stdout=subprocess.DEVNULL)
    theirs = dwarf_record(folder)
    with open(folder / "script", "wb") as script:
        theirs += cpu_seconds_of(["perf", "script", "--no-inline", "-i", folder / "perf.data"], stdout=script)
    return Comparison(ours, printing, theirs, answer("info", recording)["samples"],
                      (folder / "script").read_bytes().count(b"\n\n"))


def cpu(folder):
    """CPU time, with a g++ loop on every core"""
    with loads.compilers(folder), Recorder(folder, "-F", 999) as recorder:
        used, selection = recorder.steady_cost(15, 30)
    samples = answer("flame", recorder.path, *selection)["samples"]
    report("999 Hz, 30 s after a warm-up of 15 s: per busy sample", used / samples * 1e6, "µs", at_most=4)

    runs = [compare_with_dwarf(folder) for _ in range(COMPARISONS)]
    runs.sort(key=lambda run: run.theirs / run.ours)
    worst, best = runs[0], runs[-1]
    report(f"10 s with start-up, worst of {COMPARISONS}: record, {worst.our_samples:,} samples", worst.ours, "s")
    report(f"the same: perf's dwarf,32768 and perf script, {worst.their_samples:,} samples", worst.theirs, "s")
    report("perf's CPU time over ours", worst.theirs / worst.ours, "times", at_least=10)
    report("the same, with flame --format folded added to ours", worst.theirs / (worst.ours + worst.printing), "times")
    report("perf's CPU time over ours, in the best run", best.theirs / best.ours, "times")


def default_rate(folder):
    """The default rate, with a g++ loop on every core"""
    with loads.compilers(folder), Recorder(folder) as recorder:
        used, _ = recorder.steady_cost(15, 60)
        report("CPU time, 60 s after a warm-up of 15 s: of each core", 100 * used / 60 / os.cpu_count(), "%",
               at_most=0.15)
        report("peak memory, rings included", recorder.memory() / MEGABYTE, "MB", at_most=64)


def size(folder):
    """Bytes a sample, 40 s of a g++ loop on every core at 999 Hz, both tools at once"""
    with loads.compilers(folder), Recorder(folder, "-F", 999, "--no-counters") as recorder:
        subprocess.run(perf_record(folder, 40, "-a", "-g", "-z", "-F", "999"), check=True)
    info = answer("info", recorder.path)
    ours = info["bytes"] / info["samples"]
    theirs = (folder / "perf.data").stat().st_size / len(perf_stacks(folder))
    report("corescope, with whole stacks and names", ours, "bytes")
    report("perf record -g -z, with neither", theirs, "bytes")
    report("ours over perf's", ours / theirs, "times", at_most=1)


def report_five_minutes(folder, limit):
    with Recorder(folder) as recorder:
        time.sleep(300)
    info = answer("info", recorder.path)
    idle = 100 * info["kinds"]["idle"] / info["samples"]
    everything, counters = info["bytes"] / info["samples"], info["bytes_by_section"]["counters"] / info["samples"]
    report(f"{info['samples']:,} samples, {idle:.1f}% of them idle: each, with everything", everything, "bytes")
    report("the counters' part", counters, "bytes")
    report("the rest", everything - counters, "bytes", at_most=limit)


def size_idle(folder):
    """Bytes a sample, five minutes of an idle machine"""
    report_five_minutes(folder, 1)


def size_service(folder):
    """Bytes a sample, five minutes of nginx and wrk"""
    with loads.web_service(folder):
        report_five_minutes(folder, 4)


BENCHMARKS = [stacks, cpu, default_rate, size, size_idle, size_service]
