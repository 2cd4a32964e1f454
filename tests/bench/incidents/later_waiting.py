"""Later incidents in which a service stands still."""

from incidents.busy_host import BusyHost
from incidents.more_services import java_server, mariadb
from incidents.seen import python_server
from incidents.stage import Incident, Stage


def mariadb_inserts_meet_a_gap_lock(stage: Stage, _: BusyHost) -> Incident:
    """A transaction reads the end of a table for update and idles, and nobody can append to it."""
    client, pid = mariadb(stage)
    stage.run(f"{client} -e 'set global innodb_flush_log_at_trx_commit = 0; "
              "create table clicks (id int auto_increment primary key)'")
    append = '$| = 1; while (1) { print "insert into clicks values ();\\n"; select $x, $x, $x, .03 }'
    for _writer in range(3):
        stage.start(f"perl -e '{append}' | {client}")

    def hold() -> int:
        stage.run("(echo 'begin; select id from clicks where id > 99999999 for update;'; sleep 1.7; echo 'commit;') "
                  f"| {client}")
        return pid

    return Incident(hold, "mariadbd", "lock_wait|row_mysql_handle_errors|row_insert_for_mysql|write_row|write_record|"
                    "mysql_insert", "waiting")


def postgres_log_is_not_read(stage: Stage, _: BusyHost) -> Incident:
    """A second cluster logs every statement to a collector, which pauses."""
    postgres = "setpriv --reuid postgres --regid postgres --clear-groups $(ls -d /usr/lib/postgresql/*/bin | tail -1)"
    stage.write("collector.rb", """
File.open("log.pipe") { |log| loop { log.readpartial(65536); (File.unlink("pause"); sleep 3) if File.exist?("pause") } }
""")
    stage.write("audit.sql", f"select length('{'x' * 3000}');\n")
    stage.run(f"mkfifo log.pipe; {postgres}/initdb -N -A trust pg")
    stage.start("exec ruby --disable-gems collector.rb")
    stage.start(f"exec {postgres}/postgres -D pg -k {stage.folder} -h '' -c fsync=off -c log_statement=all 2>log.pipe")
    stage.wait_for(f"pg_isready -h {stage.folder} -U postgres")
    stage.start(f"exec pgbench -h {stage.folder} -U postgres -n -f audit.sql -c 4 -R 150 -L 50 -T 600 postgres")
    # The waiters wake each other in turn, so there is no single waker to ask for.
    return Incident(lambda: stage.run("touch pause; sleep 3.05"), "postgres",
                    "errfinish|EmitErrorReport|send_message_to_server_log|write_console|pipe_write", "waiting")


def php_opens_a_leased_file(stage: Stage, _: BusyHost) -> Incident:
    """A file server holds a lease on the page, as Samba would, and is slow to give it back."""
    stage.run("seq 500 >index.html")
    stage.write("site.php", '<?php echo md5(str_repeat(file_get_contents("index.html"), 100));')
    stage.write("lease.pl", """
use Fcntl qw(F_SETLEASE F_WRLCK F_UNLCK);
$SIG{IO} = "IGNORE";
open my $page, "+<", "index.html" or die;
select undef, undef, undef, .001 until fcntl $page, F_SETLEASE, F_WRLCK;
select undef, undef, undef, .9;
fcntl $page, F_SETLEASE, F_UNLCK;
""")
    stage.web("exec php -S 127.0.0.1:PORT site.php", rate=100)
    return Incident(lambda: stage.run("perl lease.pl"), "php",
                    r"file_get_contents|php_stream_(open|fopen)|break_lease|^(__libc_)?open(64)?$", "waiting")


def php_session_is_held(stage: Stage, _: BusyHost) -> Incident:
    """A slow export keeps its session open, and the other requests of that session queue behind it."""
    stage.write("index.php", """<?php
session_id("buyer");
session_start();
$_SESSION["seen"] = md5(json_encode(range(1, 5000)));
if ($_SERVER["REQUEST_URI"] == "/export") usleep(2300000);
""")
    url = stage.web("PHP_CLI_SERVER_WORKERS=5 exec php -d session.save_path=$PWD -d session.gc_probability=0 "
                    "-S 127.0.0.1:PORT index.php", rate=20)
    for rate in 13, 17:
        stage.start(f"exec curl -s --rate {rate}/s '{url}/?[1-999999]'")
    # The waiters wake each other in turn, so there is no single waker to ask for.
    return Incident(lambda: stage.run(f"curl -s {url}/export"), "php", "session_(start|initialize)|flock", "waiting")


def haproxy_is_held_by_a_debugger(stage: Stage, _: BusyHost) -> Incident:
    """Someone attaches to the proxy to take a backtrace, and the workers that call through it stand still."""
    stage.write("proxy.cfg", f"""
global
  nbthread 1
defaults
  mode http
  timeout client 30s
frontend inner
  bind {stage.folder}/proxy.sock
  http-request return status 204
""")
    proxy = stage.start("exec haproxy -db -f proxy.cfg")
    stage.wait_for("test -S proxy.sock")
    stage.write("caller.rb", r"""
require "socket"
proxy = UNIXSocket.new("proxy.sock")
loop { proxy.write("GET / HTTP/1.1\r\nHost: shop\r\n\r\n"); proxy.gets("\r\n\r\n"); (1..2000).map(&:to_s); sleep 0.01 }
""")
    for _caller in range(2):
        stage.start("exec ruby caller.rb")
    stage.write("attach.c", """
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char** given) {
  int pid = atoi(given[1]);
  if (ptrace(PTRACE_ATTACH, pid, 0, 0)) return 1;
  waitpid(pid, 0, 0); usleep(1300000); ptrace(PTRACE_DETACH, pid, 0, 0);
  printf("%d", getpid());
}""")
    stage.run("gcc -O2 attach.c -o attach")
    return Incident(lambda: int(stage.run(f"./attach {proxy.pid}")), "haproxy", "ptrace|signal", "waiting",
                    victim="ruby")


def java_initializes_a_class(stage: Stage, _: BusyHost) -> Incident:
    """A feature is turned on. The first request runs a slow static initializer, and all others wait for the class."""
    url = java_server(stage, """
  static class Discounts {
    static final int PERCENT = loadRules();
    static int loadRules() { try { Thread.sleep(1100); } catch (InterruptedException e) {} return 5; }
  }
  static volatile boolean hasDiscounts;
  static volatile double total;
  static void applyDiscount() { total -= Discounts.PERCENT; }
  static void addUp() { for (int n = 0; n < 10000; n++) total += Math.sqrt(n); }
  static void serve(String path) throws InterruptedException {
    if (path.equals("/enable")) hasDiscounts = true;
    addUp();
    if (hasDiscounts) applyDiscount();
  }""")
    return Incident(lambda: stage.run(f"curl -s {url}/enable"), "java",
                    "applyDiscount|loadRules|<clinit>|InstanceKlass::initialize", "waiting")


def python_backs_off(stage: Stage, _: BusyHost) -> Incident:
    """A secret is missing during its rotation, and every request sleeps between its retries."""
    stage.write("token", "secret")
    url = python_server(stage, """
import hashlib, time
def load_token_with_retries():
    for attempt in range(9):
        try:
            with open("token", "rb") as token: return token.read()
        except FileNotFoundError: time.sleep(0.12 * 2 ** attempt)
def sign_request(): hashlib.sha256(load_token_with_retries() * 30000).digest()
as_usual = sign_request
""")
    stage.start(f"exec curl -s --rate 20/s '{url}/?[1-999999]'")
    return Incident(lambda: stage.run("mv token old; sleep 3; mv old token; sleep .8"), "python",
                    r"load_token_with_retries|sign_request|time[._]sleep", "waiting")


def node_thread_pool_hangs(stage: Stage, _: BusyHost) -> Incident:
    """Four files hang on opening, as on a lost mount. They take all threads of libuv, so no other file is read."""
    stage.run("seq 5000 >page; mkfifo remote")
    stage.write("files.js", """
const fs = require("fs");
require("http").createServer((q, r) => {
  if (q.url == "/remote") { for (let n = 0; n < 4; n++) fs.readFile("remote", () => {}); r.end(); }
  else fs.readFile("page", (error, page) => r.end(page));
}).listen(process.argv[2], "127.0.0.1");
""")
    url = stage.web("exec node files.js PORT", rate=80)
    return Incident(lambda: int(stage.run(f"curl -s {url}/remote; sleep 2; : >remote; echo $$")), "node",
                    r"uv__fs_(work|open)|fifo_open|wait_for_partner|^(__libc_)?open(64)?$", "waiting")


def perl_meets_a_full_backlog(stage: Stage, _: BusyHost) -> Incident:
    """A mail daemon stops accepting while it reloads. Its backlog fills, and the senders block as they connect."""
    stage.write("mailer.php", """<?php
$options = stream_context_create(["socket" => ["backlog" => 4]]);
$server = stream_socket_server("unix://mail.sock", $code, $text, STREAM_SERVER_BIND | STREAM_SERVER_LISTEN, $options);
while ($sender = stream_socket_accept($server, -1)) {
  stream_get_contents($sender); fclose($sender);
  if (@unlink("reload")) usleep(1500000);
}""")
    stage.write("sender.pl", """
use Digest::SHA "sha256_hex"; use Socket;
while (1) {
  my $mail = sha256_hex("x" x 80000);
  socket my $mailer, AF_UNIX, SOCK_STREAM, 0; connect $mailer, pack_sockaddr_un("mail.sock") or die;
  print $mailer $mail; close $mailer;
  select undef, undef, undef, .025;
}""")
    mailer = stage.start("exec php mailer.php")
    stage.wait_for("test -S mail.sock")
    for _sender in range(4):
        stage.start("exec perl sender.pl")

    def reload() -> int:
        stage.run("touch reload; sleep 1.53")
        return mailer.pid

    return Incident(reload, "perl", "connect|Perl_pp_bind|unix_wait_for_peer", "waiting")


def rust_shards_wait_for_a_straggler(stage: Stage, _: BusyHost) -> Incident:
    """Four shards work in step. One is late once, and the others stand at the barrier."""
    stage.write("shards.rs", """
use std::{fs, sync::{Arc, Barrier}, thread, time::Duration};
#[inline(never)] fn apply_batch(seed: u64) -> u64 { (0..150_000).fold(seed, |h, n| (h ^ n).wrapping_mul(1099511)) }
#[inline(never)] fn await_other_shards(step: &Barrier) -> u64 { step.wait().is_leader() as u64 }
#[inline(never)] fn renew_lease() { if fs::remove_file("renew").is_ok() { thread::sleep(Duration::from_millis(450)) } }
fn main() {
  let step = Arc::new(Barrier::new(4));
  let shards: Vec<_> = (0..4).map(|shard| {
    let (step, mut state) = (step.clone(), shard);
    thread::spawn(move || while state != u64::MAX {
      state = apply_batch(state);
      if shard == 0 { renew_lease(); }
      state ^= await_other_shards(&step);
      thread::sleep(Duration::from_millis(10));
    })
  }).collect();
  for shard in shards { shard.join().unwrap(); }
}""")
    stage.run("/usr/bin/rustc -O shards.rs")
    shards = stage.start("exec ./shards")

    def be_late() -> int:
        stage.run("touch renew; sleep .47")
        return shards.pid

    return Incident(be_late, "shards", "await_other_shards|Barrier.*wait", "waiting")


CASES = [mariadb_inserts_meet_a_gap_lock, postgres_log_is_not_read, php_opens_a_leased_file, php_session_is_held,
         haproxy_is_held_by_a_debugger, java_initializes_a_class, python_backs_off, node_thread_pool_hangs,
         perl_meets_a_full_backlog, rust_shards_wait_for_a_straggler]
