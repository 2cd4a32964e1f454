"""Held-out incidents whose cause is on a CPU."""

import os

from incidents.busy_host import BusyHost
from incidents.more_services import java_server, mariadb
from incidents.seen import python_server
from incidents.stage import Incident, Stage


def redis_cache(stage: Stage, options: str = "") -> tuple[str, int]:
    """Starts a Redis apart from the host's, on cache.sock. Returns its client's command, and its pid."""
    server = stage.start(f"exec redis-server --port 0 --unixsocket cache.sock --save '' {options}")
    client = "redis-cli -s cache.sock"
    stage.wait_for(f"{client} ping")
    return client, server.pid


def redis_evicts_keys(stage: Stage, _: BusyHost) -> Incident:
    """The memory limit of a cache is lowered, and it evicts its way down to it."""
    client, _pid = redis_cache(stage, "--maxmemory-policy allkeys-lru --enable-debug-command yes")
    stage.run(f"{client} debug populate 1400000 page 100")
    stage.start(f"exec {client} -r -1 -i 0.004 get page:1")

    def shrink() -> None:
        stage.run(f"{client} config set maxmemory 100mb")
        stage.wait_for(f"{client} info stats | grep ^current_eviction_exceeded_time:0")

    return Incident(shrink, "redis-server", "performEvictions|evictionTimeProc|evictionPoolPopulate")


def postgres_loses_its_pooler(stage: Stage, host: BusyHost) -> Incident:
    """An application connects anew for each query, so the server forks and sets up a backend each time."""
    return Incident(lambda: stage.run(f"pgbench {host.postgres} -n -S -C -c 3 -T 3 postgres"), "postgres", "")


def node_parses_a_huge_body(stage: Stage, _: BusyHost) -> Incident:
    """A partner posts its whole catalogue in one request."""
    stage.write("intake.js", """
function parseBody(chunks) { return JSON.parse(Buffer.concat(chunks).toString() || "[]"); }
require("http").createServer((q, r) => {
  const chunks = [];
  q.on("data", chunk => chunks.push(chunk)).on("end", () => r.end("" + parseBody(chunks).length));
}).listen(process.argv[2], "127.0.0.1");
""")
    stage.run("""seq 500000 | sed 's/.*/{"sku":"item-&","price":&.5,"tags":["new","t&"]},/' """
              "| (echo [; cat; echo 0]) >catalogue.json")
    url = stage.web("exec node intake.js PORT", rate=60)
    return Incident(lambda: stage.run(f"curl -s -H Expect: -T catalogue.json {url}/"), "node",
                    "parseBody|JsonParse")


def git_repacks_beside_haproxy(stage: Stage, _: BusyHost) -> Incident:
    """Six repositories are repacked at once, on the core to which a proxy is pinned."""
    pinned = f"taskset -c {min(os.sched_getaffinity(0))}"
    stage.run("seq 3000 >page")
    stage.write("edge.in", """
defaults
  mode http
  timeout client 30s
frontend edge
  bind 127.0.0.1:PORT
  http-request return status 200 content-type text/plain file page
""")
    url = stage.web(f"sed s/POR[T]/PORT/ edge.in >edge.cfg; exec {pinned} haproxy -db -f edge.cfg", rate=500)
    stage.start(f"exec curl -s --rate 300/s '{url}/?[1-999999]'")
    stage.write("history.pl", r"""
for my $commit (1 .. 20) {
  my $text = join "", map { int(rand 3000) . " units of item $_\n" } 1 .. 4000;
  print "commit refs/heads/main\ncommitter Shop <shop\@localhost> $commit +0000\ndata 0\n",
        "M 644 inline stock\ndata ", length $text, "\n$text\n";
}""")
    stage.run("git init -q --bare -b main stock.git; perl history.pl | git -C stock.git fast-import --quiet")
    stage.run("for n in $(seq 5); do cp -r stock.git stock$n.git; done")
    repack = f"for folder in *.git; do setsid -w {pinned} git -C $folder repack -qadf & done; wait"
    # Git's functions have no names.
    return Incident(lambda: stage.run(repack), "git", "", victim="haproxy")


def java_dumps_its_heap(stage: Stage, _: BusyHost) -> Incident:
    """Someone takes a heap dump of a live service, which stops its threads meanwhile."""
    url = java_server(stage, """
  static java.util.Map<Integer, String> sessions = new java.util.HashMap<>();
  static { for (int n = 0; n < 1500000; n++) sessions.put(n, "buyer" + n); }
  static volatile int page;
  static void serve(String path) throws InterruptedException, java.io.IOException {
    if (path.equals("/dump"))
      java.lang.management.ManagementFactory.getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class)
          .dumpHeap("service.hprof", false);
    else page = sessions.get(page & 0xffff).repeat(3000).hashCode();
  }""")
    return Incident(lambda: stage.run(f"curl -s {url}/dump"), "java",
                    "HeapDumper|HeapObjectDumper|DumperSupport|object_iterate|dumpHeap")


def mariadb_sorts_at_random(stage: Stage, _: BusyHost) -> Incident:
    """A page picks its featured products with ORDER BY RAND(), which copies and sorts the whole table."""
    client, _pid = mariadb(stage)
    stage.run(f"{client} -e 'create table products (id int primary key, title char(32)); "
              "insert into products select seq, md5(seq) from seq_1_to_400000'")
    query = "select * from products order by rand() limit 5;"
    return Incident(lambda: stage.run(f"{client} -e '{query * 5}'"), "mariadbd",
                    "JOIN::exec|sub_select|filesort|create_sort_index|AGGR_OP::|rr_sequential|rnd_next")


def go_meets_its_memory_limit(stage: Stage, _: BusyHost) -> Incident:
    """An export holds enough memory to reach the soft limit, and the collector runs without a break."""
    stage.write("search.go", """
package main
import ("net/http"; "os"; "runtime"; "strings"; "time")
type entry struct { next *entry; word *string }
var index [4096]*entry
func main() {
  for n := 0; n < 2000000; n++ { word := "w"; index[n % 4096] = &entry{index[n % 4096], &word} }
  http.HandleFunc("/export", func(w http.ResponseWriter, r *http.Request) {
    buffer := make([]byte, 900 << 20); time.Sleep(2500 * time.Millisecond); runtime.KeepAlive(buffer)
  })
  http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
    w.Write([]byte(strings.Repeat("hit ", 4000)))
  })
  http.ListenAndServe("127.0.0.1:" + os.Args[1], nil)
}""")
    stage.run("GOCACHE=$PWD/cache go build search.go")
    url = stage.web("GOMEMLIMIT=800MiB exec ./search PORT", rate=80)
    return Incident(lambda: stage.run(f"curl -s {url}/export"), "search",
                    r"runtime\.(gcBgMarkWorker|gcDrain|gcAssistAlloc|scanobject)")


def openssl_jobs_crowd_memcached(stage: Stage, _: BusyHost) -> Incident:
    """The renewal jobs of eight sites start in the same minute, and each searches for a prime."""
    stage.start(f"exec memcached -u root -t 2 -s {stage.folder}/cache.sock")
    stage.wait_for("test -S cache.sock")
    stage.write("pages.php", r"""<?php
$cache = stream_socket_client("unix://cache.sock");
$page = str_repeat("x", 50000);
for (;; usleep(3000)) { fwrite($cache, "set p" . rand(0, 99) . " 0 0 50000\r\n$page\r\n"); fgets($cache); }
""")
    for _client in range(3):
        stage.start("exec php pages.php")
    renew = "for n in $(seq 8); do setsid -w timeout 3 openssl dhparam -out dh$n.pem 4096 2>/dev/null & done; wait"
    return Incident(lambda: stage.run(renew), "openssl",
                    "EVP_PKEY_generate|DH_generate_parameters|BN_generate_prime|BN_mod_exp_mont", victim="memcached")


def nginx_reloads_many_sites(stage: Stage, _: BusyHost) -> Incident:
    """A reload reads the certificates of a thousand sites."""
    stage.run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=shop -keyout site.key -out site.pem 2>&1")
    sites = "".join(f"server {{ listen unix:{stage.folder}/tls.sock ssl; server_name shop{n}.test; }}\n"
                    for n in range(1000))
    stage.write("sites.in", f"""
daemon off; pid sites.pid; error_log stderr; events {{}}
http {{
  access_log off; server_names_hash_max_size 8192; ssl_certificate site.pem; ssl_certificate_key site.key;
  server {{ listen 127.0.0.1:PORT; return 200 "fine"; }}
  {sites}
}}""")
    stage.web("sed s/POR[T]/PORT/ sites.in >sites.conf; exec nginx -p . -c sites.conf", rate=100)

    def reload() -> None:
        master = int(stage.run("cat sites.pid"))
        workers = f"/proc/{master}/task/{master}/children"
        stage.run(f'old=$(<{workers}); kill -HUP {master}; '
                  f'for n in $(seq 200); do [[ $(<{workers}) != "$old" ]] && break; sleep .1; done')

    return Incident(reload, "nginx", "ngx_init_cycle|ngx_conf_parse|ngx_ssl_certificate|PEM_read_bio")


def python_sweeps_its_sessions(stage: Stage, _: BusyHost) -> Incident:
    """One request in many has to look at every session file for those that have expired."""
    stage.run("mkdir sessions; cd sessions; seq 160000 | xargs touch")
    url = python_server(stage, """
import json, pathlib, time
sessions = pathlib.Path("sessions")
def load_session(): return json.dumps([(sessions / "7").read_text()] * 2000)
def find_expired_sessions(): return [f for f in sessions.glob("*") if f.stat().st_mtime < time.time() - 86400]
as_usual, trouble = load_session, find_expired_sessions
""")
    return Incident(lambda: stage.run(f"curl -s {url}/trouble"), "python", r"find_expired_sessions|\btrouble")


def postgres_compiles_a_report(stage: Stage, host: BusyHost) -> Incident:
    """The planner overrates a query over many small partitions, and compiles it with LLVM."""
    parts = "".join(f"create table sales{n} partition of sales for values in ({n});" for n in range(12))
    stage.run(f"{host.psql} -c 'create table sales (shop int, cents int) partition by list (shop); {parts}' "
              "-c 'insert into sales select n % 12, n from generate_series(1, 4000) n' -c 'analyze sales'")
    costs = "set jit_above_cost = 1; set jit_inline_above_cost = 1; set jit_optimize_above_cost = 1"
    query = ("select shop, sum(cents), avg(cents), max(cents), count(*) filter (where cents % 7 = 0) from sales "
             "where cents * 3 > shop + 5 group by shop")
    return Incident(lambda: stage.run(f"{host.psql} -c '{costs}; set enable_partitionwise_aggregate = on' "
                                      f"-c '{query}'"), "postgres", "(?i)llvm|jit")


def sqlite_maintenance_holds_up_ruby(stage: Stage, _: BusyHost) -> Incident:
    """A nightly job checks a database under a lock, and the workers that share the lock wait for it to finish."""
    stage.run("sqlite3 mail.db 'create table mails as select value id, hex(randomblob(16)) sender "
              "from generate_series(1, 600000); create index by_sender on mails (sender)'")
    stage.write("deliver.rb", """
require "digest"
loop do
  File.open("mail.lock", "a+") { |lock| lock.flock(File::LOCK_SH); Digest::MD5.hexdigest("mail" * 50000) }
  sleep 0.015
end
""")
    for _worker in range(3):
        stage.start("exec ruby deliver.rb")
    return Incident(lambda: stage.run("flock -F mail.lock sqlite3 mail.db 'pragma integrity_check'"), "sqlite3",
                    "sqlite3_step|sqlite3VdbeExec|sqlite3BtreeIndexMoveto", victim="ruby")


CASES = [redis_evicts_keys, postgres_loses_its_pooler, node_parses_a_huge_body, git_repacks_beside_haproxy,
         java_dumps_its_heap, mariadb_sorts_at_random, go_meets_its_memory_limit, openssl_jobs_crowd_memcached,
         nginx_reloads_many_sites, python_sweeps_its_sessions, postgres_compiles_a_report,
         sqlite_maintenance_holds_up_ruby]
