#!/bin/bash
# Two requests take two locks in opposite orders, and never end. The service's other workers go on. Needs root.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

stage() {
  stuck deadlock 10 &
  service=$!
  sleep 8
}

record_stage
kill "$service"
show corescope waits "$rec" --top 4
