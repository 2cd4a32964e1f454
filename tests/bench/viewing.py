"""The window, on generated recordings of 96 CPUs."""

import contextlib
import os
import statistics
import subprocess
import time

from finding import DAY, HOUR, forget_spikes, seconds_of
from measuring import BUILD, CORESCOPE, INCIDENT, MEGABYTE, answer, generated, memory_of, report


@contextlib.contextmanager
def display(folder):
    # Without -noreset it refuses clients for a moment after each last one.
    server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0",
                               "1500x940x24"], stdout=subprocess.PIPE)
    try:
        yield dict(os.environ, DISPLAY=":" + server.stdout.readline().decode().strip(), XDG_STATE_HOME=str(folder))
    finally:
        server.terminate()
        server.wait()


def cpu_ticks(pid):
    return sum(map(int, open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[11:13]))


def rest(pid):
    """Waits until a second passes with no work."""
    before = -1
    while before != (before := cpu_ticks(pid)):
        time.sleep(1)


def launch(path, environment):
    """Seconds until the window has its lanes and a flame graph, which its title then names."""
    start = time.monotonic()
    window = subprocess.Popen([CORESCOPE, "view", path], env=environment)
    while subprocess.run(["xdotool", "search", "--name", "samples? - corescope"], env=environment,
                         capture_output=True).returncode != 0:
        assert window.poll() is None, "the window has ended"
        time.sleep(0.03)
    return window, time.monotonic() - start


def opening(folder):
    """From launch to the first picture under Xvfb, and the memory once the spikes are known"""
    with display(folder) as environment:
        for name, length, seconds, megabytes in ("an hour", HOUR, 1, 400), ("a day", DAY, 2, 1000):
            path, times = generated(length), []
            for last in False, False, True:
                forget_spikes(path)
                window, took = launch(path, environment)
                times.append(took)
                if last:
                    rest(window.pid)
                    report(f"{name}: memory", memory_of(window.pid) / MEGABYTE, "MB", at_most=megabytes)
                    before = cpu_ticks(window.pid)
                    time.sleep(10)
                    report(f"{name}: CPU in 10 s untouched", 10 * (cpu_ticks(window.pid) - before), "ms", at_most=10)
                window.terminate()
                window.wait()
            report(f"{name}: first picture", statistics.median(times), "s", at_most=seconds)


def times_of_frames(*arguments):
    lines = subprocess.check_output([BUILD / "tests/frames", *arguments], text=True)
    return {line.split()[0]: sorted(map(float, line.split()[1:])) for line in lines.splitlines()}


def frames(_):
    """The window's own work, with no OpenGL"""
    for name, length, screen in ("an hour", HOUR, "1500 940 1"), ("a day", DAY, "1500 940 1"), \
            ("an hour at 4K", HOUR, "3840 2160 2"):
        times = times_of_frames(generated(length), *screen.split())
        report(f"{name}: click to flame graph, median", statistics.median(times["click"]), "ms", at_most=50)
        report(f"{name}: click to flame graph, slowest of 40", times["click"][-1], "ms", at_most=50)
        report(f"{name}: a frame while zooming, 99th percentile", times["frame"][-7], "ms", at_most=8)
        report(f"{name}: first look at an hour of all CPUs", times["sketch"][0], "ms")
        report(f"{name}: its whole flame graph", times["hour"][0], "ms", at_most=500)


def timeline(_):
    """A timeline that fills the window, on an hour of 96 CPUs and 2,000 threads, with no OpenGL"""
    for owners in "cpus", "threads":
        for screen in "1280 720 1", "3840 2160 2":
            times = times_of_frames(generated(HOUR, 2000), *screen.split(), owners)
            name = f"{times['rows'][0]:.0f} rows of {owners} at {'x'.join(screen.split()[:2])}"
            report(f"{name}: the first picture of the hour", times["first"][0], "ms")
            report(f"{name}: zoom to picture, median", statistics.median(times["zoom"]), "ms", at_most=100)
            report(f"{name}: zoom to picture, slowest of {len(times['zoom'])}", times["zoom"][-1], "ms", at_most=100)
            report(f"{name}: a frame while zooming, 99th percentile", times["frame"][-7], "ms", at_most=8)


def one_second(folder):
    """`flame --cpu --at` on 11 million samples, against `perf report --cpu --time` on the incident's 185,000"""
    path = generated(1200)
    at = answer("info", path)["start"] + 890
    for name in "perf.data", "kallsyms":
        subprocess.run(["zstd", "-qd", INCIDENT / f"{name}.zst", "-o", folder / name], check=True)
    perf = ["perf", "report", "-f", "--stdio", "-i", folder / "perf.data", "--kallsyms", folder / "kallsyms", "--cpu",
            "21", "--time", "100,101"]
    theirs = seconds_of(*perf[1:], program=perf[0], rounds=9)
    ours = seconds_of("flame", path, "--cpu", 21, "--at", f"@{at}", rounds=9)
    report("perf report", 1000 * theirs, "ms")
    report("corescope flame", 1000 * ours, "ms")
    report("faster by", theirs / ours, "x", at_least=3)


BENCHMARKS = [opening, frames, timeline, one_second]
