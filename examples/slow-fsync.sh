#!/bin/bash
# A service syncs its journal under a lock that every request needs. Its disk slows down for a moment.
# shellcheck source=examples/incident.sh
source "$(dirname "$0")/incident.sh"

stage() {
  local group=/sys/fs/cgroup/shop.service module
  while read -r module; do busybox insmod "/modules/$module"; done < <(grep -E 'crc|mbcache|jbd2|ext4|loop' /modules/order)
  truncate -s 16M /disk.img
  mkfs.ext4 -q /disk.img
  mkdir /disk $group
  mount -o loop /disk.img /disk
  echo +io >/sys/fs/cgroup/cgroup.subtree_control
  (echo 0 >$group/cgroup.procs && exec stuck journal 14 /disk/journal) &
  sleep 9
  echo '7:0 wbps=16384' >$group/io.max
  sleep 3
  echo '7:0 wbps=max' >$group/io.max
  wait $!
}

record_stage_in_guest
show corescope waits "$rec" --comm stuck --top 2
