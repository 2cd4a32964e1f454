"""Further incidents whose cause is on a CPU."""

import os
import time

from incidents.busy_host import BusyHost
from incidents.stage import Incident, Stage
from incidents.more_services import java_server, mariadb


def mariadb_joins_without_an_index(stage: Stage, _: BusyHost) -> Incident:
    client, _pid = mariadb(stage)
    query = "select count(*) from orders a join orders b on a.buyer = b.buyer"
    return Incident(lambda: stage.run(f"{client} -e '{query}'"), "mariadbd",
                    r"JOIN_CACHE::join_|sub_select|JOIN::exec")


def redis_saves_in_a_fork(stage: Stage, host: BusyHost) -> Incident:
    def save() -> None:
        stage.run(f"{host.redis} bgsave")
        stage.wait_for(f"{host.redis} info persistence | grep rdb_bgsave_in_progress:0")

    return Incident(save, "redis", "rdbSave(Background|Rio|Db|KeyValuePair)?$|bgsaveCommand")


def php_collects_cycles(stage: Stage, _: BusyHost) -> Incident:
    """A long-lived worker runs its collector over a large graph of objects."""
    stage.write("worker.php", r"""<?php
class Node { public $parent; public $other; }
$nodes = [];
gc_disable();
for ($n = 0; $n < 3000000; $n++) $nodes[] = new Node;
foreach ($nodes as $node) { $node->parent = $nodes[rand(0, $n - 1)]; $node->other = $nodes[rand(0, $n - 1)]; }
$server = stream_socket_server("tcp://127.0.0.1:$argv[1]");
while ($client = stream_socket_accept($server, -1)) {
  if (str_contains(fread($client, 4096), "/tidy")) gc_collect_cycles();
  fwrite($client, "HTTP/1.0 200 OK\r\n\r\n" . json_encode(range(1, 3000)));
  fclose($client);
}""")
    url = stage.web("exec php -d memory_limit=2G worker.php PORT")
    return Incident(lambda: stage.run(f"curl -s {url}/tidy"), "php", "gc_collect_cycles")


def workers_spin_on_a_lock(stage: Stage, _: BusyHost) -> Incident:
    """The holder of a spin lock goes to sleep, and three workers burn the cores."""
    stage.write("meter.c", """
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
static pthread_spinlock_t counters;
__attribute__((noipa)) static void parse_packet(void) { for (volatile int i = 0; i < 60000; i++); }
__attribute__((noipa)) static void count_packet(void) { pthread_spin_lock(&counters); pthread_spin_unlock(&counters); }
__attribute__((noipa)) static void export_counters(void) {
  pthread_spin_lock(&counters); usleep(900000); pthread_spin_unlock(&counters);
}
static void* work(void* nothing) { for (;; usleep(5000)) { parse_packet(); count_packet(); } }
int main(void) {
  sigset_t asked; int got; pthread_t thread;
  sigemptyset(&asked); sigaddset(&asked, SIGUSR1); pthread_sigmask(SIG_BLOCK, &asked, 0);
  pthread_spin_init(&counters, 0);
  for (int i = 0; i < 3; i++) pthread_create(&thread, 0, work, 0);
  for (;; export_counters()) sigwait(&asked, &got);
}""")
    stage.run("gcc -O2 -fno-optimize-sibling-calls meter.c -o meter -pthread")
    meter = stage.start("exec ./meter")
    return Incident(lambda: stage.run(f"kill -USR1 {meter.pid}; sleep .95"), "meter", "count_packet|spin_lock$")


def java_throws_for_every_row(stage: Stage, _: BusyHost) -> Incident:
    """For three seconds a feed has bad numbers, so the usual requests throw an exception for each row."""
    url = java_server(stage, """
  static volatile String price = "1250";
  static volatile long total;
  static int parsePrice(String text) {
    try { return Integer.parseInt(text); } catch (NumberFormatException e) { return 0; }
  }
  static void sumBasket() { long sum = 0; for (int n = 0; n < 8000; n++) sum += parsePrice(price); total = sum; }
  static void serve(String path) throws InterruptedException {
    if (path.length() > 1) price = path.substring(1); else sumBasket();
  }""")
    return Incident(lambda: stage.run(f"curl -s {url}/12,50; sleep 3; curl -s {url}/1250"), "java",
                    r"parsePrice|sumBasket|Integer\.parseInt|Exception\.|Throwable|(?i:fill_?in_?stack_?trace)")


def real_time_job_holds_off_memcached(stage: Stage, _: BusyHost) -> Incident:
    """A job with a real-time priority lands on the core to which the cache is pinned."""
    pinned = f"taskset -c {max(os.sched_getaffinity(0))}"
    stage.start(f"exec {pinned} memcached -u root -t 2 -s {stage.folder}/cache.sock")
    stage.wait_for("test -S cache.sock")
    stage.write("sessions.pl", r"""
use IO::Socket::UNIX;
my $cache = IO::Socket::UNIX->new(Peer => "cache.sock");
while (1) { print $cache "set s", int(rand 999), " 0 0 2\r\nok\r\n"; <$cache>; select undef, undef, undef, .005 }
""")
    for _client in range(2):
        stage.start("exec perl sessions.pl")
    stage.run("head -c 12M /dev/urandom >dump")
    return Incident(lambda: stage.run(f"{pinned} chrt -f 10 bzip2 -c dump >/dev/null"), "bzip2",
                    "BZ2_(bzWrite|bzCompress|compressBlock)$", victim="memcached")


def nginx_compresses_a_download(stage: Stage, _: BusyHost) -> Incident:
    stage.run("echo fine >index.html; seq 1500000 >export.html")
    stage.write("site.in", """
daemon off; user root; pid site.pid; error_log stderr; events {}
http { access_log off; gzip on; gzip_comp_level 9; gzip_types *; server { listen 127.0.0.1:PORT; root .; } }
""")
    url = stage.web("sed s/POR[T]/PORT/ site.in >site.conf; exec nginx -p . -c site.conf", rate=100)
    return Incident(lambda: stage.run(f"curl -s -H 'Accept-Encoding: gzip' -o /dev/null {url}/export.html"),
                    "nginx", "^deflate|gzip")


def postgres_loses_an_index(stage: Stage, host: BusyHost) -> Incident:
    """For four seconds the planner may not use an index, so a usual query reads its whole table."""
    stage.run(f"{host.psql} -c 'create table tickets with (autovacuum_enabled = off) as "
              "select n, n % 13 k from generate_series(1, 150000) n' "
              "-c 'create index by_number on tickets (n)' -c 'vacuum analyze tickets'")
    stage.write("ticket.sql", "\\set n random(1, 150000)\nselect k from tickets where n = :n;\n")
    stage.start(f"exec pgbench {host.postgres} -n -f ticket.sql -c 3 -R 60 -T 600 postgres")

    def lose_it() -> None:
        for is_valid, seconds in (False, 4), (True, 0):
            stage.run(f"{host.psql} -c \"update pg_index set indisvalid = {is_valid} "
                      "where indexrelid = 'by_number'::regclass\" -c 'alter table tickets set (fillfactor = 100)'")
            time.sleep(seconds)

    return Incident(lose_it, "postgres", "Exec(Seq)?Scan$|SeqNext|heap_getnext|heapgettup")


CASES = [mariadb_joins_without_an_index, redis_saves_in_a_fork, php_collects_cycles, workers_spin_on_a_lock,
         java_throws_for_every_row, real_time_job_holds_off_memcached, nginx_compresses_a_download,
         postgres_loses_an_index]
