"""Stages hosts, and runs ClickHouse for them on loopback."""

import os
import random
import socket
import subprocess
import urllib.error
import urllib.request

import pytest

from driving import ROOT, corescope, wait_until

START = 1798207380
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class ClickHouse:
    def __init__(self, folder, configuration="", password=""):
        if not os.path.exists("/usr/sbin/clickhouse-server"):
            pytest.skip("clickhouse-server is not there")
        self.folder, self.configuration, self.password, self.port = folder, configuration, password, free_port()
        self.url = f"http://127.0.0.1:{self.port}/fleet"
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [ROOT / "examples/private-clickhouse.sh", self.folder, str(self.port), self.configuration],
            env={**os.environ, "CLICKHOUSE_PASSWORD": self.password}, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL)
        wait_until(self.is_up)

    def is_up(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()[-2000:]
        try:
            return self.sql("SELECT 1")
        except (urllib.error.URLError, ConnectionError):
            return False

    def sql(self, statement):
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}/", statement.encode(),
                                         {"X-ClickHouse-User": "default", "X-ClickHouse-Key": self.password})
        with DIRECT.open(request, timeout=60) as answer:
            return answer.read().decode().strip()

    def kill(self):
        self.process.kill()
        self.process.wait()


def stage_segment(folder, start=0, seconds=20, spike=None, extra=0, comm="shop", function="rebuild_index"):
    """Adds to a host of two CPUs, each a fifth busy. CPU 1 is full for two seconds from `spike` on, and `extra` of
    the time goes to compress."""
    draw = random.Random(f"{folder.name} {start}").random
    lines = []
    for tick in range(seconds * 100):
        for cpu in 0, 1:
            chance = draw()
            if spike is not None and cpu == 1 and spike <= start + tick / 100 < spike + 2:
                stack = ["sort_keys", function, "serve", "main"]
            else:
                stack = chance < 0.2 + extra and [
                    "parse" if chance < 0.1 else "render" if chance < 0.2 else "compress", "serve", "main"]
            head = f"{comm} 100/{100 + cpu}" if stack else "swapper 0/0"
            lines.append(f"{head} [{cpu:03}] {1000 + tick / 100:.6f}: 10000000 cpu-clock: \n")
            lines += [f"\t{0x1000 + len(name):x} {name}+0x8 (/opt/shop)\n" for name in stack or []]
            lines.append("\n" if stack else "\tffffffff81000100 do_idle+0x8 ([kernel.kallsyms])\n\n")
    corescope("import", "-", "-o", folder, "--start-time", f"@{START + start}", input="".join(lines))
    return folder


def stage_fleet(folder):
    """Six hosts for 40 s. Two have one spike at 0:24, and a third another at 0:10. Version 2 compresses."""
    for number in range(1, 7):
        host = folder / f"web-{number}"
        for start in 0, 20:
            stage_segment(host, start, spike={2: 24, 3: 24.5, 6: 10}.get(number), extra=0.1 * (number > 4),
                          function="flush_cache" if number == 6 else "rebuild_index")
        (host / "labels").write_text(f"version={1 + (number > 4)}\nrole=web\n")
    return folder


def at(seconds):
    return f"@{START + seconds}"
