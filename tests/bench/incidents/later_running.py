"""Later incidents whose cause is on a CPU."""

import time

from incidents.busy_host import BusyHost
from incidents.more_services import java_server, mariadb
from incidents.seen import python_server
from incidents.stage import Incident, Stage


def redis_keys_expire_together(stage: Stage, host: BusyHost) -> Incident:
    """Sessions that were all loaded at once also expire at once."""
    sessions = f"{host.redis} -n 1"
    stage.run(f"{sessions} debug set-active-expire 0")
    stage.run(f"{sessions} eval \"for n = 1, 500000 do redis.call('set', 'session' .. n, n, 'px', 5000) end\" 0")

    def expire() -> None:
        stage.run(f"{sessions} debug set-active-expire 1")
        stage.wait_for(f"{sessions} dbsize | grep -x 0")

    return Incident(expire, "redis-server", "activeExpireCycle|deleteExpiredKey|databasesCron")


def haproxy_shakes_hands(stage: Stage, _: BusyHost) -> Incident:
    """A client stops keeping its TLS connections, and each request costs a signature."""
    stage.run("openssl req -x509 -newkey rsa:4096 -nodes -subj /CN=shop -keyout site.pem.key -out site.pem 2>&1")
    stage.write("edge.in", f"""
defaults
  mode http
  timeout client 30s
frontend edge
  bind 127.0.0.1:PORT
  bind {stage.folder}/tls.sock ssl crt site.pem
  http-request return status 200 content-type text/plain string fine
""")
    stage.web("sed s/POR[T]/PORT/ edge.in >edge.cfg; exec haproxy -db -f edge.cfg", rate=200)
    stage.write("reconnect.py", """
import socket, ssl, time
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
end = time.time() + 2.2
while time.time() < end:
    with socket.socket(socket.AF_UNIX) as plain:
        plain.connect("tls.sock")
        with context.wrap_socket(plain) as secure: secure.send(b"GET / HTTP/1.0\\r\\n\\r\\n"); secure.recv(999)
""")
    return Incident(lambda: stage.run("/usr/bin/python3 reconnect.py"), "haproxy",
                    "ssl_sock_(io_cb|handshake)|SSL_do_handshake|EVP_DigestSign|EVP_PKEY_sign|RSA_(sign|private_enc)")


def postgres_checks_a_foreign_key(stage: Stage, host: BusyHost) -> Incident:
    """The referring column has no index, so each deleted row costs a scan."""
    stage.run(f"{host.psql} -c 'create table buyers (id int primary key) with (autovacuum_enabled = off)' "
              "-c 'insert into buyers select generate_series(1, 2000)' "
              "-c 'create table invoices with (autovacuum_enabled = off) as "
              "select n % 1000 + 1 buyer from generate_series(1, 100000) n' "
              "-c 'alter table invoices add foreign key (buyer) references buyers' -c 'vacuum analyze invoices'")
    return Incident(lambda: stage.run(f"{host.psql} -c 'delete from buyers where id > 1800'"), "postgres",
                    "RI_FKey|AfterTriggerEndQuery|SPI_execute_snapshot|Exec(Seq)?Scan$")


def node_hashes_passwords(stage: Stage, _: BusyHost) -> Incident:
    """A burst of logins fills the threads of libuv, while the event loop stays free."""
    stage.write("login.js", """
const crypto = require("crypto");
require("http").createServer((q, r) => {
  if (q.url.startsWith("/login")) crypto.pbkdf2(q.url, "salt", 150000, 64, "sha512", () => r.end());
  else r.end(crypto.randomUUID());
}).listen(process.argv[2], "127.0.0.1");
""")
    url = stage.web("exec node login.js PORT")
    # Most stacks end in OpenSSL's assembly, which is then the only frame to name.
    return Incident(lambda: stage.run(f"curl -s -Z --parallel-immediate '{url}/login[1-12]' 2>&1"), "node",
                    "(?i)pbkdf2|DeriveBitsJob|sha512_block")


def java_cache_goes_cold(stage: Stage, _: BusyHost) -> Incident:
    """After a flush, the usual requests fill the cache again, each with a little more work."""
    url = java_server(stage, """
  static java.util.Map<Integer, Integer> cache = new java.util.concurrent.ConcurrentHashMap<>();
  static java.util.concurrent.atomic.AtomicInteger asked = new java.util.concurrent.atomic.AtomicInteger();
  static volatile int page;
  static int rebuildOffers(int region) {
    var offers = new java.util.TreeMap<Integer, Integer>();
    for (int n = 0; n < 150000; n++) offers.merge((n * 7919 + region) % 4001, 1, Integer::sum);
    return offers.firstKey();
  }
  static int offersOf(int region) { return cache.computeIfAbsent(region, Service::rebuildOffers); }
  static int renderPage(int offer) { return ("offer " + offer).repeat(8000).hashCode(); }
  static void serve(String path) throws InterruptedException {
    if (path.equals("/flush")) cache.clear(); else page = renderPage(offersOf(asked.incrementAndGet() % 120));
  }""")
    return Incident(lambda: stage.run(f"curl -s {url}/flush; sleep 2.1"), "java",
                    r"rebuildOffers|offersOf|computeIfAbsent|TreeMap\.merge")


def python_logs_everything(stage: Stage, _: BusyHost) -> Incident:
    """Someone turns on debug logging for a while."""
    url = python_server(stage, """
import logging
logging.basicConfig(filename="service.log", format="%(asctime)s %(levelname)s %(funcName)s %(message)s")
log = logging.getLogger("stock")
def count_stock():
    total = sum(range(30000))
    for item in range(700): log.debug("item %d of %d", item, total)
as_usual = count_stock
def trouble(): log.setLevel(logging.WARNING if log.level == logging.DEBUG else logging.DEBUG)
""")
    return Incident(lambda: stage.run(f"curl -s {url}/trouble; sleep 3.8; curl -s {url}/trouble"), "python",
                    r"Logger\.(debug|_log|handle|callHandlers)\b|Handler\.emit|count_stock")


def ruby_import_crowds_a_service(stage: Stage, _: BusyHost) -> Incident:
    """An import forks ten workers, which look for duplicates in an array. A service has to queue for the cores."""
    stage.write("thumbs.c", """
#include <unistd.h>
__attribute__((noipa)) static void scale_picture(void) { for (volatile int i = 0; i < 4000000; i++); }
int main(void) { for (;; usleep(15000)) scale_picture(); }""")
    stage.run("gcc -O2 thumbs.c -o thumbs")
    stage.start("exec nice -n 5 ./thumbs")
    stage.write("import.rb", """
finish = Time.now + 2.6
10.times do
  fork do
    Process.setsid  # The scheduler shares the cores among sessions first.
    known = Array.new(20000) { |n| "buyer#{n}@shop" }
    (address = "guest#{rand 1e9}@shop"; known << address unless known.include?(address)) while Time.now < finish
  end
end
Process.waitall
""")
    return Incident(lambda: stage.run("ruby --disable-gems import.rb"), "ruby", r"rb_ary_includes|include\?",
                    victim="thumbs")


def redis_script_holds_up_php(stage: Stage, host: BusyHost) -> Incident:
    """A Lua script keeps Redis to itself, and the workers of another program wait for their answers."""
    stage.write("worker.php", r"""<?php
$redis = stream_socket_client("unix://$argv[1]");
for (;; usleep(8000)) { fwrite($redis, "incr jobs\r\n"); md5(str_repeat(fgets($redis), 20000)); }
""")
    for _worker in range(3):
        stage.start(f"exec php worker.php {host.stage.folder}/redis.sock")
    script = "local t = 0; for n = 1, 60000000 do t = (t + n * 7) % 1000003 end; return t"
    return Incident(lambda: stage.run(f"{host.redis} eval '{script}' 0"), "redis-server",
                    "eval(Generic)?Command|luaCallFunction|lua_pcall|luaV_execute", victim="php")


def go_retries_without_a_pause(stage: Stage, _: BusyHost) -> Incident:
    """The socket of a broker is gone for a moment, and the client dials it in a tight loop."""
    stage.write("relay.go", """
package main
import ("net"; "net/http"; "os")
//go:noinline
func dialBroker() net.Conn {
  for { if broker, err := net.Dial("unix", "broker.sock"); err == nil { return broker } }
}
//go:noinline
func publishEvent() { broker := dialBroker(); broker.Write([]byte("event")); broker.Close() }
func main() {
  http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { publishEvent() })
  http.ListenAndServe("127.0.0.1:" + os.Args[1], nil)
}""")
    stage.write("broker.js", 'require("net").createServer(client => client.resume()).listen("broker.sock");')
    stage.run("GOCACHE=$PWD/cache go build relay.go")
    stage.start("exec node broker.js")
    stage.wait_for("test -S broker.sock")
    stage.web("exec ./relay PORT")

    def take_it_away() -> None:
        socket = stage.folder / "broker.sock"
        away = socket.rename(stage.folder / "away.sock")
        time.sleep(0.7)
        away.rename(socket)

    return Incident(take_it_away, "relay", r"dialBroker|publishEvent|net\.Dial|Dialer\)\.(Dial|dial)")


def mariadb_copies_a_table(stage: Stage, _: BusyHost) -> Incident:
    """A migration changes the type of a column, for which the whole table is copied."""
    client, _pid = mariadb(stage)
    stage.run(f"{client} -e 'create table payments (id int primary key, cents int, note char(32)); "
              "insert into payments select seq, seq * 7 % 9973, md5(seq) from seq_1_to_350000'")
    return Incident(lambda: stage.run(f"{client} -e 'alter table payments modify cents bigint'"), "mariadbd",
                    "(?i)alter_table|copy_data_between_tables|write_row")


CASES = [redis_keys_expire_together, haproxy_shakes_hands, postgres_checks_a_foreign_key, node_hashes_passwords,
         java_cache_goes_cold, python_logs_everything, ruby_import_crowds_a_service, redis_script_holds_up_php,
         go_retries_without_a_pause, mariadb_copies_a_table]
