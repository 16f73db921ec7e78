# The Collector of docker-compose.yml. To feed a backend of your own, replace `debug` with its exporter.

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
  spansieve:
    sidecar:
      endpoint: ${env:SIDECAR_ENDPOINT:-sidecar:14317}
      # The compose network does not leave this host.
      tls:
        insecure: true
      headers:
        authorization: Bearer ${env:SIDECAR_WRITE_TOKEN}

exporters:
  # Logs only how many records went by.
  debug:
    verbosity: basic

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, spansieve]
      exporters: [debug]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, spansieve]
      exporters: [debug]
