#!/bin/bash
# Every two seconds an agent takes a core for 200 ms. Needs root.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

stage() { run_as agent interrupt 13 200 2000 >/dev/null; }

record_stage
show corescope spikes "$rec" --comm agent
show corescope replay "$rec" --comm agent --cpu "$cpu"
show corescope explain "$rec" --comm agent
