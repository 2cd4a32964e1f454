#!/bin/bash
# CPU 1 stays offline, CPU 3 comes online late, and CPU 2 goes away and comes back.
# shellcheck source=tests/guest/staging.sh
source staging.sh

switch() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }

switch 1 0
switch 3 0
start_recorder /out/rec
burst 2 user 1500 >/out/before.time
switch 2 0
mark gone
await /out/rec.log 'CPU 2 went offline'
sleep 1
mark returning
switch 2 1
switch 3 1
await /out/rec.log 'CPU 2 is online'
await /out/rec.log 'CPU 3 is online'
burst 2 user 1500 >/out/after.time
burst 3 user 1500 >/out/late.time
stop_recorder
