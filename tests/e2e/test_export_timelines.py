"""The exports that have a time axis: Perfetto's and speedscope's."""

import collections
import json
import subprocess

import pytest

from driving import CORESCOPE, ROOT, STOLEN, WITH_WAITS, answer, corescope, stop, wait_until

KEPT = ROOT / "tests/recordings/v1"
Slice = collections.namedtuple("Slice", "start end args")


def exported(format_, *arguments, **options):
    return json.loads(corescope("export", *arguments, "--format", format_, "-o", "-", **options).stdout)


def slices_of(events):
    """By the track's name and then the slice's. It checks that they nest, in the order of time."""
    names = {event["tid"]: event["args"]["name"] for event in events if event.get("name") == "thread_name"}
    found = collections.defaultdict(lambda: collections.defaultdict(list))
    open_slices, reached = collections.defaultdict(list), collections.Counter()
    for event in (event for event in events if event["ph"] in "BE"):
        assert event["ts"] >= reached[event["tid"]]
        reached[event["tid"]] = event["ts"]
        if event["ph"] == "B":
            open_slices[event["tid"]].append(event)
            continue
        begun = open_slices[event["tid"]].pop()
        assert event["ts"] > begun["ts"]
        found[names[event["tid"]]][begun["name"]].append(
            Slice(begun["ts"], event["ts"], {**begun.get("args", {}), **event.get("args", {})}))
    assert not any(open_slices.values())
    return found


def script(*ticks):
    """Each tick is its time in units of 10 ms, its CPU, and its thread's name."""
    tasks = {"shop": ("7/8", "work"), "rival": ("9/9", "other"), "swapper": ("0/0", "do_idle")}
    return "".join(f"{comm} {tasks[comm][0]} [{cpu:03}] {100 + tick / 100:.6f}: 10000000 cpu-clock:\n"
                   f"\t1 {tasks[comm][1]} (/bin/x)\n\t2 main (/bin/x)\n\n" for tick, cpu, comm in sorted(ticks))


def ticks(first, end, cpu=0, comm="shop"):
    return [(tick, cpu, comm) for tick in range(first, end)]


@pytest.mark.parametrize("between, resumes, cpu, calls", [
    (ticks(0, 40, 1, "swapper"), 30, 0, 1), ([], 30, 0, 2), ([], 12, 0, 1),
    (ticks(10, 30, comm="rival"), 30, 0, 1), (ticks(10, 30, comm="swapper"), 10, 1, 1),
    (ticks(10, 30, comm="swapper"), 30, 0, 2), (ticks(10, 40, comm="rival"), 40, 0, 2)],
    ids=["missed", "idle is not sampled", "two missed", "preempted", "moved", "slept", "long"])
def test_a_call_goes_on_unless_its_thread_slept_or_was_away_for_long(between, resumes, cpu, calls):
    text = script(*ticks(0, 10), *between, *ticks(resumes, resumes + 10, cpu))
    work = slices_of(exported("perfetto", "-", input=text)["traceEvents"])["shop"]["work"]
    assert len(work) == calls and sum(call.args["samples"] for call in work) == 20
    assert (work[0].start, work[-1].end) == (0, (resumes + 10) * 10_000)


def test_threads_have_their_own_numbers_and_cpus_say_who_ran():
    text = script(*ticks(0, 10), *ticks(10, 15, comm="rival"), *ticks(15, 20))
    events = exported("perfetto", "-", "--comm", "shop", input=text)["traceEvents"]
    assert {(event["pid"], event["tid"]) for event in events if event.get("name") == "work"} > {(7, 8)}
    turns = slices_of(events)["CPU 0"]
    assert {name: [turn[:2] for turn in turns[name]] for name in turns} == {
        name: [(0, 100_000), (150_000, 200_000)] for name in ("shop [8]", "main", "work")}


def test_a_recording_keeps_its_cpus_its_time_and_its_losses():
    events = exported("perfetto", KEPT, "--event", "cpu-clock", "--idle")["traceEvents"]
    tracks = slices_of(events)
    assert {"CPU 0", "CPU 1", "CPU 2", "CPU 3"} <= set(tracks)
    hot = {name: track.get("shop::hash_tokens", []) for name, track in tracks.items()}
    match = ["--event", "cpu-clock", "--match", "hash_tokens"]
    assert (sum(call.args["samples"] for name in hot if not name.startswith("CPU ") for call in hot[name])
            == answer("flame", KEPT, *match)["samples"])
    assert (sum(call.end - call.start for call in hot["CPU 1"])
            == pytest.approx(answer("flame", KEPT, *match, "--cpu", 1)["weight"] / 1000, rel=0.05))
    assert [event for event in events if event.get("name") == "samples lost"]


def test_waits_lie_on_the_track_of_their_thread_and_wakeups_are_flows():
    events = exported("perfetto", WITH_WAITS)["traceEvents"]
    slices_of(events)
    wait = next(wait for wait in answer("waits", WITH_WAITS, "--reason", "lock")["waits"]
                if wait["waker"] and wait["waker"]["tid"] > 0)
    assert any(event.get("name") == "waiting: lock" and event["tid"] == wait["tid"] for event in events)
    starts = {event["bind_id"]: event for event in events if event.get("flow_out")}
    flows = [(starts.pop(event["bind_id"]), event) for event in events if event.get("flow_in")]
    assert not starts and all(start["ts"] < end["ts"] for start, end in flows)
    ended = (wait["end"] - answer("info", WITH_WAITS)["start"]) * 1e6
    assert [start["tid"] for start, end in flows if end["tid"] == wait["tid"] and abs(end["ts"] - ended) < 20] == [
        wait["waker"]["tid"]]
    assert not [event for event in exported("perfetto", WITH_WAITS, "--hide-pid", wait["waker"]["pid"])["traceEvents"]
                if event["pid"] == wait["waker"]["pid"]]
    assert not [event for event in exported("perfetto", WITH_WAITS, "--state", "running")["traceEvents"]
                if event.get("cat") == "wait"]


def test_the_trace_has_counters():
    events = exported("perfetto", STOLEN)["traceEvents"]
    assert len([event for event in events if event["ph"] == "C" and event["name"] == "Runnable tasks"]) >= 8


def test_the_trace_has_marks(rec, recorder):
    process = recorder()
    corescope("mark", "-o", rec, "deploy 41")
    wait_until(lambda: "deploy 41" in subprocess.getoutput(f"{CORESCOPE} stat {rec} --show marks"))
    stop(process)
    assert "deploy 41" in [event["name"] for event in exported("perfetto", rec)["traceEvents"] if event["ph"] == "i"]


def test_the_threads_of_speedscope_keep_their_starts_and_pauses():
    file = exported("speedscope", "-", input=script(*ticks(0, 10), *ticks(10, 15, comm="rival"), *ticks(30, 40)))
    profiles = {profile["name"]: [(";".join(file["shared"]["frames"][frame]["name"] for frame in stack), weight / 1e7)
                                  for stack, weight in zip(profile["samples"], profile["weights"])]
                for profile in file["profiles"]}
    assert profiles == {"All threads": [("rival;main;other", 5), ("shop;main;work", 20)],
                        "shop 7/8": [("main;work", 10), ("", 20), ("main;work", 10)],
                        "rival 9/9": [("", 10), ("main;other", 5)]}
