#!/bin/bash
# A burst on one CPU of many.
# shellcheck source=tests/guest/staging.sh
source staging.sh

start_recorder /out/rec -F 19
burst 39 user 4000 >/out/burst.time
cp "/proc/$recorder/smaps" /out/smaps
stop_recorder
