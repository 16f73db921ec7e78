spansieve:

spansieve/readme:
  sidecar:
    endpoint: 127.0.0.1:14317
    tls:
      insecure: true
  timeout: 5m

spansieve/full:
  sidecar:
    endpoint: sidecar.example:4000
    tls:
      insecure: true
    compression: gzip
    wait_for_ready: true
    headers:
      x-tenant: blue
  timeout: 30s

spansieve/no_compression:
  sidecar:
    compression: none

spansieve/no_timeout:
  timeout: 0s

spansieve/localhost:
  sidecar:
    endpoint: localhost:4000

spansieve/ipv6_loopback:
  sidecar:
    endpoint: "[::1]:4000"

spansieve/unix:
  sidecar:
    endpoint: unix:///run/spansieve.sock

spansieve/remote:
  sidecar:
    endpoint: sidecar.example:4000

spansieve/local_tls:
  sidecar:
    tls:
      server_name_override: sidecar.example

spansieve/no_endpoint:
  sidecar:
    endpoint: ""

spansieve/no_port:
  sidecar:
    endpoint: localhost

spansieve/zstd:
  sidecar:
    compression: zstd

spansieve/snappy:
  sidecar:
    compression: snappy

spansieve/negative_timeout:
  timeout: -1s

spansieve/unknown_key:
  time_out: 1s
