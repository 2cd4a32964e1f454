#!/bin/bash
# Records with fewer and fewer rights.
# shellcheck source=tests/guest/staging.sh
source staging.sh

# attempt NAME CAPABILITIES ARGUMENT...: records as nobody.
attempt() {
  local name=$1 capabilities=-all$2 status=0
  shift 2
  local as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps "$capabilities"
    --ambient-caps "$capabilities")
  "${as_nobody[@]}" corescope record --max-overhead 0 -o "/tmp/$name" "$@" 2>"/out/$name.log" || status=$?
  echo "$status" >"/out/$name.status"
  "${as_nobody[@]}" corescope doctor --json >"/out/$name.json"
  [[ ! -d /tmp/$name ]] || cp -r "/tmp/$name" /out
}
set_paranoid() { echo "$1" >/proc/sys/kernel/perf_event_paranoid; }

set_paranoid 3
attempt refused '' -d 1s
mkdir /tmp/demo
chmod 777 /tmp/demo
CORESCOPE_BUILD=$PWD CORESCOPE_DEMO_OUT=/tmp/demo setpriv --reuid 65534 examples/demo.sh >/out/demo.log 2>&1

set_paranoid 2
ulimit -l 64
attempt own '' -- spin-new 1000
spin-old 600000 &
attempt perfmon ,+perfmon -d 2s
attempt enough ,+perfmon,+syslog,+sys_ptrace,+dac_read_search,+ipc_lock -d 2s
echo 2 >/proc/sys/kernel/kptr_restrict
attempt hidden ,+perfmon,+syslog,+sys_ptrace -d 2s
kill $!
