#!/bin/bash
# A benchmark of one thread runs in a guest whose host takes the CPUs away now and then.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

stage() {
  touch "$out/started"
  run_as benchmark encode 16 >"$out/frames.csv"
}

beside_guest() {
  local qemu
  until [[ -e $out/started ]]; do
    kill -0 "$1"
    sleep 0.1
  done
  qemu=$(pgrep -P "$(pgrep -P "$1" timeout)" qemu)
  for _ in 1 2 3; do
    sleep 3
    kill -STOP "$qemu"
    sleep 0.7
    kill -CONT "$qemu"
  done
}

record_stage_in_guest --run-on 0
show corescope import --series "$out/frames.csv" -o "$rec"
show corescope explain "$rec" --cpu 1
