# The Collector in the pod. To feed a backend of your own, replace `debug` with its exporter and set
# `forward` to all or structure.

receivers:
  otlp:
    protocols:
      # 64 MiB is the largest request that the sidecar takes.
      grpc:
        endpoint: ${env:OTLP_GRPC_ENDPOINT:-0.0.0.0:4317}
        max_recv_msg_size_mib: 64
      http:
        endpoint: ${env:OTLP_HTTP_ENDPOINT:-0.0.0.0:4318}
        max_request_body_size: 67108864

processors:
  # Requests wait in memory for the sidecar. Past the limit, senders are told to retry.
  memory_limiter:
    check_interval: 1s
    limit_mib: 2048
    spike_limit_mib: 512
  # Raw text goes no further than the pod's loopback interface.
  spansieve:
    sidecar:
      endpoint: ${env:SIDECAR_ENDPOINT:-127.0.0.1:14317}
      headers:
        authorization: Bearer ${env:SIDECAR_WRITE_TOKEN}
    forward: none

exporters:
  debug:
    verbosity: basic

extensions:
  health_check:
    endpoint: ${env:HEALTH_ENDPOINT:-0.0.0.0:13133}

service:
  extensions: [health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, spansieve]
      exporters: [debug]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, spansieve]
      exporters: [debug]
