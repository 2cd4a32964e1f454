#!/bin/bash
# Programs run from FUSE servers that answer slowly, are stopped, or read requests and never answer.
# shellcheck source=tests/guest/staging.sh
source staging.sh

declare -A servers victims

# Runs spin-old as $1 from a server of its own. It is left stopped, so that no recorder meets it yet.
stage_victim() {
  mkdir "/$1"
  fuse-server spin-old "/$1" &
  servers[$1]=$!
  await /proc/mounts " /$1 fuse"
  "/$1/$1" 600000 &
  victims[$1]=$!
  # After half a second of user time it has all the pages that it needs.
  until (($(cut -d ' ' -f 14 "/proc/$!/stat") > 50)); do sleep 0.1; done
  kill -STOP $!
}

# Sends SIGTERM to the recorder, and notes its exit status in /out/$1.status.
terminate_recorder() {
  local status=0
  kill "$recorder"
  if timeout 30 tail --pid "$recorder" --sleep-interval 0.1 -f /dev/null; then
    wait "$recorder" || status=$?
  else
    status='still running'
  fi
  echo "$status" >"/out/$1.status"
}

load_modules fuse
for name in slow stopped mute; do stage_victim $name; done

start_recorder /out/slow
kill -USR2 "${servers[slow]}"
kill -CONT "${victims[slow]}"
sleep 4
stop_recorder
kill "${victims[slow]}"

spin-new 600000 &
start_recorder /out/rec
kill -STOP "${servers[stopped]}"
kill -USR1 "${servers[mute]}"
kill -CONT "${victims[stopped]}" "${victims[mute]}"
mark hung
sleep 4
burst 1 user 3000 >/out/later.time
terminate_recorder first

if [[ $(</out/first.status) == 0 ]]; then
  mv /out/rec.log /out/first.log
  start_recorder /out/rec
  mark restarted
  sleep 5
  terminate_recorder second
fi
# The end of a server ends every wait for it.
kill -KILL "${servers[@]}"
