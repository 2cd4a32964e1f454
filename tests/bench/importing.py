"""Reading perf's files, with perf beside us."""

import re
import shutil
import statistics
import subprocess
import time

from measuring import CORESCOPE, INCIDENT, MEGABYTE, answer, report

ROUNDS = 9


def seconds_and_memory(command, folder):
    start = time.monotonic()
    subprocess.run(["/usr/bin/time", "-o", folder / "memory", "-f", "%M", *command], check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.monotonic() - start, int((folder / "memory").read_text()) * 1024 / MEGABYTE


def import_once(folder, name):
    shutil.rmtree(folder / "rec", ignore_errors=True)
    return seconds_and_memory([CORESCOPE, "import", folder / name, "--kallsyms", folder / "kallsyms", "-o",
                               folder / "rec"], folder)


def write_tenfold(folder):
    """The text ten times over, each time later; and the records of the data ten times over, likewise."""
    text = (folder / "perf.script.txt").read_bytes()
    with open(folder / "tenfold.txt", "wb") as out:
        for round_ in range(10):
            out.write(re.sub(rb"\] +(\d+)\.", lambda time_: b"] %d." % (int(time_[1]) + 65 * round_), text))

    data = (folder / "perf.data").read_bytes()
    offset, size = (int.from_bytes(data[place:place + 8], "little") for place in (40, 48))
    with open(folder / "tenfold.data", "wb") as out:
        # With no size and no features, as a killed perf leaves it.
        out.write(data[:48] + bytes(8) + data[56:offset])
        records = bytearray(data[offset:offset + size])
        for _ in range(10):
            out.write(records)
            place = 0
            while place < size:
                if records[place] == 9:  # A sample, whose time follows its header, address and task.
                    later = int.from_bytes(records[place + 24:place + 32], "little") + 65_000_000_000
                    records[place + 24:place + 32] = later.to_bytes(8, "little")
                place += int.from_bytes(records[place + 6:place + 8], "little")


def importing(folder):
    """The staged incident, 185,488 samples: the median of 9 runs, in turn with perf's"""
    if not INCIDENT.exists():
        print(f"  skipped: {INCIDENT} is not there")
        return
    for name in "perf.data", "perf.script.txt", "kallsyms":
        subprocess.run(["zstd", "-qdf", INCIDENT / f"{name}.zst", "-o", folder / name], check=True)
    perf = ["perf", "script", "-i", folder / "perf.data", "--kallsyms", folder / "kallsyms"]
    runs = [(seconds_and_memory(perf, folder), import_once(folder, "perf.data"), import_once(folder, "perf.script.txt"))
            for _ in range(ROUNDS)]
    theirs, from_data, from_text = ([statistics.median(values) for values in zip(*tool)] for tool in zip(*runs))
    report("perf script, printing it", theirs[0], "s")
    write_tenfold(folder)
    for name, tenfold, (seconds, memory), target in (("perf.data", "tenfold.data", from_data, 5),
                                                     ("perf.script.txt", "tenfold.txt", from_text, 2.5)):
        report(f"{name}: imported in {seconds:.3f} s, which is faster", theirs[0] / seconds, "times", at_least=target)
        import_once(folder, name)
        info = answer("info", folder / "rec")
        assert answer("flame", folder / "rec", "--cpu", 21)["functions"][0]["name"] == "mem_cgroup_iter"
        report(f"{name}: each sample", info["bytes"] / info["samples"], "bytes", at_most=3)
        longer, larger = sorted(import_once(folder, tenfold) for _ in range(3))[1]
        assert answer("info", folder / "rec")["samples"] == 10 * info["samples"]
        report(f"{name}: ten times the file takes longer", longer / seconds, "times", at_most=11)
        report(f"{name}: and more memory than {memory:.0f} MB", larger / memory, "times", at_most=1.5)


BENCHMARKS = [importing]
