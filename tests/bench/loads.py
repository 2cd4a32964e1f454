"""The work that the benchmarks record. Each load is a command that runs until it is stopped."""

import contextlib
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import tempfile
import time

COMPILED = """
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
int main() {
  std::map<std::string, std::vector<int>> seen;
  for (std::string line; std::getline(std::cin, line);)
    if (std::regex_search(line, std::regex("a+b"))) seen[line].push_back(1);
  for (auto& [key, list] : seen) std::stable_sort(list.begin(), list.end());
}
"""

INTERPRETED = """
import json, re, zlib
while True:
    text = json.dumps([{"key": str(n), "values": list(range(n % 40))} for n in range(2000)])
    sorted(re.findall(r"[0-9]+", text), key=int)
    json.loads(zlib.decompress(zlib.compress(text.encode())))
"""

SCRIPTED = 'fib() { (($1 < 2)) || { fib $(($1 - 1)); fib $(($1 - 2)); }; text=${PATH//:/ }; }; while :; do fib 15; done'

NGINX = """
daemon off; pid nginx.pid; error_log stderr; worker_processes 1; events {}
http {
  access_log off; gzip on; gzip_types *; client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server { listen 127.0.0.1:PORT; root .; }
}
"""


def compiler(folder):
    (folder / "load.cpp").write_text(COMPILED)
    return ["sh", "-c", f"while :; do g++ -std=c++20 -O2 -c {folder}/load.cpp -o /dev/null; done"]


def python():
    return ["/usr/bin/python3", "-c", INTERPRETED]


def bash():
    return ["bash", "-c", SCRIPTED]


@contextlib.contextmanager
def running(*commands):
    processes = [subprocess.Popen(command, start_new_session=True, stdout=subprocess.DEVNULL) for command in commands]
    try:
        yield processes
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def compilers(folder):
    """A g++ loop on every core."""
    return running(*[compiler(folder)] * os.cpu_count())


@contextlib.contextmanager
def web_service(folder):
    """nginx serving one page on loopback, as fast as wrk asks for it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder.chmod(0o755)
    (folder / "index.html").write_text("<p>Hello.</p>\n" * 200)
    (folder / "nginx.conf").write_text(NGINX.replace("PORT", str(port)))
    with running(["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf"]):
        time.sleep(1)
        with running(["wrk", "-t1", "-c16", "-d1h", f"http://127.0.0.1:{port}/"]) as (client,):
            time.sleep(1)
            assert client.poll() is None, "wrk cannot reach nginx"
            yield


def await_success(*command):
    deadline = time.monotonic() + 30
    while subprocess.run(command, capture_output=True).returncode != 0:
        assert time.monotonic() < deadline, f"{command[0]} cannot reach its server"
        time.sleep(0.1)


@contextlib.contextmanager
def redis(folder):
    """A Redis that stores nothing. Yields its private socket."""
    path = folder / "redis.socket"
    with running(["redis-server", "--port", "0", "--unixsocket", path, "--unixsocketperm", "700", "--save", "",
                  "--dir", folder]):
        await_success("redis-cli", "-s", path, "ping")
        yield path


@contextlib.contextmanager
def postgresql():
    """A new cluster with pgbench's tables, on a private socket. Yields pgbench's command line, to add options to."""
    programs = max(pathlib.Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
    with tempfile.TemporaryDirectory() as home:
        # The server refuses to run as root.
        shutil.chown(home, "postgres")
        options = dict(user="postgres", cwd=home, stdout=subprocess.DEVNULL)
        subprocess.run([programs / "initdb", "--no-sync", "--auth", "trust", "data"], check=True, **options)
        server = subprocess.Popen([programs / "postgres", "-D", "data", "-k", home, "-c", "listen_addresses=",
                                   "-c", "max_wal_size=256MB", "-c", "log_min_messages=panic"], **options)
        try:
            await_success(programs / "pg_isready", "-h", home)
            pgbench = [programs / "pgbench", "-h", home, "-U", "postgres", "postgres"]
            subprocess.run([*pgbench, "--initialize", "--scale", "5"], check=True, capture_output=True)
            yield [*pgbench, "--no-vacuum", "--protocol", "prepared", "--client", "4", "--time", "86400"]
        finally:
            # Its children have sessions of their own, so only the server can end them.
            server.send_signal(signal.SIGQUIT)
            server.wait()


@contextlib.contextmanager
def all_running(*commands):
    """As `running`, and checks at the end that no command has stopped by itself."""
    with running(*commands) as processes:
        yield processes
        # A process that is not reaped yet can still be signalled.
        ended = [process.args for process in processes
                 if os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)]
        assert not ended, f"these loads ended early: {ended}"


@contextlib.contextmanager
def services(folder):
    """PostgreSQL under pgbench, Redis under redis-benchmark, nginx under wrk, and a g++ loop."""
    with postgresql() as pgbench, redis(folder) as path, web_service(folder), all_running(
            pgbench, ["redis-benchmark", "-s", path, "-l", "-q", "-c", "16", "-r", "10000", "-t", "set,get,incr"],
            compiler(folder)):
        yield
