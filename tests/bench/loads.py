"""The work that the benchmarks record. Each load is a command that runs until it is stopped."""

import contextlib
import os
import signal
import socket
import subprocess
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
