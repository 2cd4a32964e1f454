"""`top`, and the MCP server."""

import json
import statistics
import subprocess
import time

from finding import HOUR, forget_spikes
from measuring import BUILD, CORESCOPE, MEGABYTE, Recorder, cpu_clock_of, generated, memory_of, report


def watch(folder, name, seconds, *arguments):
    def tmux(*words):
        return subprocess.check_output(["tmux", "-S", folder / name, *map(str, words)], text=True)

    start = time.monotonic()
    pid = int(tmux("-f", "/dev/null", "new-session", "-dPF", "#{pane_pid}", "-x", 80, "-y", 24, CORESCOPE, "top",
                   *arguments))
    while "usr" not in tmux("capture-pane", "-p"):
        time.sleep(0.02)
    report(f"{name}: first figures", time.monotonic() - start, "s", at_most=2)
    time.sleep(5)
    before = cpu_clock_of(pid)
    time.sleep(seconds)
    report(f"{name}: CPU", 100 * (cpu_clock_of(pid) - before) / seconds, "% core", at_most=1)
    report(f"{name}: memory", memory_of(pid) / MEGABYTE, "MB")
    tmux("kill-server")


def top(folder):
    """`top` in tmux, with one core busy"""
    load = subprocess.Popen([BUILD / "examples/burst", "0", "user", "300000"])
    try:
        watch(folder, "sampling", 60)
        with Recorder(folder) as recorder:
            time.sleep(5)
            watch(folder, "following", 60, recorder.path)
    finally:
        load.kill()


def ask(server, method, **params):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"]


def serve(path):
    server = subprocess.Popen([CORESCOPE, "mcp", path], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    ask(server, "initialize", protocolVersion="2025-11-25")
    return server


def first_call(path, name, arguments):
    """Of a new server, so that nothing is cached."""
    forget_spikes(path)
    with serve(path) as server:
        start = time.monotonic()
        result = ask(server, "tools/call", name=name, arguments=arguments)
        assert not result["isError"], result
        return time.monotonic() - start


def tools(_):
    """Each tool on a whole hour of 96 CPUs"""
    path = generated(HOUR)
    with serve(path) as server:
        names = [tool["name"] for tool in ask(server, "tools/list")["tools"]]
    own = {"run_queue": {"cpu": 0}, "replay": {"cpu": 5, "at": "+1790s"}}
    for name in names:
        report(name, statistics.median(first_call(path, name, own.get(name, {})) for _ in range(3)), "s", at_most=1)


BENCHMARKS = [top, tools]
