"""Held-out incidents in which a service stands still."""

from incidents.busy_host import BusyHost
from incidents.more_services import java_server
from incidents.seen import python_server
from incidents.stage import Incident, Stage
from incidents.unseen_running import redis_cache


def python_workers_meet_a_failover(stage: Stage, _: BusyHost) -> Incident:
    """Redis pauses all writes, as for a failover. It goes on serving reads, and the workers that write wait."""
    client, pid = redis_cache(stage)
    stage.start(f"exec {client} -r -1 -i 0.005 get done")
    stage.write("worker.py", """
import json, socket, time
redis = socket.socket(socket.AF_UNIX)
redis.connect("cache.sock")
def run_job(): return json.dumps([{"line": n} for n in range(600)])
def acknowledge_job(): redis.send(b"incr done\\r\\n"); redis.recv(99)
while True: run_job(); acknowledge_job(); time.sleep(0.015)
""")
    for _worker in range(3):
        stage.start("exec /usr/bin/python3 worker.py")

    def pause() -> int:
        stage.run(f"{client} client pause 2000 write; {client} incr done")
        return pid

    return Incident(pause, "python", "acknowledge_job|recv", "waiting")


def mariadb_waits_for_a_replica(stage: Stage, _: BusyHost) -> Incident:
    """No replica acknowledges the commits, which wait until semi-synchronous replication times out."""
    options = f"--no-defaults --datadir={stage.folder}/maria --user=root --innodb-log-file-size=16M"
    stage.run(f"mariadb-install-db {options} --skip-test-db >/dev/null 2>&1")
    stage.start(f"exec mariadbd {options} --skip-networking --socket={stage.folder}/maria.sock --log-bin=binlog "
                "--innodb-flush-log-at-trx-commit=0 --rpl-semi-sync-master-timeout=2500")
    client = f"mariadb --no-defaults -N -S {stage.folder}/maria.sock"
    stage.wait_for(f"{client} -e 'select 1'")
    stage.run(f"{client} -e 'create database shop; create table shop.clicks (id int auto_increment primary key)'")
    append = '$| = 1; while (1) { print "insert into clicks values ();\\n"; select $x, $x, $x, .025 }'
    for _writer in range(4):
        stage.start(f"perl -e '{append}' | {client} shop")
    demand = "set global rpl_semi_sync_master_enabled = on; insert into clicks values ()"
    return Incident(lambda: stage.run(f"{client} shop -e '{demand}'"), "mariadbd",
                    "(?i)semi_?sync|commit|MYSQL_BIN_LOG::", "waiting")


def ruby_loses_its_name_server(stage: Stage, _: BusyHost) -> Incident:
    """The name server drops queries for a while, and each look-up waits for its timeout before it asks again."""
    stage.write("names.py", """
import os, socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 0))
with open("port", "w") as port: print(server.getsockname()[1], file=port)
record = bytes.fromhex("c00c000100010000003c00047f000001")
while True:
    query, asker = server.recvfrom(512)
    if not os.path.exists("down"):
        server.sendto(query[:2] + bytes.fromhex("81800001000100000000") + query[12:] + record, asker)
""")
    stage.write("hooks.rb", """
require "json"; require "resolv"
names = Resolv::DNS.new(nameserver_port: [["127.0.0.1", File.read("port").to_i]], search: [], ndots: 1)
names.timeouts = [2, 2]
loop { names.getaddress("partner.test"); JSON.generate((1..2000).to_a); sleep 0.02 }
""")
    stage.start("exec /usr/bin/python3 names.py")
    stage.wait_for("test -s port")
    for _worker in range(3):
        stage.start("exec ruby hooks.rb")
    return Incident(lambda: stage.run("touch down; sleep 1.5; rm down; sleep .55"), "ruby",
                    "Resolv|getaddress|wait_readable|rb_io_wait|wait_for_single_fd", "waiting")


def java_queues_behind_a_slow_task(stage: Stage, _: BusyHost) -> Incident:
    """Requests hand their writes to one thread and wait for the result. One task there waits for a slow program."""
    url = java_server(stage, """
  static java.util.concurrent.ExecutorService ledger = java.util.concurrent.Executors.newSingleThreadExecutor();
  static int bookEntry() { return "entry".repeat(20000).hashCode(); }
  static int uploadLedger() throws Exception { return new ProcessBuilder("sleep", "1.6").start().waitFor(); }
  static void awaitBooking() throws InterruptedException {
    try { ledger.submit(Service::bookEntry).get(); } catch (java.util.concurrent.ExecutionException e) {}
  }
  static void serve(String path) throws InterruptedException {
    if (path.equals("/upload")) ledger.submit(Service::uploadLedger);
    awaitBooking();
  }""")
    return Incident(lambda: stage.run(f"curl -s {url}/upload"), "java",
                    r"awaitBooking|FutureTask\.(get|awaitDone)|uploadLedger|ProcessImpl\.waitFor", "waiting")


def php_serves_a_slow_download(stage: Stage, _: BusyHost) -> Incident:
    """A client stops reading its download, and the only worker cannot serve anyone else."""
    stage.run("head -c 24M /dev/zero >invoices.zip")
    stage.write("site.php", """<?php
if ($_SERVER["REQUEST_URI"] == "/download") readfile("invoices.zip"); else echo md5(json_encode(range(1, 8000)));
""")
    url = stage.web("exec php -S 127.0.0.1:PORT site.php", rate=80)
    return Incident(lambda: stage.run(f"curl -s {url}/download | (sleep 1.8; cat >/dev/null)"), "php",
                    "readfile|php_stream_passthru|php_output_|ub_write|poll", "waiting")


def python_syslog_stalls(stage: Stage, _: BusyHost) -> Incident:
    """The syslog daemon stops reading its socket. One request blocks in sending, the others on the handler's lock."""
    stage.write("syslog.pl", """
use IO::Socket::UNIX;
my $log = IO::Socket::UNIX->new(Type => SOCK_DGRAM, Local => "log.sock");
while (1) { $log->recv(my $line, 9999); select undef, undef, undef, 3 if unlink "rotate" }
""")
    stage.start("exec perl syslog.pl")
    stage.wait_for("test -S log.sock")
    url = python_server(stage, """
import logging.handlers
log = logging.getLogger("access")
log.addHandler(logging.handlers.SysLogHandler("log.sock"))
def log_access():
    for step in "accepted", "checked", "priced", "answered": log.warning("request %s %s", step, "-" * 1000)
def as_usual(): sum(range(20000)); log_access()
""")
    for rate in 17, 23:
        stage.start(f"exec curl -s --rate {rate}/s '{url}/?[1-999999]'")
    # The waiters wake each other in turn, so there is no single waker to ask for.
    return Incident(lambda: stage.run("touch rotate; sleep 3.05"), "python",
                    r"log_access|Logger\.|Handler\.(emit|handle|acquire)|unix_dgram_sendmsg", "waiting")


def go_refreshes_under_its_lock(stage: Stage, _: BusyHost) -> Incident:
    """A gateway renews its token with a slow helper, and holds the mutex that every request needs."""
    stage.write("gateway.go", """
package main
import ("bytes"; "crypto/sha512"; "net/http"; "os"; "os/exec"; "sync")
var guard sync.Mutex
var token = []byte("token")
//go:noinline
func renewToken() { guard.Lock(); defer guard.Unlock(); exec.Command("sleep", "1.3").Run() }
//go:noinline
func signRequest() [64]byte { guard.Lock(); defer guard.Unlock(); return sha512.Sum512(bytes.Repeat(token, 30000)) }
func main() {
  http.HandleFunc("/renew", func(w http.ResponseWriter, r *http.Request) { renewToken() })
  http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { sum := signRequest(); w.Write(sum[:]) })
  http.ListenAndServe("127.0.0.1:" + os.Args[1], nil)
}""")
    stage.run("GOCACHE=$PWD/cache go build gateway.go")
    url = stage.web("exec ./gateway PORT", rate=70)
    stage.start(f"exec curl -s --rate 50/s '{url}/?[1-999999]'")
    return Incident(lambda: stage.run(f"curl -s {url}/renew"), "gateway",
                    r"renewToken|signRequest|exec\.\(\*Cmd\)\.(Run|Wait)|Process\)\.([wW]ait|blockUntil)", "waiting")


def redis_syncs_every_write(stage: Stage, _: BusyHost) -> Incident:
    """For three seconds the append-only file is synced before each answer. The stage must be on a disk."""
    client, _pid = redis_cache(stage, "--appendonly yes --appendfsync no --auto-aof-rewrite-percentage 0")
    for writer in range(4):
        stage.start(f"exec {client} -r -1 -i 0.002 set cart{writer} {'x' * 2000}")
    sync = f"{client} config set appendfsync"
    return Incident(lambda: stage.run(f"{sync} always; sleep 3; {sync} no"), "redis-server",
                    "flushAppendOnlyFile|f(data)?sync|sync_file", "waiting")


CASES = [python_workers_meet_a_failover, mariadb_waits_for_a_replica, ruby_loses_its_name_server,
         java_queues_behind_a_slow_task, php_serves_a_slow_download, python_syslog_stalls,
         go_refreshes_under_its_lock, redis_syncs_every_write]
