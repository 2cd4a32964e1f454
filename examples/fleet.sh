#!/bin/bash
# Ships four hosts to a private ClickHouse, and finds the one that had an incident. This machine plays all four,
# each by recording one command. It needs root, Debian's clickhouse-server, curl and python3.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

port=${CLICKHOUSE_PORT:-$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')}
url=http://127.0.0.1:$port/fleet
export no_proxy=127.0.0.1
"$examples/private-clickhouse.sh" "$out/clickhouse" "$port" >"$out/clickhouse.log" 2>&1 &
server=$!
trap 'kill -9 $server' EXIT
disown
until curl -sf "http://127.0.0.1:$port/ping" >/dev/null; do
  kill -0 $server 2>/dev/null || { cat "$out/clickhouse.log" >&2 && exit 1; }
  sleep 0.1
done

# Each host runs a light service. On one, an agent takes a core for two seconds.
ln -sf "$build/examples/workload" "$out/shop"
ln -sf "$build/examples/workload" "$out/agent"
recorders=()
for host in web-1 web-2 web-3 web-4; do
  incident=:
  [[ $host != web-3 ]] || incident="sleep 5; taskset -c $cpu ./agent encode 2"
  (cd "$out" && exec corescope record -q -o "hosts/$host" -- sh -c "./shop tick 10 & $incident; wait" >/dev/null) &
  recorders+=($!)
done
for recorder in "${recorders[@]}"; do wait "$recorder"; done

for host in web-1 web-2 web-3 web-4; do
  show corescope ship "$out/hosts/$host" --to "$url" --host $host --label role=web
done
show corescope hosts "$url"
show corescope spikes "$url"
show corescope explain "$url"
echo
echo "The same hosts need no server: try \`corescope view $out/hosts\`."
