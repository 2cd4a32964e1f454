#!/bin/bash
# Programs in cgroups of both versions, and in a container whose files are its own.
# shellcheck source=tests/guest/staging.sh
source staging.sh

container=/system.slice/docker-9b7d01c2a4e5$(printf 'f%.0s' {1..52}).scope
in_group() {
  local folder=$1
  shift
  mkdir -p "$folder"
  (echo 0 >"$folder/cgroup.procs" && exec "$@")
}

# Its /app is another program than the host's /app.
run_container() {
  unshare --mount --pid --fork sh -ec "
    mkdir -p /box && mount -t tmpfs box /box && cd /box && mkdir lower upper work root
    cp $PWD/spin-new lower/app
    mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work root
    exec chroot root /app 2500"
}
export -f run_container

load_modules overlay
cp spin-old /app
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/system.slice/shop.service
start_recorder /out/v2
in_group /sys/fs/cgroup/system.slice/shop.service /app 1500
in_group "/sys/fs/cgroup$container" bash -c run_container
stop_recorder

mkdir /v1
mount -t cgroup -o perf_event cgroup /v1
start_recorder /out/v1
in_group "/v1/kubepods/pod3f1c9a2e-1111-2222-3333-444455556666" /app 2500
stop_recorder
