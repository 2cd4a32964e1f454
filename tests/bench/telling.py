"""The follower: how soon a hook hears of a spike, and what that costs."""

import contextlib
import json
import os
import random
import statistics
import subprocess
import time

from measuring import BUILD, MEGABYTE, Recorder, answer, cpu_clock_of, generated, memory_of, reaped_seconds_of, report

NEIGHBOUR = "while :; do timeout --foreground 2.3 gzip -c /dev/urandom >/dev/null; sleep 1.4; done"
SPIN = "import time\nend = time.time() + {seconds}\nwhile time.time() < end: pass"


def child_named(parent, name):
    return int(subprocess.check_output(["pgrep", "-xP", str(parent), name]))


@contextlib.contextmanager
def running(*command):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        yield process
    finally:
        os.killpg(process.pid, 9)
        process.wait()


def noting_hook(folder):
    hook = folder / "hook"
    hook.write_text(f'#!/bin/sh\nexec cat >{folder}/"$(date +%s.%N)".json\n')
    hook.chmod(0o755)
    return hook


def noted_calls(folder):
    """When each came, and its spike."""
    return [(float(path.stem), json.loads(path.read_text())["spike"]) for path in sorted(folder.glob("*.json"))]


def hook_delay(folder):
    """From the start of an incident to the start of the hook, beside Redis under a light load and gzip"""
    hook = noting_hook(folder)
    client = ["redis-cli", "-s", str(folder / "redis.sock")]

    def python_for(seconds, name):
        (folder / name).symlink_to("/usr/bin/python3")
        return name, [folder / name, "-c", SPIN.format(seconds=seconds)]

    incidents = [("redis-server", [*client, "keys", "*a*b*c*d*"])]
    incidents += [python_for(seconds, f"job-{letter}") for seconds, letter in zip([0.6, 12, 0.6, 2, 12], "abcde")]
    incidents.insert(3, ("redis-server", [*client, "debug", "sleep", "2"]))
    with contextlib.ExitStack() as stack:
        stack.enter_context(running("redis-server", "--port", 0, "--unixsocket", client[-1], "--save", "",
                                    "--enable-debug-command", "yes"))
        time.sleep(1)
        subprocess.run([*client, "debug", "populate", "2000000"], check=True, stdout=subprocess.DEVNULL)
        stack.enter_context(running(*client, "-r", -1, "-i", 0.001, "incr", "visits"))
        stack.enter_context(running("bash", "-c", NEIGHBOUR))
        recorder = stack.enter_context(Recorder(folder, "--on-spike", hook, "--on-spike-burst", 100, "--metrics",
                                                "127.0.0.1:0"))
        began = time.time()
        time.sleep(20)
        staged = []
        for name, command in incidents:
            start = time.time()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            staged.append((name, start, time.time()))
            time.sleep(random.uniform(8, 11))
        live = child_named(child_named(recorder.process.pid, "corescope-watch"), "corescope-live")
        report("the live worker's CPU time, of one core", 100 * cpu_clock_of(live) / (time.time() - began), "%")
        report("its peak memory", memory_of(live) / MEGABYTE, "MB")
    calls = noted_calls(folder)
    delays = [[called - start for called, spike in calls
               if spike["process"] == name and spike["start"] < end and spike["end"] > start]
              for name, start, end in staged]
    firsts = [each[0] for each in delays if each]
    report(f"incidents that got a call, of {len(staged)}", len(firsts), "", at_least=len(staged))
    report("second calls for one incident", sum(map(len, delays)) - len(firsts), "", at_most=0)
    report("other calls", len(calls) - sum(map(len, delays)), "")
    report("delay, median", statistics.median(firsts), "s")
    report("delay, longest", max(firsts), "s", at_most=10)


def follower(folder):
    """The follower with neither metrics nor a hook, on this host, with a segment for each 20 s"""
    with running("bash", "-c", NEIGHBOUR), Recorder(folder, "--segment", "20s") as recorder:
        time.sleep(65)
        watch = child_named(recorder.process.pid, "corescope-watch")
        report("CPU time for a sealed segment", 1000 * (cpu_clock_of(watch) + reaped_seconds_of(watch)) / 3, "ms")
        report("resident memory in between", memory_of(watch, "VmRSS") / MEGABYTE, "MB")
        start = time.monotonic()
    report("the recorder's exit", 1000 * (time.monotonic() - start), "ms")


def follower_96(folder):
    """The follower's workers on 20 generated minutes of 96 CPUs"""
    seconds = 1200
    lines = subprocess.check_output([BUILD / "tests/follow", generated(seconds), noting_hook(folder)],
                                    text=True).splitlines()
    unusual = [spike for spike in answer("spikes", generated(seconds), "--top", 1000)["spikes"] if spike["unusual"]]
    calls = [spike for _, spike in noted_calls(folder)]
    told = sum(any(call["start"] < spike["end"] and spike["start"] < call["end"] for call in calls)
               for spike in unusual)
    report(f"told of the {len(unusual)} that `spikes` finds unusual", told, "")
    report("calls in all", len(calls), "")
    for worker in "sealed", "live":
        costs = [list(map(float, line.split()[1:])) for line in lines if line.startswith(worker)]
        report(f"{worker}: CPU time, of one core", 100 * sum(cpu for cpu, _ in costs) / seconds, "%",
               at_most=5 if worker == "live" else 1)
        report(f"{worker}: peak memory", max(memory for _, memory in costs) / MEGABYTE, "MB")


BENCHMARKS = [hook_delay, follower, follower_96]
