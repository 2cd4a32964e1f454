"""The incidents on which the method was worked out. A case gets its own stage, and the host that all share."""

import time

from incidents.busy_host import BusyHost
from incidents.stage import Incident, Stage

PYTHON_SERVER = """
import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        (trouble if self.path == "/trouble" else as_usual)()
        self.send_response(204); self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def python_server(stage: Stage, code: str) -> str:
    stage.write("service.py", code + PYTHON_SERVER)
    return stage.web("exec /usr/bin/python3 service.py PORT")


def redis_deletes_a_big_set(stage: Stage, host: BusyHost) -> Incident:
    stage.run(f"{host.redis} eval \"for n = 1, 3000000 do redis.call('sadd', 'big', 'm' .. n) end\" 0")
    return Incident(lambda: stage.run(f"{host.redis} del big"), "redis-server", "del(Generic)?Command")


def redis_sleeps(stage: Stage, host: BusyHost) -> Incident:
    return Incident(lambda: stage.run(f"{host.redis} debug sleep 1.2"), "redis-server", "debugCommand", "waiting")


def redis_is_stopped(stage: Stage, host: BusyHost) -> Incident:
    return Incident(lambda: stage.run(f"kill -STOP {host.redis_pid}; sleep 1.5; kill -CONT {host.redis_pid}"),
                    "redis-server", "signal", "waiting")


def postgres_builds_an_index(stage: Stage, host: BusyHost) -> Incident:
    stage.run(f"{host.psql} -c 'create table words with (autovacuum_enabled = off) as "
              "select md5(n::text) w from generate_series(1, 800000) n'")
    return Incident(lambda: stage.run(f"{host.psql} -c 'create index on words (w)'"), "postgres",
                    "(?i)index|btbuild|bt_parallel|sort")


def postgres_rows_are_held(stage: Stage, host: BusyHost) -> Incident:
    hold = "begin; update pgbench_branches set filler = null; select pg_backend_pid() from pg_sleep(2); commit"
    return Incident(lambda: int(stage.run(f"echo '{hold};' | {host.psql}")), "postgres", "ProcSleep|Lock", "waiting")


def python_backtracks(stage: Stage, _: BusyHost) -> Incident:
    url = python_server(stage, """
import re
def check_address(text): return re.fullmatch(r"(\\w+\\.?)+@shop", text)
def as_usual(): sum(range(20000))
def trouble(): check_address("a" * 24 + "!")
""")
    return Incident(lambda: stage.run(f"curl -s {url}/trouble"), "python", "check_address")


def python_waits_for_sqlite(stage: Stage, _: BusyHost) -> Incident:
    stage.run("sqlite3 shop.db 'create table visits (at)'")
    url = python_server(stage, """
import sqlite3
def note_visit():
    with sqlite3.connect("shop.db", timeout=10) as db:
        db.execute("pragma synchronous = off"); db.execute("insert into visits values (1)")
as_usual = trouble = note_visit
""")
    hold = "(echo '.timeout 2000'; echo 'begin exclusive;'; sleep 2; echo 'commit;') | sqlite3 shop.db"
    return Incident(lambda: stage.run(f"{hold}; curl -s {url}/"), "python", "note_visit", "waiting")


def node_calls_a_program(stage: Stage, _: BusyHost) -> Incident:
    stage.write("service.js", """
function convertPicture() { require("child_process").execSync("sleep 1.3"); }
require("http").createServer((q, r) => { if (q.url == "/trouble") convertPicture(); r.end(); })
  .listen(process.argv[2], "127.0.0.1");
""")
    url = stage.web("exec node service.js PORT")
    return Incident(lambda: stage.run(f"curl -s {url}/trouble"), "node", "convertPicture", "waiting")


def java_holds_a_monitor(stage: Stage, _: BusyHost) -> Incident:
    stage.write("Rates.java", """
public class Rates {
  static synchronized int readRate() { return 1; }
  static synchronized void fetchRates() { try { Thread.sleep(1500); } catch (InterruptedException e) {} }
  public static void main(String[] given) throws Exception {
    var address = new java.net.InetSocketAddress("127.0.0.1", Integer.parseInt(given[0]));
    var server = com.sun.net.httpserver.HttpServer.create(address, 0);
    server.setExecutor(java.util.concurrent.Executors.newFixedThreadPool(4));
    server.createContext("/", x -> {
      if (x.getRequestURI().getPath().equals("/trouble")) fetchRates(); else readRate();
      x.sendResponseHeaders(204, -1); x.close();
    });
    server.start();
  }
}""")
    stage.run("javac Rates.java")
    url = stage.web("exec java Rates PORT")
    stage.start(f"exec curl -s --rate 20/s '{url}/?[1-999999]'")
    return Incident(lambda: stage.run(f"curl -s {url}/trouble"), "java", "readRate", "waiting")


def go_sorts_everything(stage: Stage, _: BusyHost) -> Incident:
    stage.write("ranks.go", """
package main
import ("math/rand"; "net/http"; "os"; "sort")
//go:noinline
func rankPlayers() {
  scores := rand.Perm(3000000)
  sort.Slice(scores, func(a, b int) bool { return scores[a] < scores[b] })
}
func main() {
  http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { if r.URL.Path == "/trouble" { rankPlayers() } })
  http.ListenAndServe("127.0.0.1:" + os.Args[1], nil)
}""")
    stage.run("GOCACHE=$PWD/cache go build ranks.go")
    url = stage.web("exec ./ranks PORT")
    return Incident(lambda: stage.run(f"curl -s {url}/trouble"), "ranks", "rankPlayers")


def short_processes_storm(stage: Stage, _: BusyHost) -> Incident:
    return Incident(lambda: stage.run("seq 1500 | xargs -n 1 -P 2 basename >/dev/null"), "basename|xargs", "")


def python_touches_memory(stage: Stage, _: BusyHost) -> Incident:
    url = python_server(stage, """
import mmap
def warm_cache():
    with mmap.mmap(-1, 1 << 30) as cache: cache[::4096] = bytes(1 << 18)
def as_usual(): sum(range(20000))
trouble = warm_cache
""")
    return Incident(lambda: stage.run(f"curl -s {url}/trouble"), "python", "warm_cache")


def backup_crowds_the_host(stage: Stage, _: BusyHost) -> Incident:
    pack = "for n in $(seq 12); do timeout 2 xz -c /dev/urandom >/dev/null & done; wait"
    return Incident(lambda: stage.run(pack), "xz", "", victim="postgres")


def postgres_is_flooded(stage: Stage, host: BusyHost) -> Incident:
    def flood() -> None:
        stage.run(f"pgbench {host.postgres} -n -S -c 4 -T 2 postgres")
        time.sleep(0.1)

    return Incident(flood, "postgres", "")


CASES = [redis_deletes_a_big_set, redis_sleeps, redis_is_stopped, postgres_builds_an_index, postgres_rows_are_held,
         python_backtracks, python_waits_for_sqlite, node_calls_a_program, java_holds_a_monitor, go_sorts_everything,
         short_processes_storm, python_touches_memory, backup_crowds_the_host, postgres_is_flooded]
