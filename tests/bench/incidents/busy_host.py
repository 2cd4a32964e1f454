"""Six services under a light load, and the neighbours that come and go beside them."""

import pathlib

from incidents.stage import Stage

PYTHON_SERVICE = """
import http.server, json, sys
def list_items(): return json.dumps([{"id": n, "name": f"item {n}"} for n in range(200)]).encode()
class Catalog(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = list_items()
        self.send_response(200); self.send_header("Content-Length", len(body)); self.end_headers()
        self.wfile.write(body)
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Catalog).serve_forever()
"""
NODE_SERVICE = """
function listCarts() { return JSON.stringify(Array.from({length: 300}, (_, id) => ({id, total: id * 3}))); }
require("http").createServer((q, r) => r.end(listCarts())).listen(process.argv[2], "127.0.0.1");
"""
JAVA_SERVICE = """
public class Orders {
  static byte[] listOrders() {
    var text = new StringBuilder();
    for (int n = 0; n < 500; n++) text.append(String.format("order %d%n", n));
    return text.toString().getBytes();
  }
  public static void main(String[] given) throws Exception {
    var address = new java.net.InetSocketAddress("127.0.0.1", Integer.parseInt(given[0]));
    var server = com.sun.net.httpserver.HttpServer.create(address, 0);
    server.createContext("/", x -> {
      byte[] body = listOrders();
      x.sendResponseHeaders(200, body.length); x.getResponseBody().write(body); x.close();
    });
    server.start();
  }
}
"""
NGINX = """
daemon off; pid nginx.pid; error_log stderr; events {}
http { access_log off; server { listen 127.0.0.1:PORT; location / { return 200 "fine"; } } }
"""
SOURCES = {
    "maps.cpp": "#include <map>\n#include <string>\nint count() { std::map<std::string, int> m; return ++m[\"a\"]; }",
    "sorts.cpp": "#include <algorithm>\n#include <vector>\nvoid order(std::vector<double>& v) "
                 "{ std::stable_sort(v.begin(), v.end()); }",
    "main.cpp": "#include <iostream>\n#include <regex>\nint main() { std::cout << std::regex_match(\"a\", "
                "std::regex(\"a+\")); }",
}
NEIGHBOURS = {
    "gzip": "while :; do timeout 2.3 gzip -c /dev/urandom >/dev/null; sleep 1.4; done",
    "build": f"while :; do g++ -O1 {' '.join(SOURCES)} -o built; sleep 0.$((RANDOM % 10)); done",
    "jobs": "while :; do head -c $((RANDOM % 300 + 40))M /dev/zero | sha256sum; sleep $((RANDOM % 3)).3; done",
}


class BusyHost:
    """Redis, PostgreSQL, nginx, Python, Node and a JVM. `redis` and `psql` are their clients' commands."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.start_redis()
        self.start_postgres()
        for name, text in ("catalog.py", PYTHON_SERVICE), ("carts.js", NODE_SERVICE), ("Orders.java", JAVA_SERVICE):
            stage.write(name, text)
        stage.write("nginx.in", NGINX)
        stage.run("javac Orders.java")
        stage.web("exec /usr/bin/python3 catalog.py PORT")
        stage.web("exec node carts.js PORT")
        stage.web("exec java -Xmx256m Orders PORT")
        stage.web("sed s/POR[T]/PORT/ nginx.in >nginx.conf; exec nginx -p . -c nginx.conf", rate=200)

    def start_redis(self) -> None:
        socket = self.stage.folder / "redis.sock"
        self.redis_pid = self.stage.start(
            f"exec redis-server --port 0 --unixsocket {socket} --save '' --enable-debug-command yes").pid
        self.redis = f"redis-cli -s {socket}"
        self.stage.wait_for(f"{self.redis} ping")
        self.stage.run(f"{self.redis} debug populate 1000000")
        self.stage.start(f"exec {self.redis} -r -1 -i 0.002 incr visits")

    def start_postgres(self) -> None:
        programs = max(pathlib.Path("/usr/lib/postgresql").glob("*/bin"))
        as_postgres = f"setpriv --reuid postgres --regid postgres --clear-groups {programs}"
        self.stage.run(f"{as_postgres}/initdb -N -A trust pg")
        self.stage.start(f"exec {as_postgres}/postgres -D pg -k {self.stage.folder} -h '' -c fsync=off")
        self.postgres = f"-h {self.stage.folder} -U postgres"
        self.psql = f"psql -qAt {self.postgres}"
        self.stage.wait_for(f"pg_isready {self.postgres}")
        self.stage.run(f"pgbench {self.postgres} -qi -s 20 postgres 2>&1")
        self.stage.start(f"exec pgbench {self.postgres} -n -c 8 -R 100 -T 86400 postgres")


def start_neighbours(stage: Stage, names: tuple[str, ...]) -> None:
    for name, text in SOURCES.items():
        stage.write(name, text)
    for name in names:
        stage.start(NEIGHBOURS[name])
