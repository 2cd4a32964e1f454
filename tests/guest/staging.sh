# shellcheck shell=bash
# What the scripts that run in the guest share. They leave recordings and notes in /out, and the host judges them.
set -euo pipefail
PATH=$PWD:$PATH

# Starts a recorder into the folder $1, and returns once it is sampling. The guest is too slow for any limit.
start_recorder() {
  local log=/out/${1##*/}.log
  corescope record --max-overhead 0 -o "$@" 2>"$log" &
  recorder=$!
  await "$log" 'recording on'
}

stop_recorder() {
  kill "$recorder"
  wait "$recorder"
}

# Waits until the file $1 has a line that matches $2.
await() {
  for _ in {1..600}; do
    grep -qs -- "$2" "$1" && return
    sleep 0.1
  done
  echo "never saw '$2' in $1: $(<"$1")" >&2
  return 1
}

mark() { echo "$EPOCHREALTIME" >"/out/$1.time"; }

load_modules() {
  local module
  while read -r module; do
    [[ " $* " != *" ${module%.ko} "* ]] || busybox insmod "/modules/$module"
  done </modules/order
}

# Mounts a new ext4 file system at /disk, which lives in /disk.img.
mount_disk() {
  load_modules crc32c_generic crc16 mbcache jbd2 ext4 loop
  truncate -s 16M /disk.img
  mkfs.ext4 -q -m 0 /disk.img
  mkdir /disk
  mount -o loop,commit=600 /disk.img /disk
}
