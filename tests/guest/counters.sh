#!/bin/bash
# Gives each source of counters, marks and traces something to see.
# shellcheck source=tests/guest/staging.sh
source staging.sh

mount_disk
echo 1 >/proc/sys/kernel/sched_schedstats
echo '+cpu +cpuset +memory' >/sys/fs/cgroup/cgroup.subtree_control
group=/sys/fs/cgroup/shop.service
mkdir $group
echo '20000 100000' >$group/cpu.max
echo 2-3 >$group/cpuset.cpus

start_recorder /out/rec --sched 1 --irq 0-3 --block --count page-faults
mark logged
echo '<3>eth0: reset' >/dev/kmsg
corescope mark deploy 41
(echo 0 >$group/cgroup.procs && burst 3 user 4000) >/out/throttled.time
taskset -c 2 workload serve 8 /disk/debug.log
taskset -c 1 workload encode 600 >/dev/null &
first=$!
taskset -c 1 workload encode 600 >/dev/null &
second=$!
sleep 3
corescope runqueue --cpu 1 --json >/out/queue.json
kill "$first" "$second"
wait "$first" "$second" || true
stop_recorder

echo 0 >/sys/devices/system/cpu/cpu3/online
corescope runqueue --cpu 3 2>/out/offline.log || true
