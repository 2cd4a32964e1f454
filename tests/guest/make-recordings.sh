#!/bin/bash
# Makes examples/recording, and recordings for tests/recordings with all that the format can hold.
# shellcheck source=tests/guest/staging.sh
source staging.sh

start_recorder /out/example
echo "2 $(burst 2 user 400 2500)" >/out/example/burst.txt
stop_recorder

start_recorder /out/waits --segment 3s --no-counters
waiting reasons
stuck deadlock 6 &
sleep 5
stop_recorder
wait

mkdir /sys/fs/cgroup/shop.service
start_recorder /out/kept -e cpu-clock,page-faults --segment 2s --stack-size 2K
(echo 0 >/sys/fs/cgroup/shop.service/cgroup.procs && exec tasks)
tasks deep 500
tasks name $'<\e;\xc3'
kill -STOP "$recorder"
burst 1 user 6000
kill -CONT "$recorder"
burst 1 kernel 400 1300
kill -KILL "$recorder"
