#!/bin/bash
# A service was left with debug logging on, and syncs every line. Needs root, and its folder on a disk.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

stage() {
  sleep 2
  run_as shop serve 6 "$out/debug.log"
  sleep 2
}

record_stage -F 499
show corescope explain "$rec" --comm shop
