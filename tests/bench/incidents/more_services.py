"""The servers that several of the further incidents use."""

from incidents.stage import Stage

JAVA_SERVER = """
public class Service {
  MEMBERS
  public static void main(String[] given) throws Exception {
    var address = new java.net.InetSocketAddress("127.0.0.1", Integer.parseInt(given[0]));
    var server = com.sun.net.httpserver.HttpServer.create(address, 0);
    server.setExecutor(java.util.concurrent.Executors.newFixedThreadPool(8));
    server.createContext("/", x -> {
      try { serve(x.getRequestURI().getPath()); } catch (InterruptedException e) {}
      x.sendResponseHeaders(204, -1); x.close();
    });
    server.start();
  }
}"""


def java_server(stage: Stage, members: str) -> str:
    """Serves with the method `serve(path)` among `members`, to three clients. Returns the URL."""
    stage.write("Service.java", JAVA_SERVER.replace("MEMBERS", members))
    stage.run("javac Service.java")
    url = stage.web("exec java -Xmx256m Service PORT")
    for _ in range(2):
        stage.start(f"exec curl -s --rate 15/s '{url}/?[1-999999]'")
    stage.run(f"curl -s '{url}/?[1-1500]'")
    return url


def mariadb(stage: Stage) -> tuple[str, int]:
    """Starts a server with four clients that read orders. Returns its client's command, and its pid."""
    options = f"--no-defaults --datadir={stage.folder}/maria --user=root --innodb-log-file-size=16M"
    stage.run(f"mariadb-install-db {options} --skip-test-db >/dev/null 2>&1")
    server = stage.start(f"exec mariadbd {options} --skip-networking --socket={stage.folder}/maria.sock")
    client = f"mariadb --no-defaults -N -S {stage.folder}/maria.sock"
    stage.wait_for(f"{client} -e 'select 1'")
    stage.run(f"{client} -e 'create database shop; use shop; create table orders (id int primary key, buyer int); "
              "insert into orders select seq, seq * 7 % 5003 from seq_1_to_5000'")
    ask = '$| = 1; while (1) { printf "select * from orders where id = %d;\\n", rand 5000; select $x, $x, $x, .03 }'
    for _ in range(4):
        stage.start(f"perl -e '{ask}' | {client} shop")
    return f"{client} shop", server.pid
