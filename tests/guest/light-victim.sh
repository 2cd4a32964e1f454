#!/bin/bash
# A real-time thread holds off a light one that is pinned to the same CPU, once, for 150 ms.
# shellcheck source=tests/guest/staging.sh
source staging.sh

ln -s "$PWD/workload" /tmp/ticker
ln -s "$PWD/workload" /tmp/agent
taskset -cp 0 $$ >/dev/null
start_recorder /out/rec --sched 1
taskset -c 1 /tmp/ticker tick 6 &
ticker=$!
sleep 3
taskset -c 1 chrt -f 10 /tmp/agent interrupt 1 150 600 >/out/thefts.time
wait "$ticker"
stop_recorder
