#!/bin/bash
# Runs the unit under a real systemd, with Debian's default of perf_event_paranoid=3.
# shellcheck source=tests/guest/staging.sh
source staging.sh

echo 3 >/proc/sys/kernel/perf_event_paranoid
mkdir -p /etc/systemd/system /opt /var/lib
cp corescope spin-old /opt
sed 's|^ExecStart=|&/opt/|; /^\[Unit\]/a DefaultDependencies=no' corescope.service >/etc/systemd/system/corescope.service
cat >/etc/systemd/system/staged.service <<'END'
[Unit]
DefaultDependencies=no
Wants=corescope.service
After=corescope.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
User=nobody
ExecStart=sh -c 'sleep 8; exec /opt/spin-old 2000'
ExecStart=+sh -c 'systemctl stop corescope; cp -r /var/lib/corescope/ /out/rec'
END
mkdir /etc/systemd/system/corescope.service.d /etc/default
printf '[Service]\nStandardError=file:/out/rec.log\n' >/etc/systemd/system/corescope.service.d/log.conf
echo 'CORESCOPE_OPTIONS=--max-overhead 0 --max-age 7d' >/etc/default/corescope
container=staged unshare --pid --fork --mount-proc /lib/systemd/systemd --unit staged.service
