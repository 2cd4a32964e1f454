#!/bin/bash
# Short jobs leave their memory cgroups behind, kept by a page each. Then an agent reads a file that walks them all.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

leave_cgroups() {
  local job groups
  echo +memory >/sys/fs/cgroup/cgroup.subtree_control
  groups=(/sys/fs/cgroup/job-{1..1000})
  mkdir "${groups[@]}"
  for job in "${groups[@]}"; do
    echo 0 >"$job/cgroup.procs"
    echo kept >"/dev/shm/${job##*/}"
  done
  echo 0 >/sys/fs/cgroup/cgroup.procs
  rmdir "${groups[@]}"
}

stage() {
  sleep 5
  run_as stats-agent scrape 3 /sys/kernel/debug/lru_gen
  sleep 5
}

[[ -z ${CORESCOPE_IN_GUEST:-} ]] || leave_cgroups
record_stage_in_guest
show corescope explain "$rec"
