#!/bin/sh
# Writes the tokens and passwords that docker-compose.yml needs to .env beside it, or to the given file.
set -eu
target=${1:-"$(dirname "$0")/../../.env"}

if [ -e "$target" ]; then
    echo "$target exists, and is left as it is" >&2
    exit 1
fi
umask 077
for name in SIDECAR_WRITE_TOKEN SIDECAR_READ_TOKEN CLICKHOUSE_PASSWORD GRAFANA_CLICKHOUSE_PASSWORD GRAFANA_ADMIN_PASSWORD; do
    # The letter keeps YAML from reading a value as a number.
    value=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
    echo "$name=s$value"
done > "$target"
