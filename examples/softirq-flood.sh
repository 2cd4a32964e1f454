#!/bin/bash
# Packets on the loopback interface keep one core in softirqs for three seconds. Needs root.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

stage() {
  sleep 4
  run_as sender flood 3
  sleep 4
}

record_stage
show corescope explain "$rec" --comm sender
