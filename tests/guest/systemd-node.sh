#!/bin/bash
# The same pods and Docker's container with systemd as their cgroup driver, and a recorder on the node itself.
# shellcheck source=tests/guest/node.sh
source node.sh
leave_initramfs

if [[ ${1:-} == as-service ]]; then
  start_kubelet systemd
  run_pods
  run_docker systemd
  touch /out/ended
  exit
fi

mkdir -p /etc/systemd/system
echo 'messagebus:x:101:101::/:/bin/false' >>/etc/passwd
cat >/etc/systemd/system/node.service <<END
[Unit]
DefaultDependencies=no
Wants=dbus.socket dbus.service
After=dbus.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
WorkingDirectory=$PWD
ExecStart=$PWD/systemd-node.sh as-service
StandardOutput=file:/out/node.log
END
for unit in dbus.socket dbus.service; do
  sed '/^\[Unit\]/a DefaultDependencies=no' "/lib/systemd/system/$unit" >"/etc/systemd/system/$unit"
done
start_recorder /out/rec --waits off
container=staged unshare --pid --fork --mount-proc /lib/systemd/systemd --unit node.service || true
stop_recorder
[[ -e /out/ended ]] || { cat /out/node.log; exit 1; }
