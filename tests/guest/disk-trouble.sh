#!/bin/bash
# The disk fills up and is cleared, stalls, and then loses power.
# shellcheck source=tests/guest/staging.sh
source staging.sh

mount_disk
spin-old 600000 &
start_recorder /disk/rec --min-free 0 --segment 1s
sleep 1
cat /dev/zero >/disk/filler 2>/dev/null || true
await /out/rec.log 'cannot write'
sleep 1
rm /disk/filler
await /out/rec.log 'again'
fsfreeze --freeze /disk
sleep 5
fsfreeze --unfreeze /disk
sleep 1
stop_recorder
cp -r /disk/rec /out

# What the loop device's file holds is what a power cut would leave.
start_recorder /disk/cut
sleep 13
kill -STOP "$recorder"
mark cut
cp /disk.img /cut.img
mkdir /after
mount -o loop /cut.img /after
cp -r /after/cut /out
