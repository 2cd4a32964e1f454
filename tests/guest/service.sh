#!/bin/bash
# Runs the units under a real systemd, with Debian's default of perf_event_paranoid=3.
# shellcheck source=tests/guest/staging.sh
source staging.sh

echo 3 >/proc/sys/kernel/perf_event_paranoid
mkdir -p /etc/systemd/system /opt /var/lib
cp corescope spin-old /opt
for unit in corescope.service corescope-mcp.service; do
  sed 's|^ExecStart=|&/opt/|; /^\[Unit\]/a DefaultDependencies=no' "$unit" >"/etc/systemd/system/$unit"
done
cat >/opt/ask <<'END'
body='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"hot_stacks","arguments":{"comm":"spin-old"}}}'
for _ in {1..60}; do
  sleep 2
  exec 3<>/dev/tcp/127.0.0.1/3001 && break
done
printf 'POST /mcp HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n' "$(</var/lib/corescope-mcp/token)" >&3
printf 'Content-Type: application/json\r\nContent-Length: %s\r\n\r\n%s' "${#body}" "$body" >&3
cat <&3 >/out/mcp.reply
END
cat >/etc/systemd/system/staged.service <<'END'
[Unit]
DefaultDependencies=no
Wants=corescope.service corescope-mcp.service
After=corescope.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
User=nobody
ExecStart=sh -c 'sleep 8; exec /opt/spin-old 2000'
ExecStart=+bash /opt/ask
ExecStart=+sh -c 'systemctl stop corescope; cp -r /var/lib/corescope/ /out/rec'
END
mkdir /etc/systemd/system/corescope.service.d /etc/default
printf '[Service]\nStandardError=file:/out/rec.log\n' >/etc/systemd/system/corescope.service.d/log.conf
echo 'CORESCOPE_OPTIONS=--max-overhead 0 --max-age 7d' >/etc/default/corescope
container=staged unshare --pid --fork --mount-proc /lib/systemd/systemd --unit staged.service
