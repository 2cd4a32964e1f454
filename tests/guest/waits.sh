#!/bin/bash
# Waits of every reason, a deadlock, a file system that never answers and a cgroup's quota.
# shellcheck source=tests/guest/staging.sh
source staging.sh

mount_disk
group=/sys/fs/cgroup/limited.scope
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir $group
echo '10000 100000' >$group/cpu.max
# Once before, so that its files are in the page cache.
waiting reasons

start_recorder /out/rec
waiting reasons
# Each block is synced, since short waits are kept only once they add up to 10 ms.
dd if=/dev/zero of=/disk/file bs=16k count=128 oflag=sync status=none

spinners=()
for _ in 1 2 3 4; do
  spin-old 600000 &
  spinners+=($!)
done
sleep 1
for pid in "${spinners[@]}"; do echo "$pid" >$group/cgroup.procs; done
begun=$EPOCHREALTIME
sleep 4
echo "$begun $EPOCHREALTIME" >/out/limited.time
kill "${spinners[@]}"

fsfreeze --freeze /disk
touch /disk/new &
/usr/bin/python3 deadlock.py >/out/python.log &
await /out/python.log stuck
sleep 4
stop_recorder
kill $!
fsfreeze --unfreeze /disk
