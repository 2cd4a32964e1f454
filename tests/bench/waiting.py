"""What recording waits costs, and how right their totals are."""

import contextlib
import os
import random
import statistics
import subprocess
import time

import loads
from measuring import BUILD, MEGABYTE, Recorder, answer, report
from switching import Profiler

WAITING = BUILD / "tests/waiting"
OFFCPUTIME = "/usr/sbin/offcputime"
SETTLING_SECONDS = 2


def switch_cost(folder):
    """Two threads on one CPU pass a byte through pipes, in 300 rounds of a turn alone and one with each profiler"""
    def microseconds_with(profiler):
        if profiler:
            profiler.switch(True)
        player.stdin.write(b".")
        nanoseconds = int(player.stdout.readline())
        if profiler:
            profiler.switch(False)
        return nanoseconds / 1000

    command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), WAITING, "ping-pong", "10000"]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as player, \
            Recorder(folder) as recorder, loads.all_running([OFFCPUTIME]) as (peer,):
        time.sleep(SETTLING_SECONDS)
        with Profiler(recorder.process.pid) as corescope, Profiler(peer.pid) as offcputime:
            corescope.switch(False)
            offcputime.switch(False)
            rounds = [{one: microseconds_with(one) for one in random.sample([None, corescope, offcputime], 3)}
                      for _ in range(300)]
    ours, theirs = (statistics.median(turns[one] - turns[None] for turns in rounds) for one in (corescope, offcputime))
    report("a switch with no profiler", statistics.median(turns[None] for turns in rounds), "µs")
    report("more with the whole recorder, in the median round", ours, "µs", at_most=0.4)
    report("more with offcputime", theirs, "µs")
    report("offcputime's, divided by ours", theirs / ours, "times", at_least=5)


def report_totals(folder, load):
    with load, Recorder(folder) as recorder:
        time.sleep(SETTLING_SECONDS)
        printed = subprocess.run([WAITING, "timed-long", "1000"], check=True, capture_output=True, text=True).stdout
    profile = answer("flame", recorder.path, "--state", "waiting", "--comm", "waiting")
    for line in sorted(printed.splitlines(), key=lambda line: (len(line.split()[0]), line)):
        function, in_calls, on_cpu = line.split()
        recorded = sum(one["weight"] for one in profile["stacks"] if f"waiting::{function}" in one["frames"]) / 1e9
        in_calls, off_cpu = float(in_calls), float(in_calls) - float(on_cpu)
        report(f"{function}: error against its {off_cpu:.2f} s off the CPU", 100 * abs(recorded / off_cpu - 1), "%",
               at_most=5)
        report(f"    and against the {in_calls:.2f} s in its calls", 100 * abs(recorded / in_calls - 1), "%",
               at_most=5)


def wait_totals(folder):
    """A program that times its own waits from 20 µs to 10 s, a second or more of each: alone, then beside servers"""
    report_totals(folder, contextlib.nullcontext())
    print("  Beside the loads of `mixed`:")
    report_totals(folder, loads.services(folder))


def bytes_with_and_without(folder, what, seconds=60):
    """Both recorders run at once, and so see the same load."""
    with Recorder(folder) as with_waits, Recorder(folder, "--waits", "off") as without:
        time.sleep(seconds)
    ours, plain = (answer("info", recorder.path)["bytes"] for recorder in (with_waits, without))
    report(f"{what}: {ours:,} bytes with waits, divided by those without", ours / plain, "times", at_most=2)


def wait_bytes(folder):
    """Each server under its client for a minute"""
    with loads.postgresql() as pgbench, loads.all_running(pgbench):
        bytes_with_and_without(folder, "PostgreSQL")
    with loads.redis(folder) as path, loads.all_running(["redis-benchmark", "-s", path, "-l", "-q", "-t", "set,get"]):
        bytes_with_and_without(folder, "Redis")
    with loads.web_service(folder):
        bytes_with_and_without(folder, "nginx")


def idle_pool(folder):
    """A minute of a program with one stall, and 0 or 10,000 idle threads that never wake or time out every 5 s"""
    for threads, timeout in (0, 1), (10_000, 10**9), (10_000, 5000):
        with subprocess.Popen([WAITING, "pool", str(threads), str(timeout), "60"], stdout=subprocess.PIPE) as pool:
            pool.stdout.readline()
            with Recorder(folder) as recorder:
                used, _ = recorder.steady_cost(10, 45)
                memory = recorder.memory()
                pool.wait()
        what = f"{threads:,} threads{', timing out' if timeout == 5000 else ''}"
        report(f"{what}: CPU time", 100 * used / 45, "% core")
        report(f"{what}: peak memory", memory / MEGABYTE, "MB")
        report(f"{what}: bytes", answer("info", recorder.path)["bytes"], "")
        places = [place for place, wait in enumerate(answer("waits", recorder.path)["waits"], 1)
                  if wait["function"] == "waiting::await_table" and wait["seconds"] > 0.4]
        report(f"{what}: the stall's place in `waits`", places[0] if places else 10**6, "", at_most=1)


BENCHMARKS = [switch_cost, wait_totals, wait_bytes, idle_pool]
