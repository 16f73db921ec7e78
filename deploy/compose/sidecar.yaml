# The sidecar of docker-compose.yml. After a change: docker compose restart sidecar
data_dir: /var/lib/spansieve
# Each takes about 300 MB.
workers: 2
listen:
  grpc: 0.0.0.0:14317
  http: 0.0.0.0:14318
  ui: 0.0.0.0:14319
auth:
  tokens:
    - {name: collector, access: write, token: "${env:SIDECAR_WRITE_TOKEN}"}
    - {name: reader, access: read, token: "${env:SIDECAR_READ_TOKEN}"}
clickhouse:
  url: http://spansieve@clickhouse:8123
  password: ${env:CLICKHOUSE_PASSWORD}
