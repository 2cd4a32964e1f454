#!/bin/bash
# The wall clock is set back by an hour.
# shellcheck source=tests/guest/staging.sh
source staging.sh

start_recorder /out/rec
burst 1 user 1500 500 >/out/before.time
date --set "@$((EPOCHSECONDS - 3600))" >/dev/null
burst 1 kernel 2000 1000 >/out/after.time
stop_recorder
