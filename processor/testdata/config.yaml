spansieve:

spansieve/readme:
  sidecar:
    endpoint: 127.0.0.1:14317
    tls:
      insecure: true
  services: []
  select: all
  forward: all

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
  retry_on_failure:
    max_elapsed_time: 1m
  max_request_size_mib: 4
  services: [agent, tools]
  select: genai
  genai:
    key_prefixes: [acme.model]
    num_traces: 10
  forward: structure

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

spansieve/busy_retry:
  retry_on_failure:
    initial_interval: 0s

spansieve/short_retry:
  retry_on_failure:
    max_elapsed_time: 1ms

spansieve/large_request:
  max_request_size_mib: 65

spansieve/empty_service:
  services: [agent, ""]

spansieve/bad_select:
  select: llm

spansieve/empty_prefix:
  genai:
    key_prefixes: [""]

spansieve/no_traces:
  genai:
    num_traces: 0

spansieve/bad_forward:
  forward: some

spansieve/unknown_key:
  time_out: 1s
