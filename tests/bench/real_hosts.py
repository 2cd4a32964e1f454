"""The recorder at its defaults, beside real services and beside programs that are hard on it."""

import os
import re
import time

import hostile_loads
import loads
from measuring import BUILD, MEGABYTE, NO_USER_STACK, Recorder, answer, report

# It has no frame pointers, so its stacks are whole only while the recorder unwinds.
BYSTANDER = [BUILD / "tests/spin-old", "86400000"]
BUDGET_MEGABYTES = 256
SOAK_SECONDS = float(os.environ.get("CORESCOPE_SOAK_SECONDS", 1800))
DAY = 86400


def covered_seconds(spans):
    total, reached = 0, 0
    for start, end in sorted((span["start"], span["end"]) for span in spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def report_degraded(info, at_most=None):
    """A moment counts if it is degraded on any CPU."""
    def percent(spans):
        return 100 * covered_seconds(spans) / (info["end"] - info["start"])

    report("time degraded", percent(info["degraded"]), "%", at_most=at_most)
    for cause in sorted({span["cause"] for span in info["degraded"]}):
        spans = [span for span in info["degraded"] if span["cause"] == cause]
        report(f"the same, by {cause} ({sum(span['samples'] for span in spans):,} samples)", percent(spans), "%")


def percent_of_stacks(path, pattern, *selection):
    profile = answer("flame", path, *selection)
    assert profile["samples"], f"there are no samples of {selection}"
    matching = sum(stack["samples"] for stack in profile["stacks"] if re.search(pattern, ";".join(stack["frames"])))
    return 100 * matching / profile["samples"]


def report_bystander(path, process):
    report("the bystander's stacks that are whole",
           percent_of_stacks(path, "_start;.*main;spin_old", "--pid", process.pid), "%", at_least=99)


def report_whole(what, path, *selection, at_least=None):
    profile = answer("flame", path, "--hide", NO_USER_STACK, *selection)
    report(f"{what}: whole stacks, of {profile['samples']:,}", 100 - 100 * profile["truncated"] / profile["samples"],
           "%", at_least=at_least)


def mixed(folder):
    """The defaults beside PostgreSQL, Redis, nginx and a g++ loop, all as busy as they can be, for 90 s"""
    with loads.services(folder), Recorder(folder) as recorder:
        used, _ = recorder.steady_cost(15, 75)
        report("CPU time, 75 s after a warm-up of 15 s", 100 * used / 75, "% core")
        report("CPU time, with the warm-up", 100 * recorder.cpu_seconds() / 90, "% core")
        report("peak memory, rings included", recorder.memory() / MEGABYTE, "MB", at_most=BUDGET_MEGABYTES)
    info = answer("info", recorder.path)
    report(f"{info['samples']:,} samples: each, with everything", info["bytes"] / info["samples"], "bytes")
    # An overestimate: each segment stores its names once, and this one is shorter than the default.
    report(f"a day of {len(info['cpus'])} CPUs, at this rate",
           info["bytes"] / (info["end"] - info["start"]) * DAY / MEGABYTE, "MB")
    report_whole("all programs", recorder.path)
    report_degraded(info, at_most=1)


def new_binaries(folder):
    """A copy of node with a new build id twice a second for 40 s, beside a bystander with no frame pointers"""
    seconds = 40
    with loads.all_running(BYSTANDER) as (bystander,), Recorder(folder) as recorder:
        with hostile_loads.repeating(hostile_loads.new_nodes(folder)) as rounds:
            time.sleep(seconds)
        report("new binaries a second", rounds[0] / seconds, "", at_least=1.9)
        report("CPU time", 100 * recorder.cpu_seconds() / seconds, "% core")
        report("peak memory, rings included", recorder.memory() / MEGABYTE, "MB", at_most=BUDGET_MEGABYTES)
    report_bystander(recorder.path, bystander)
    # Neither the kernel's exec nor the dynamic linker runs any of node's code.
    report("node's own samples that have names",
           percent_of_stacks(recorder.path, r"\b(node|v8)::", "--comm", hostile_loads.NODE_COMM,
                             "--hide", f"{NO_USER_STACK}|execve|^_dl_start"), "%")
    report_degraded(answer("info", recorder.path), at_most=1)


def peak_memory(recorder, seconds):
    """The kernel's own high-water mark, which misses no short peak, from now until `seconds` later."""
    with open(f"/proc/{recorder.process.pid}/clear_refs", "w") as control:
        control.write("5")
    time.sleep(seconds)
    return recorder.memory() / MEGABYTE


def soak(folder):
    """The defaults beside the services and all the hostile programs, for CORESCOPE_SOAK_SECONDS (30 minutes)"""
    hostile = hostile_loads.everything(folder)
    with loads.services(folder), loads.all_running(BYSTANDER) as (bystander,), Recorder(folder) as recorder, \
            hostile_loads.repeating(*hostile) as rounds:
        peaks = [peak_memory(recorder, SOAK_SECONDS / 3) for _ in range(3)]
        report("CPU time", 100 * recorder.cpu_seconds() / SOAK_SECONDS, "% core")
        report("new binaries a second", rounds[0] / SOAK_SECONDS, "")
    report("peak memory, rings included", max(peaks), "MB", at_most=BUDGET_MEGABYTES)
    report(f"peak of the last third, over the middle third's {peaks[1]:.0f} MB", peaks[2] / peaks[1], "times",
           at_most=1.1)
    info = answer("info", recorder.path)
    gaps = [gap for gap in info["gaps"] if gap["reason"] != "asleep"]
    report("gaps", len(gaps) + len(info["recorded"]) - 1, "", at_most=0)
    report(f"of {info['samples']:,} samples: lost", info["lost"], "", at_most=0)
    report_bystander(recorder.path, bystander)
    for comm in "postgres", "redis-server", "nginx", "cc1plus":
        report_whole(comm, recorder.path, "--comm", comm, at_least=99)
    report("the huge binary's samples that name its hot function",
           percent_of_stacks(recorder.path, "hot_function", "--comm", "huge", "--hide", NO_USER_STACK), "%")
    report_degraded(info, at_most=1)


BENCHMARKS = [mixed, new_binaries, soak]
