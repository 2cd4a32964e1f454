#!/bin/bash
# A real-time agent takes the encoder's CPU for 30 ms at a time.
# shellcheck source=tests/guest/staging.sh
source staging.sh

ln -s "$PWD/workload" /tmp/encoder
ln -s "$PWD/workload" /tmp/agent
# In the emulator the recorder is so slow that it could run for longer than the agent does.
taskset -cp 0 $$ >/dev/null
start_recorder /out/rec --sched 1
taskset -c 1 /tmp/encoder encode 7 >/dev/null &
taskset -c 1 chrt -f 10 /tmp/agent interrupt 5 30 410 >/out/thefts.time
wait $!
stop_recorder
