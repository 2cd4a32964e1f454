"""Finding spikes and explaining them, on generated recordings of 96 CPUs."""

import statistics
import subprocess
import time

from measuring import BUILD, CORESCOPE, INCIDENT, answer, generated, report

HOUR, DAY, WEEK = 3600, 86400, 7 * 86400


def seconds_of(*arguments, rounds=5, program=CORESCOPE):
    times = []
    for _ in range(rounds):
        start = time.monotonic()
        subprocess.run([program, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)
        times.append(time.monotonic() - start)
    return statistics.median(times)


def planted(_):
    """Spikes of every pattern, planted in 200 seeded recordings of five minutes"""
    count, found, false = map(int, subprocess.check_output([BUILD / "tests/generate", "200"]).split())
    report(f"found of {count}", 100 * found / count, "%", at_least=95)
    report("false alarms in an hour of 96 CPUs", false / (200 * 300 / HOUR), "", at_most=1)


def incident(_):
    """The first spike of the staged incident, which is on CPU 21 from 90.155 to 122.172 s"""
    opened = INCIDENT / "perf.data.zst", "--kallsyms", INCIDENT / "kallsyms.zst"
    spike = answer("spikes", *opened)["spikes"][0]
    assert (spike["cpu"], spike["process"], spike["function"]) == (21, "stats-agent", "mem_cgroup_iter"), spike
    truth = answer("flame", *opened, "--cpu", 21, "--from", "mono:90.155107", "--to", "mono:122.172262")
    for edge in "start", "end":
        report(f"its {edge} is off by", abs(spike[edge] - truth[edge]), "s", at_most=0.2)


def forget_spikes(recording):
    for kept in recording.glob("*.spikes"):
        kept.unlink()


def search_twice(name, recording, at_most):
    forget_spikes(recording)
    report(f"spikes in {name}, the first time", seconds_of("spikes", recording, rounds=1), "s")
    report(f"spikes in {name}, after that", seconds_of("spikes", recording), "s", at_most=at_most)


def spikes(_):
    """`spikes` and `explain` as whole processes"""
    hour = generated(HOUR)
    search_twice("an hour", hour, at_most=1)
    first = answer("spikes", hour)["spikes"][0]
    report("explain, of a core and second", 1000 * seconds_of("explain", hour, "--cpu", first["cpu"], "--at",
                                                              f"@{first['start']}"), "ms", at_most=200)
    search_twice("a day", generated(DAY), at_most=1)


def spikes_week(_):
    """`spikes` on a week, which takes 11 GB"""
    search_twice("a week", generated(WEEK), at_most=5)


BENCHMARKS = [planted, incident, spikes, spikes_week]
