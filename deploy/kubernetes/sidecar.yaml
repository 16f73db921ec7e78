# The sidecar in the pod.

# Below the volume's root, which belongs to another user.
data_dir: /var/lib/spansieve/data
# The default would be every core of the node. Each takes about 300 MB.
workers: 2
listen:
  # For the kubelet's probes and for Prometheus. The other listeners stay on loopback.
  http: 0.0.0.0:14318
auth:
  tokens:
    - {name: collector, access: write, token: "${file:/run/secrets/spansieve/write-token}"}
    - {name: reader, access: read, token: "${file:/run/secrets/spansieve/read-token}"}
redaction:
  key_file: /run/secrets/spansieve/pseudonym-key
clickhouse:
  url: ${file:/run/secrets/spansieve/clickhouse-url}
  password: ${file:/run/secrets/spansieve/clickhouse-password}
