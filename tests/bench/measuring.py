"""Runs corescope and perf, and reads what they cost."""

import contextlib
import json
import os
import pathlib
import signal
import subprocess
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("CORESCOPE_BUILD", ROOT / "build/test")).resolve()
CORESCOPE = BUILD / "corescope"
INCIDENT = pathlib.Path(os.environ.get("CORESCOPE_INCIDENT", "incident"))
MEGABYTE = 1e6
# A process in exit or exec has no user stack, and none is expected of any tool.
NO_USER_STACK = "^(do_exit|load_elf_binary|begin_new_exec)$"
missed = []


def report(what, value, unit, at_most=None, at_least=None):
    target = ""
    if at_most is not None or at_least is not None:
        met = value <= at_most if at_most is not None else value >= at_least
        target = f"at most {at_most:g}" if at_most is not None else f"at least {at_least:g}"
        target += ": met" if met else ": MISSED"
        if not met:
            missed.append(what)
    number = f"{value:,}" if isinstance(value, int) else f"{value:,.3f}" if value < 1 else f"{value:,.2f}"
    print(f"  {what:66} {number:>10} {unit:8} {target}", flush=True)


def answer(*arguments):
    return json.loads(subprocess.run([CORESCOPE, *map(str, arguments), "--json"], check=True,
                                     stdout=subprocess.PIPE).stdout)


def generated(seconds, *threads):
    """A recording of 96 CPUs. A day takes minutes to write, so it is kept in the build folder."""
    path = BUILD / "-".join(map(str, ["generated", seconds, *threads]))
    if not path.exists():
        partial = tempfile.mkdtemp(dir=BUILD)
        subprocess.run([BUILD / "tests/generate", partial, *map(str, [seconds, *threads])], check=True)
        os.rename(partial, path)
    return path


def cpu_clock_of(pid):
    """Seconds of all threads, in the kernel too. This is the id that clock_getcpuclockid(3) gives."""
    return time.clock_gettime(~pid << 3 | 2)


def reaped_seconds_of(pid):
    """The user and system time of the children that a process has waited for."""
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")


def cpu_seconds_of(command, **options):
    """The user and system time of a command that starts no load of its own."""
    process = subprocess.Popen(list(map(str, command)), **options)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return usage.ru_utime + usage.ru_stime


def perf_record(folder, seconds, *options, first=":"):
    """perf's command line. It keeps no copies of binaries, which would count against it.

    The shell command `first` runs once perf is recording."""
    return ["perf", "record", "-q", "-e", "cpu-clock", "--no-buildid-cache", "-o", folder / "perf.data",
            *options, "--", "sh", "-c", f"{first}; exec sleep {seconds}"]


def perf_stacks(folder):
    text = subprocess.run(["perf", "script", "-i", folder / "perf.data", "--no-inline", "-F", "comm,ip,sym"],
                          check=True, capture_output=True, errors="replace").stdout
    return text.strip().split("\n\n")


def memory_of(pid, field="VmHWM"):
    """Resident bytes, with every ring in full: newer kernels do not count those as the process's."""
    folder = pathlib.Path(f"/proc/{pid}")
    total = next(int(line.split()[1]) for line in (folder / "status").open() if line.startswith(field))
    in_ring = False
    for line in (folder / "smaps").open():
        name, value = line.split()[:2]
        if not name.endswith(":"):
            in_ring = "[perf_event]" in line or "bpf-map" in line
        elif in_ring:
            total += {"Size:": 1, "Rss:": -1}.get(name, 0) * (int(value) if value.isdigit() else 0)
    return total * 1024


class Recorder:
    """A running `corescope record`."""

    def __init__(self, folder, *options):
        self.path = pathlib.Path(tempfile.mkdtemp(dir=folder))
        self.process = subprocess.Popen([CORESCOPE, "record", "-q", "-o", self.path, *map(str, options)])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait() == 0, "the recorder failed"

    def cpu_seconds(self):
        """With the children that load files for it, and its follower with the workers that have ended."""
        seconds = cpu_clock_of(self.process.pid) + reaped_seconds_of(self.process.pid)
        for status in pathlib.Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{self.process.pid}\n" in status.read_text(errors="replace"):
                    seconds += cpu_clock_of(int(status.parent.name)) + reaped_seconds_of(status.parent.name)
        return seconds

    def memory(self, field="VmHWM"):
        return memory_of(self.process.pid, field)

    def steady_cost(self, warm_up, seconds):
        """CPU seconds used after the warm-up, and the arguments that select that time."""
        time.sleep(warm_up)
        start, before = time.time(), self.cpu_seconds()
        time.sleep(seconds)
        return self.cpu_seconds() - before, ["--from", f"@{start:.6f}", "--to", f"@{time.time():.6f}"]
