#!/bin/bash
# Runs the service under a real systemd with its drop-in for the network, with metrics and a hook.
# shellcheck source=tests/guest/staging.sh
source staging.sh

mkdir -p /etc/systemd/system/corescope.service.d /etc/default /opt /var/lib
cp corescope spin-old /opt
sed 's|^ExecStart=|&/opt/|; /^\[Unit\]/a DefaultDependencies=no' corescope.service >/etc/systemd/system/corescope.service
cp corescope-network.conf /etc/systemd/system/corescope.service.d
printf '[Service]\nStandardError=file:/out/rec.log\n' >/etc/systemd/system/corescope.service.d/log.conf
echo 'CORESCOPE_OPTIONS=--bpf off --segment 5s --metrics 127.0.0.1:9464 --on-spike /opt/hook --on-spike-burst 50' \
  >/etc/default/corescope
cat >/opt/hook <<'END'
#!/bin/bash
read -r spike
[[ $spike == *'"process":"spin-old"'*'"ongoing"'* ]] || exit 0
cat /proc/self/status >/var/lib/corescope/hook.status
echo "$spike" >/var/lib/corescope/spike.json
END
chmod +x /opt/hook
cat >/opt/stage <<'END'
scrape() {
  exec 3<>/dev/tcp/127.0.0.1/9464 && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3 >/out/metrics.reply
}
await_metric() {
  for _ in {1..60}; do
    sleep 2
    scrape && [[ $(</out/metrics.reply) == *"$1"* ]] && return
  done
}
await_metric corescope_incidents_total
/opt/spin-old 3000
await_metric 'process="spin-old"'
sleep 4
systemctl stop corescope
cp -r /var/lib/corescope/ /out/rec
cp /out/rec/{spike.json,hook.status} /out
END
cat >/etc/systemd/system/staged.service <<'END'
[Unit]
DefaultDependencies=no
Wants=corescope.service
After=corescope.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
ExecStart=bash /opt/stage
END
container=staged unshare --pid --fork --mount-proc /lib/systemd/systemd --unit staged.service
