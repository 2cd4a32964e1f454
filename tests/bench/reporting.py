"""How large a report is, and how long it takes to make."""

import subprocess
import time

from measuring import CORESCOPE, INCIDENT, MEGABYTE, generated, report

MOST_MEGABYTES = 5


def measure(what, folder, *arguments):
    start = time.monotonic()
    subprocess.run([CORESCOPE, "report", *arguments, "-o", folder / "incident.html"], check=True,
                   stderr=subprocess.DEVNULL)
    report(f"{what}: made in {time.monotonic() - start:.2f} s", (folder / "incident.html").stat().st_size / MEGABYTE,
           "MB", at_most=MOST_MEGABYTES)


def report_size(folder):
    """The staged incident of 32 CPUs, and an hour of 96 CPUs"""
    if INCIDENT.exists():
        for name in "perf.data", "kallsyms":
            subprocess.run(["zstd", "-qdf", INCIDENT / f"{name}.zst", "-o", folder / name], check=True)
        measure("the staged incident", folder, folder / "perf.data", "--kallsyms", folder / "kallsyms")
    else:
        print(f"  skipped the staged incident: {INCIDENT} is not there")
    measure("the first incident of an hour", folder, generated(3600))
    measure("all of that hour", folder, generated(3600), "--from", "+0s")


BENCHMARKS = [report_size]
