#!/bin/bash
# Runs Debian's clickhouse-server on loopback, with all its files in a folder of yours.
#   private-clickhouse.sh DIR HTTP-PORT [MORE-CONFIGURATION]
# Its one user is `default`, with the password in CLICKHOUSE_PASSWORD or else none.
set -euo pipefail
folder=$(realpath -m "${1:?give a folder}")
port=${2:?give a port}
mkdir -p "$folder"

cat >"$folder/config.xml" <<EOF
<yandex>
  <listen_host>127.0.0.1</listen_host>
  <http_port>$port</http_port>
  <path>$folder/</path>
  <tmp_path>$folder/tmp/</tmp_path>
  <logger><level>warning</level><log>$folder/server.log</log></logger>
  <mark_cache_size>268435456</mark_cache_size>
  <users_config>$folder/users.xml</users_config>
  ${3:-}
</yandex>
EOF
cat >"$folder/users.xml" <<EOF
<yandex>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password_sha256_hex>$(printf %s "${CLICKHOUSE_PASSWORD:-}" | sha256sum | cut -d' ' -f1)</password_sha256_hex>
    <networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
  </default></users>
</yandex>
EOF
PATH=$PATH:/usr/sbin exec clickhouse-server --config-file="$folder/config.xml"
