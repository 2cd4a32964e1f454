#!/bin/bash
# An encoder is pinned to a core, and a real-time agent takes that core for 30 ms at a time.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

stage() {
  run_as encoder encode 9 >/dev/null &
  sleep 3
  policy=(chrt -f 10)
  run_as agent interrupt 5 30 210 >/dev/null
  wait $!
}

record_stage_in_guest --sched 1 --run-on 0
show corescope replay "$rec" --cpu 1 --at -3s --top 20
show corescope explain "$rec" --cpu 1
