"""Further incidents in which a service stands still."""

import time

from incidents.busy_host import BusyHost
from incidents.stage import Incident, Stage
from incidents.more_services import java_server, mariadb


def mariadb_table_is_locked(stage: Stage, _: BusyHost) -> Incident:
    """A session locks a table and idles, and the readers wait for its metadata lock."""
    client, pid = mariadb(stage)

    def hold() -> int:
        stage.run(f"(echo 'lock tables orders write;'; sleep 2.5; echo 'unlock tables;') | {client}")
        return pid

    return Incident(hold, "mariadbd", "MDL_context::acquire_lock|MDL_wait::timed_wait|open_(and_lock_)?table",
                    "waiting")


def perl_waits_for_a_file_lock(stage: Stage, _: BusyHost) -> Incident:
    """A backup locks the spool to which three workers append."""
    stage.write("spooler.pl", r"""
use Digest::SHA "sha256_hex";
while (1) {
  my $line = sha256_hex("x" x 50000);
  open my $spool, ">>", "spool"; flock $spool, 2; print $spool "$line\n"; close $spool;
  select undef, undef, undef, .02;
}""")
    for _worker in range(3):
        stage.start("exec perl spooler.pl")

    def back_up() -> int:
        backup = stage.start("exec flock -o spool sleep 1.1")
        backup.wait()
        return backup.pid

    return Incident(back_up, "perl", "flock", "waiting")


def node_fills_its_log_pipe(stage: Stage, _: BusyHost) -> Incident:
    """The log shipper stops reading for a while, and the event loop blocks in a synchronous write."""
    stage.write("service.js", """
const fs = require("fs"), log = fs.openSync("log.pipe", "w");
function writeAuditLog(q) { fs.writeSync(log, JSON.stringify([q.url, q.headers]).padEnd(8000) + "\\n"); }
require("http").createServer((q, r) => { writeAuditLog(q); r.end(); }).listen(process.argv[2], "127.0.0.1");
""")
    stage.write("shipper.pl", """
open my $log, "<", "log.pipe";
while (sysread $log, my $lines, 65536) { select undef, undef, undef, 2 if unlink "reconnect" }
""")
    stage.run("mkfifo log.pipe")
    shipper = stage.start("exec perl shipper.pl")
    url = stage.web("exec node service.js PORT", rate=60)

    def stall() -> int:
        stage.run(f"touch reconnect; sleep 1; curl -s {url}/")
        return shipper.pid

    return Incident(stall, "node", "writeAuditLog|writeSync|fs::Write(String|Buffer)|uv_fs_write", "waiting")


def python_upstream_is_slow(stage: Stage, _: BusyHost) -> Incident:
    """An asyncio service makes a blocking call to an upstream, which for a while takes a second to answer."""
    stage.write("quotes.js", """
let slowUntil = 0;
require("http").createServer((q, r) => {
  if (q.url == "/degrade") { slowUntil = Date.now() + 2500; r.end(); }
  else if (q.url == "/quote" && Date.now() < slowUntil) setTimeout(() => r.end("1"), 1000);
  else r.end("1");
}).listen(process.argv[2], "127.0.0.1");
""")
    upstream = stage.web("exec node quotes.js PORT")
    stage.write("checkout.py", """
import asyncio, sys, urllib.request
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
def fetch_quote(): return opener.open(sys.argv[2] + "/quote").read()
def add_up(): return sum(range(20000))
async def serve(reader, writer):
    await reader.readuntil(b"\\r\\n\\r\\n")
    add_up()
    writer.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + fetch_quote()); writer.close()
async def main(): await (await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]))).serve_forever()
asyncio.run(main())
""")
    stage.web(f"exec /usr/bin/python3 checkout.py PORT {upstream}")
    return Incident(lambda: stage.run(f"curl -s {upstream}/degrade; sleep 3.1"), "python",
                    r"fetch_quote|OpenerDirector\.open|http_open|do_open|getresponse|HTTPResponse\.", "waiting")


def java_pool_is_exhausted(stage: Stage, _: BusyHost) -> Incident:
    """A report takes every connection of a pool, and gives them back with a later request."""
    url = java_server(stage, """
  static java.util.concurrent.BlockingQueue<Object> pool =
      new java.util.concurrent.ArrayBlockingQueue<>(3, false, java.util.List.of(1, 2, 3));
  static volatile double total;
  static Object borrowConnection() throws InterruptedException { return pool.take(); }
  static void runQuery() { for (int n = 0; n < 10000; n++) total += Math.sqrt(n); }
  static void serve(String path) throws InterruptedException {
    if (path.equals("/open")) for (int n = 0; n < 3; n++) pool.take();
    else if (path.equals("/close")) for (int n = 0; n < 3; n++) pool.put(n);
    else { Object connection = borrowConnection(); runQuery(); pool.put(connection); }
  }""")
    return Incident(lambda: stage.run(f"curl -s {url}/open; sleep 1.8; curl -s {url}/close"), "java",
                    r"borrowConnection|ArrayBlockingQueue\.take", "waiting")


def postgres_misses_its_standby(stage: Stage, host: BusyHost) -> Incident:
    """Commits wait for a synchronous standby that is not there."""
    def configure(change: str) -> None:
        stage.run(f"{host.psql} -c 'alter system {change}' -c 'select pg_reload_conf()'")

    def demand_it() -> None:
        try:
            configure("set synchronous_standby_names = replica")
            time.sleep(1.5)
        finally:
            configure("reset synchronous_standby_names")

    return Incident(demand_it, "postgres", "SyncRep", "waiting")


def rust_queue_backs_up(stage: Stage, _: BusyHost) -> Incident:
    """The consumer of a bounded queue pauses for half a second, and four producers block."""
    stage.write("ingest.rs", """
use std::{fs, sync::mpsc, thread, time::Duration};
#[inline(never)] fn decode_event(seed: u64) -> u64 { (0..100_000).fold(seed, |h, n| (h ^ n).wrapping_mul(1099511)) }
#[inline(never)] fn enqueue_event(queue: &mpsc::SyncSender<u64>, event: u64) { queue.send(event).unwrap(); }
fn main() {
  let (queue, events) = mpsc::sync_channel(8);
  for mut event in 0..4 {
    let queue = queue.clone();
    thread::spawn(move || loop {
      event = decode_event(event); enqueue_event(&queue, event); thread::sleep(Duration::from_millis(10));
    });
  }
  for _ in events { if fs::remove_file("rotate").is_ok() { thread::sleep(Duration::from_millis(550)); } }
}""")
    stage.run("/usr/bin/rustc -O ingest.rs")
    ingest = stage.start("exec ./ingest")

    def pause() -> int:
        stage.run("touch rotate; sleep .6")
        return ingest.pid

    return Incident(pause, "ingest", r"enqueue_event|mpsc::.*::(send|acquire_send_slot)\b", "waiting")


def go_waits_for_the_disk(stage: Stage, _: BusyHost) -> Incident:
    """A store writes its snapshot synchronously, while its readers wait. The stage must be on a disk."""
    stage.write("store.go", """
package main
import ("net/http"; "os"; "sync"; "syscall"; "time")
var table sync.RWMutex
var pages, _ = syscall.Mmap(-1, 0, 8 << 20, syscall.PROT_READ | syscall.PROT_WRITE,
                            syscall.MAP_ANON | syscall.MAP_PRIVATE | syscall.MAP_POPULATE)
//go:noinline
func writeSnapshot() {
  table.Lock(); defer table.Unlock()
  file, _ := os.OpenFile("snapshot", os.O_CREATE | os.O_WRONLY | os.O_SYNC | syscall.O_DIRECT, 0600)
  defer file.Close()
  for start, n := time.Now(), int64(0); time.Since(start) < 1400 * time.Millisecond; n++ {
    file.WriteAt(pages, n % 32 << 23)
  }
}
func main() {
  http.HandleFunc("/snapshot", func(w http.ResponseWriter, r *http.Request) { writeSnapshot() })
  http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
    table.RLock(); defer table.RUnlock(); w.Write(pages[:1000])
  })
  http.ListenAndServe("127.0.0.1:" + os.Args[1], nil)
}""")
    stage.run("GOCACHE=$PWD/cache go build store.go")
    url = stage.web("exec ./store PORT", rate=100)
    return Incident(lambda: stage.run(f"curl -s {url}/snapshot"), "store", r"writeSnapshot|File\)\.WriteAt", "waiting")


CASES = [mariadb_table_is_locked, perl_waits_for_a_file_lock, node_fills_its_log_pipe, python_upstream_is_slow,
         java_pool_is_exhausted, postgres_misses_its_standby, rust_queue_backs_up, go_waits_for_the_disk]
