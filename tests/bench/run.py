#!/usr/bin/python3
"""Runs the named benchmarks, or all, and prints each figure beside its target. Needs root and a quiet machine."""

import pathlib
import sys
import tempfile

import against_perf
import asking
import causes
import counters
import differing
import endurance
import finding
import fleet
import importing
import languages
import measuring
import real_hosts
import reporting
import slowdown
import telling
import viewing
import waiting


def main(names):
    modules = (against_perf, languages, waiting, real_hosts, slowdown, endurance, counters, importing, finding, causes,
               differing, viewing, reporting, asking, telling, fleet)
    known = {benchmark.__name__: benchmark for module in modules for benchmark in module.BENCHMARKS}
    if not set(names) <= set(known):
        sys.exit(f"usage: run.py [{' | '.join(known)}]...")
    for name in names or known:
        print(f"{name}: {known[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            known[name](pathlib.Path(folder))
    sys.exit(f"{len(measuring.missed)} missed" if measuring.missed else 0)


main(sys.argv[1:])
