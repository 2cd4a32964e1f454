"""Whether `spikes` and `explain` name the cause of incidents in real software, and stay silent without one.

With CORESCOPE_KEEP=FOLDER the recordings stay there, and those that are there already are only judged again."""

import contextlib
import functools
import json
import os
import pathlib
import random
import re
import time
from typing import Callable, Iterator

from incidents import later_running, later_waiting, more_running, more_waiting, seen, unseen
from incidents.busy_host import BusyHost, start_neighbours
from incidents.stage import Incident, Stage
from measuring import Recorder, answer, report

CALM_BEFORE, CALM_AFTER, WARM_UP = 12, 5, 20
CALM_SECONDS = float(os.environ.get("CORESCOPE_CALM_SECONDS", 1800))
NEIGHBOURS_IN_TURN = [("gzip",), ("build",), ("build", "gzip"), ("jobs", "build")]
Case = Callable[[Stage, BusyHost], Incident]


@contextlib.contextmanager
def host_on_demand() -> Iterator[Callable[[], BusyHost]]:
    with Stage() as stage:
        @functools.cache
        def host() -> BusyHost:
            started = BusyHost(stage)
            time.sleep(WARM_UP)
            return started

        yield host


def record_case(case: Case, host: BusyHost, neighbours: tuple[str, ...], path: pathlib.Path) -> None:
    with Stage() as stage:
        incident = case(stage, host)
        start_neighbours(stage, neighbours)
        with Recorder(path.parent) as recorder:
            time.sleep(CALM_BEFORE)
            start, returned, end = time.time(), incident.trigger(), time.time()
            time.sleep(CALM_AFTER)
    truth = {**vars(incident), "trigger": None, "start": start, "end": end,
             "waker": returned if isinstance(returned, int) else None}
    (recorder.path / "truth.json").write_text(json.dumps(truth))
    recorder.path.rename(path)


def names_it(entry: dict, truth: dict) -> bool:
    return all(re.search(truth[key], entry.get(key) or "") for key in ("process", "function"))


def is_the_cause(cause: dict | None, truth: dict) -> bool:
    return bool(cause and names_it(cause, truth) and cause["state"] == truth["state"] and
                truth["waker"] in (None, (cause["waker"] or {}).get("pid")))


def judge(path: pathlib.Path) -> tuple[bool, bool, bool]:
    """Whether it is among the first three spikes, explained given its time, and explained given nothing."""
    truth = json.loads((path / "truth.json").read_text())
    during = "--from", f"@{truth['start']:.3f}", "--to", f"@{truth['end']:.3f}"
    is_listed = any(names_it(spike, truth) and spike["start"] < truth["end"] and spike["end"] > truth["start"]
                    for spike in answer("spikes", path)["spikes"][:3])
    cause = answer("explain", path, *during).get("cause")
    is_explained = is_the_cause(cause, truth)
    if truth["victim"]:
        is_explained &= is_the_cause(answer("explain", path, *during, "--comm", truth["victim"]).get("cause"), truth)
    is_first = is_the_cause(answer("explain", path).get("cause"), truth)
    faults = [word for word, is_right in (("NOT LISTED", is_listed), ("NOT EXPLAINED", is_explained),
                                          ("NOT FIRST", is_first)) if not is_right]
    print(f"    {path.name}: {', '.join(faults) or 'right'}: {cause['summary'] if cause else 'no cause'}", flush=True)
    return is_listed, is_explained, is_first


def kept_or(folder: pathlib.Path) -> pathlib.Path:
    return pathlib.Path(os.environ.get("CORESCOPE_KEEP", folder))


def stage_and_judge(cases: list[Case], folder: pathlib.Path) -> None:
    paths = [kept_or(folder) / case.__name__ for case in cases]
    with host_on_demand() as host:
        for number, (case, path) in enumerate(zip(cases, paths)):
            if not path.exists():
                record_case(case, host(), NEIGHBOURS_IN_TURN[number % len(NEIGHBOURS_IN_TURN)], path)
    verdicts = list(map(judge, paths))
    report(f"of {len(cases)}: among the first three spikes, and explained",
           100 * sum(is_listed and is_explained for is_listed, is_explained, _ in verdicts) / len(cases), "%",
           at_least=90)
    report("explained with no selection", 100 * sum(is_first for *_, is_first in verdicts) / len(cases), "%")


def seen_incidents(folder: pathlib.Path) -> None:
    """The incidents on which the method was worked out, beside six services and noisy neighbours"""
    modules = seen, more_running, more_waiting, later_running, later_waiting
    stage_and_judge([case for module in modules for case in module.CASES], folder)


def unseen_incidents(folder: pathlib.Path) -> None:
    """Other incidents on the same host, which the method was not worked out on"""
    stage_and_judge(unseen.CASES, folder)


def calm_host(folder: pathlib.Path) -> None:
    """The same services beside a build and gzip with no incident, for CORESCOPE_CALM_SECONDS (30 minutes)"""
    path = kept_or(folder) / "calm"
    if not path.exists():
        with host_on_demand() as host, Stage() as stage:
            host()
            start_neighbours(stage, ("build", "gzip"))
            with Recorder(path.parent) as recorder:
                time.sleep(CALM_SECONDS)
        recorder.path.rename(path)
    spikes = answer("spikes", path, "--top", 100000)
    report(f"of {spikes['total']:,} spikes: unusual", sum(spike["unusual"] for spike in spikes["spikes"]), "",
           at_most=1)
    info = answer("info", path)
    seconds = range(int(info["start"]) + 1, int(info["end"]))
    asked = random.Random(1).sample(seconds, min(300, len(seconds)))
    named = sum(answer("explain", path, "--at", f"@{second}")["cause"] is not None for second in asked)
    report(f"of {len(asked)} random seconds: given a cause", 100 * named / len(asked), "%", at_most=5)


BENCHMARKS = [seen_incidents, unseen_incidents, calm_host]
