#!/bin/bash
# Runs both services under a real systemd. The second ships to a ClickHouse in the guest that wants a password.
# shellcheck source=tests/guest/staging.sh
source staging.sh

mkdir -p /etc/systemd/system /etc/default /etc/corescope /opt /var/lib
cp corescope spin-old examples/private-clickhouse.sh /opt
for unit in corescope corescope-ship; do
  sed "s|^ExecStart=|&/opt/|; /^\[Unit\]/a DefaultDependencies=no
    /^\[Service\]/a StandardError=file:/out/$unit.log" "$unit.service" >"/etc/systemd/system/$unit.service"
done
cat >/etc/default/corescope <<'END'
CORESCOPE_OPTIONS=--bpf off --segment 5s
CORESCOPE_SHIP="--to http://127.0.0.1:8123/fleet --label role=web"
END
(umask 077 && echo CLICKHOUSE_PASSWORD=hunter2 >/etc/corescope/database)
cat >/opt/stage <<'END'
export CLICKHOUSE_PASSWORD=hunter2 TZ=UTC
/opt/private-clickhouse.sh /var/lib/database 8123 '<timezone>UTC</timezone>' &>/out/database.log &
/opt/spin-old 3000
until [[ -e /var/lib/corescope/shipping ]]; do sleep 1; done
systemctl stop corescope
for segment in /var/lib/corescope/*.cseg; do
  until [[ -e $segment.sent ]] || ((SECONDS > 400)); do sleep 1; done
done
/opt/corescope hosts http://127.0.0.1:8123/fleet --json >/out/hosts.json
cat "/proc/$(systemctl show --value -p MainPID corescope-ship)/status" >/out/ship.status
cp -r /var/lib/corescope/ /out/rec
END
cat >/etc/systemd/system/staged.service <<'END'
[Unit]
DefaultDependencies=no
Wants=corescope-ship.service
After=corescope-ship.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
ExecStart=bash /opt/stage
StandardError=file:/out/stage.log
END
container=staged unshare --pid --fork --mount-proc /lib/systemd/systemd --unit staged.service
