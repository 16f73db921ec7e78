# Each sidecar behind scale-out.yaml. All replicas use this one file.

# A persistent disk of the replica's own. What it acknowledged is only here until it is written out.
data_dir: /var/lib/spansieve
listen:
  grpc: 0.0.0.0:14317
  http: 0.0.0.0:14318
tls:
  cert_file: ${env:SIDECAR_CERT_FILE}
  key_file: ${env:SIDECAR_KEY_FILE}
auth:
  tokens:
    - {name: collector, access: write, token: "${env:SIDECAR_WRITE_TOKEN}"}
    - {name: monitoring, access: read, token: "${env:SIDECAR_READ_TOKEN}"}
redaction:
  # The same key everywhere, or one person gets a different pseudonym on each replica.
  key_file: ${env:PSEUDONYM_KEY_FILE}
clickhouse:
  # https://USER@HOST:8443
  url: ${env:CLICKHOUSE_URL}
  password: ${env:CLICKHOUSE_PASSWORD}
