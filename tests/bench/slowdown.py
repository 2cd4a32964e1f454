"""How much slower a server gets while a profiler runs.

A machine's speed drifts by far more than the effect, so one client runs throughout, and hundreds of short rounds
each give one turn to no profiler, to corescope and to perf, in shuffled order. Turns are compared within a round.

Both profilers stay warm. Between its turns a profiler is stopped and its events are disabled, so whatever it owes
at the end of a turn is done in its own next turn, and never in a neighbour's. The hooks that time waits are detached
too. Two errors remain:
- Work that follows the clock, such as reading counters, falls due between turns too, and is crowded into them.
  That overstates the slowdown, by about the excess of CPU time that is printed.
- The kernel's hooks for perf events stay patched in while the events are disabled, so every turn pays for them.
"""

import bisect
import collections
import math
import os
import random
import signal
import statistics
import subprocess
import time

import loads
from measuring import BUILD, Recorder, report
from switching import Profiler

SECONDS = float(os.environ.get("CORESCOPE_SLOWDOWN_SECONDS", 240))
# Long enough for twenty samples a CPU and for a 99th percentile, and short beside the machine's drift.
TURN_SECONDS = 0.2
WARM_UP_SECONDS = 10
STEADY_SECONDS = 10

Turn = collections.namedtuple("Turn", "throughput p99")


class RedisClient:
    """tests/programs/redis_client.cpp, which sums up each turn itself."""

    def __init__(self, process):
        self.process, self.summaries = process, []

    def mark(self):
        self.process.stdin.write(b".")
        self.summaries.append(Turn(*map(float, self.process.stdout.readline().split())))

    def turns(self):
        return self.summaries[1::2]


class Pgbench:
    """Finds the turns afterwards, in pgbench's log of every transaction."""

    def __init__(self, folder):
        self.folder, self.marks = folder, []

    def mark(self):
        self.marks.append(time.time_ns() // 1000)

    def turns(self):
        (path,) = self.folder.glob("transactions.*")
        latencies = [[] for _ in self.marks]
        with path.open() as log:
            for line in log:
                if not line.endswith("\n"):
                    break
                _, _, latency, _, seconds, microseconds = line.split()
                period = bisect.bisect(self.marks, int(seconds) * 1_000_000 + int(microseconds))
                if period == len(self.marks):
                    break
                latencies[period].append(int(latency))
        return [Turn(len(turn) / (end - start) * 1e6, sorted(turn)[len(turn) * 99 // 100] if turn else 0)
                for start, end, turn in zip(self.marks[::2], self.marks[1::2], latencies[1::2])]


def take_turn(client, profiler):
    """The profiler's threads run only between the client's two marks."""
    if profiler:
        profiler.switch(True)
    client.mark()
    if profiler:
        os.kill(profiler.pid, signal.SIGCONT)
    time.sleep(TURN_SECONDS)
    if profiler:
        os.kill(profiler.pid, signal.SIGSTOP)
    client.mark()
    if profiler:
        profiler.switch(False)


def take_rounds(client, profilers):
    """The order of the turns, and for each profiler the share of a core that it uses left on, and in its turns."""
    def cpu_seconds():
        return {name: profiler.cpu_seconds() for name, profiler in profilers.items()}

    warm = cpu_seconds()
    time.sleep(STEADY_SECONDS)
    for profiler in profilers.values():
        os.kill(profiler.pid, signal.SIGSTOP)
        profiler.switch(False)
    steady = cpu_seconds()
    names = ["none", *profilers]
    rounds = max(2, round(SECONDS / TURN_SECONDS / len(names)))
    order = [name for _ in range(rounds) for name in random.sample(names, len(names))]
    for name in order:
        take_turn(client, profilers.get(name))
    for name, profiler in profilers.items():
        assert profiler.event_numbers() == profiler.numbers, f"{name} has opened new events, which were not switched"
    return order, {name: ((steady[name] - warm[name]) / STEADY_SECONDS, (end - steady[name]) / rounds / TURN_SECONDS)
                   for name, end in cpu_seconds().items()}


def report_mean(what, percentages, at_most=None):
    margin = 1.96 * statistics.stdev(percentages) / math.sqrt(len(percentages))
    mean = statistics.mean(percentages)
    report(f"{what} (95%: {mean - margin:+.2f} to {mean + margin:+.2f})", mean, "%", at_most=at_most)


def compare(folder, server, client):
    perf = ["perf", "record", "-q", "-e", "cpu-clock", "--no-buildid-cache", "-o", folder / "perf.data",
            "-a", "-g", "-F", "99"]
    with Recorder(folder) as recorder, loads.all_running(perf) as (theirs,):
        time.sleep(WARM_UP_SECONDS)
        with Profiler(recorder.process.pid) as corescope, Profiler(theirs.pid) as perf_record:
            order, costs = take_rounds(client, {"corescope": corescope, "perf -g": perf_record})
    turns = collections.defaultdict(list)
    for name, turn in zip(order, client.turns(), strict=True):
        turns[name].append(turn)
    alone = turns["none"]
    throughput = statistics.mean(turn.throughput for turn in alone)
    report(f"{server}, {len(alone)} rounds: with no profiler", round(throughput), "a second")
    report("the same: p99, in the median turn", float(statistics.median(turn.p99 for turn in alone)), "µs")
    for name, (left_on, in_turns) in costs.items():
        pairs = list(zip(alone, turns[name]))
        report_mean(f"{name}: less throughput",
                    [100 * (off.throughput - on.throughput) / throughput for off, on in pairs],
                    at_most=1 if name == "corescope" else None)
        # Logarithms, so that the few turns in which the machine stalls do not decide the mean.
        report_mean(f"{name}: longer p99", [100 * math.log(on.p99 / off.p99) for off, on in pairs if on.p99 * off.p99])
        report(f"{name}: its own CPU time, left on", 100 * left_on, "% core")
        report(f"{name}: the excess over that in its turns", 100 * (in_turns - left_on), "% core")


def slowdown(folder):
    """Redis, and PostgreSQL under pgbench's selects, each for CORESCOPE_SLOWDOWN_SECONDS (4 minutes)"""
    with loads.redis(folder) as path, subprocess.Popen([BUILD / "tests/redis-client", path], bufsize=0,
                                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        compare(folder, "Redis", RedisClient(process))
    # Selects wait for no disk, so that all the CPU time which a profiler takes shows in the throughput.
    with loads.postgresql() as pgbench, loads.all_running(
            [*pgbench, "--select-only", "--log", "--log-prefix", folder / "transactions"]):
        compare(folder, "PostgreSQL", Pgbench(folder))


BENCHMARKS = [slowdown]
