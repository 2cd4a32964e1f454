# shellcheck shell=bash
# Makes the guest a node with real runtimes. image.tar holds the image, and pods/ the manifests of static pods.
# shellcheck source=tests/guest/staging.sh
source staging.sh

# Only Debian's runtimes, whatever else the host has in /usr/local.
PATH=$PWD:/usr/sbin:/usr/bin
image=localhost/staged:1

# Runs the calling script again on a mount of the same files, since runc cannot pivot away from the initramfs.
leave_initramfs() {
  [[ ! -d /.left ]] || return 0
  load_modules overlay
  mkdir -p /.left /var/lib /var/log /etc/pods /etc/cni/net.d /opt/cni/bin
  ln -s /run /var/run
  ln -s /proc/self/mounts /etc/mtab
  touch /etc/hosts /etc/resolv.conf
  echo 0123456789abcdef0123456789abcdef >/etc/machine-id
  mount -t tmpfs run /run
  mount --rbind / /.left
  cd /.left
  mount --move . /
  exec chroot . env -C "$OLDPWD" "$0"
}

# Waits for the command to succeed. A runtime takes its time under emulation.
eventually() {
  local deadline=$((SECONDS + 500))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || { tail -n 20 /out/*.log /var/log/pods/*/*/*.log; echo "never succeeded: $*"; return 1; } >&2
    sleep 1
  done
}

# The guest has no network, so pods get an address that leads nowhere.
stage_network() {
  echo '{"cniVersion": "0.4.0", "name": "none", "type": "loopback"}' >/etc/cni/net.d/none.conf
  cat >/opt/cni/bin/loopback <<'END'
#!/bin/sh
echo '{"cniVersion": "0.4.0", "interfaces": [{"name": "eth0"}],
       "ips": [{"version": "4", "address": "192.0.2.2/24", "interface": 0}]}'
END
  chmod +x /opt/cni/bin/loopback
}

# Starts containerd, and a kubelet that has no API server, with the cgroup driver $1.
start_kubelet() {
  stage_network
  cat >/etc/containerd.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$image"
cni.bin_dir = "/opt/cni/bin"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = $([[ $1 == systemd ]] && echo true || echo false)
END
  cat >/etc/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: $1
staticPodPath: /etc/pods
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
runtimeRequestTimeout: 10m
enableServer: false
healthzPort: 0
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
END
  containerd --config /etc/containerd.toml &>/out/containerd.log &
  eventually test -S /run/containerd/containerd.sock
  ctr -n k8s.io images import image.tar >/dev/null
  kubelet --config /etc/kubelet.yaml --hostname-override node-7 --node-ip 192.0.2.1 &>/out/kubelet.log &
}

# Runs the pods of shop.json and batch.json until each container has spun.
run_pods() {
  cp pods/shop.json pods/batch.json /etc/pods
  for container in shop_web-*/app shop_web-*/proxy batch_report-*/main; do
    eventually sh -c "grep -q spun /var/log/pods/$container/0.log"
  done
}

# Runs a container of Docker, with the cgroup driver $1. It is removed as it ends.
run_docker() {
  mkdir -p /etc/docker
  echo '{"data-root": "/var/lib/elsewhere"}' >/etc/docker/daemon.json
  dockerd --containerd /run/containerd/containerd.sock --iptables=false --bridge=none \
    --exec-opt "native.cgroupdriver=$1" &>/out/docker.log &
  eventually docker load -i image.tar
  docker run --rm --network none --name cache -e PASSWORD=hunter2 --label io.kubernetes.pod.name=forged \
    --label io.kubernetes.pod.namespace=forged "$image" /spin-old 3000
}
