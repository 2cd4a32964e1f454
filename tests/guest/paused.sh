#!/bin/bash
# Keeps CPU 1 busy while the host pauses the whole guest. Then the recorder itself falls behind.
# shellcheck source=tests/guest/staging.sh
source staging.sh

taskset -c 1 workload encode 600 >/dev/null &
# With BPF the records are so small that a ring outlasts the stop below.
start_recorder /out/rec --bpf off
sleep 2
mark ready
await /out/resumed .
sleep 2
mark stopped
kill -STOP "$recorder"
sleep 12
kill -CONT "$recorder"
mark continued
sleep 2
stop_recorder
