"""Questions about a thousand hosts, and what shipping costs one."""

import concurrent.futures
import contextlib
import os
import shutil
import socket
import statistics
import subprocess
import time
import urllib.request

from measuring import BUILD, CORESCOPE, MEGABYTE, ROOT, answer, cpu_clock_of, generated, memory_of, report

HOSTS = int(os.environ.get("CORESCOPE_FLEET_HOSTS", 1000))
# Late in the hour, and within a minute of a segment's end.
SECOND = ["--cpu", 39, "--at", "+2990s"]
os.environ["no_proxy"] = "127.0.0.1"


def generated_fleet():
    """One host has 96 CPUs, and the others 8. It takes minutes to write, so it is kept in the build folder."""
    fleet = BUILD / f"generated-fleet-{HOSTS}"

    def write_host(number):
        host, partial = fleet / f"host-{number:04}", fleet / f".{number}"
        if host.exists():
            return
        partial.mkdir(parents=True, exist_ok=True)
        subprocess.run([BUILD / "tests/generate", partial, "3600", *(["host", str(number)] if number else [])],
                       check=True)
        (partial / "labels").write_text(f"version={1 + number % 2}\n")
        partial.rename(host)

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(write_host, range(HOSTS)))
    return fleet


@contextlib.contextmanager
def clickhouse(folder):
    """Gives the address of a database, and a function that runs SQL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen([ROOT / "examples/private-clickhouse.sh", folder / "clickhouse", str(port)],
                              stderr=subprocess.DEVNULL)

    def sql(statement):
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/", statement.encode()).read().decode()

    try:
        while server.poll() is None:
            with contextlib.suppress(OSError):
                sql("SELECT 1")
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/fleet", sql
    finally:
        server.kill()
        server.wait()


def seconds_of(*arguments, runs=5):
    """The median, from the program's start to its exit."""
    def once():
        start = time.monotonic()
        subprocess.run([CORESCOPE, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)
        return time.monotonic() - start

    return statistics.median(once() for _ in range(runs))


def time_questions(kind, place):
    stack = answer("spikes", place)["stacks"][0]["stack_key"]
    one = ["--host", "host-0000", *SECOND]
    for what, limit, *arguments in (
            ("spikes", 1, "spikes"), ("spikes of one stack", None, "spikes", "--stack", stack), ("flame", 2, "flame"),
            ("hosts", None, "hosts"), ("diff of two versions", None, "diff", "--label", "version=2"),
            ("explain", None, "explain"), ("flame of one core and second", 0.2, "flame", *one),
            ("explain of one core and second", 0.2, "explain", *one)):
        report(f"{kind}: {what}", seconds_of(arguments[0], place, *arguments[1:]), "s", at_most=limit)


def report_tables(what, sql, hours):
    for line in sql("SELECT table, sum(rows), sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'fleet' "
                    "GROUP BY table ORDER BY table").splitlines():
        table, rows, size = line.split()
        report(f"{what}, table {table}: {int(rows) / hours:,.1f} rows and", int(size) / hours / MEGABYTE, "MB/hour")


def fleet(folder):
    """1,000 hosts for an hour, as a folder and in ClickHouse"""
    place = generated_fleet()
    report("the first question, which makes any missing digests", seconds_of("hosts", place, runs=1), "s")
    for extension in "cseg", "digest":
        report(f"a host of 8 CPUs, its files *.{extension}", statistics.mean(
            sum(path.stat().st_size for path in host.glob(f"*.{extension}")) for host in sorted(place.iterdir())[1:])
            / MEGABYTE, "MB/hour")
    time_questions("folder", place)
    with clickhouse(folder) as (url, sql):
        report("shipping all of it", seconds_of("ship", place, "--to", url, runs=1), "s")
        while sql("SELECT count() FROM system.merges") != "0\n":
            time.sleep(1)
        time_questions("ClickHouse", url)
        report_tables("for each host", sql, HOSTS)


def shipping(folder):
    """Following an hour of 96 CPUs, one segment at a time"""
    segments, rec = sorted(generated(3600).glob("*.cseg")), folder / "rec"
    rec.mkdir()
    # It takes the folder as a recorder does, so that each segment is first sent unsettled, and then again.
    lock = subprocess.Popen(["flock", "-F", rec, "sleep", "3600"])
    with clickhouse(folder) as (url, sql):
        shipper = subprocess.Popen([CORESCOPE, "ship", rec, "--to", url, "--follow", "--host", "big", "-q"])
        try:
            for segment, following in zip(segments, segments[1:]):
                shutil.copy(segment, rec)
                (rec / following.name).write_bytes(following.read_bytes()[:1 << 16])
                while not (rec / (segment.name + ".sent")).exists():
                    time.sleep(0.2)
                time.sleep(2.5)
            sending = cpu_clock_of(shipper.pid)
            time.sleep(120)
            waiting = cpu_clock_of(shipper.pid) - sending
            hours = (len(segments) - 1) / 12
            report("finding spikes, rolling up and sending", sending / hours / 36, "% core")
            report("waiting for the next segment", waiting / 1.2, "% core")
            report("both", sending / hours / 36 + waiting / 1.2, "% core", at_most=0.1)
            report("memory at most", memory_of(shipper.pid) / MEGABYTE, "MB")
            report("memory while it waits", memory_of(shipper.pid, "VmRSS") / MEGABYTE, "MB")
            for table in "files", "frames", "stacks", "segments":
                sql(f"OPTIMIZE TABLE fleet.{table}")
            report_tables("for this host", sql, hours)
        finally:
            for process in shipper, lock:
                process.kill()
                process.wait()


BENCHMARKS = [fleet, shipping]
