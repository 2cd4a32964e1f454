#!/bin/bash
# A container may use a fifth of a core, and wants a whole one.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

stage() {
  local group=/sys/fs/cgroup/docker-3f9a1c0e5b7d4a2c8e6f1b3d5a7c9e0f2b4d6a8c0e1f3a5b7c9d2e4f6a8b0c1d.scope
  echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
  mkdir $group
  echo '20000 100000' >$group/cpu.max
  (echo 0 >$group/cgroup.procs && run_as encoder encode 8 >/dev/null)
}

record_stage_in_guest
show corescope explain "$rec"
# This leaves out the start, when the guest's slow file system keeps it waiting too.
show corescope waits "$rec" --comm encoder --from -5s --top 2
