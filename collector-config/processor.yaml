# A Collector with the spansieve processor inline. Exporters see only what the sidecar returns.
#
#   build/otelcol-spansieve --config collector-config/processor.yaml
#
# When you adapt it:
# - Never put `batch` before `spansieve`. It acknowledges early, so a refused batch would be lost.
# - Add no pipeline that exports from this receiver without `spansieve`. It would carry raw text.

receivers:
  otlp:
    protocols:
      # 64 MiB is the largest request that the sidecar takes.
      grpc:
        endpoint: ${env:OTLP_GRPC_ENDPOINT:-127.0.0.1:4317}
        max_recv_msg_size_mib: 64
      http:
        endpoint: ${env:OTLP_HTTP_ENDPOINT:-127.0.0.1:4318}
        max_request_body_size: 67108864

processors:
  # Requests wait in memory for the sidecar. Past the limit, senders are told to retry.
  memory_limiter:
    check_interval: 1s
    limit_mib: 2048
    spike_limit_mib: 512
  spansieve:
    sidecar:
      endpoint: ${env:SIDECAR_ENDPOINT:-127.0.0.1:14317}
      tls:
        insecure: true
    timeout: 5m

exporters:
  # Replace this with your own exporter. Its data is redacted and already in the sidecar's spool,
  # so it may queue, on disk too.
  otlp_grpc/backend:
    endpoint: ${env:BACKEND_ENDPOINT:-127.0.0.1:5317}
    tls:
      insecure: true
    timeout: 1m
    # Bounded in bytes, because one request can be tens of MiB. There is no batching, which could
    # join large spans into a request that the backend refuses.
    sending_queue:
      sizer: bytes
      queue_size: 536870912

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, spansieve]
      exporters: [otlp_grpc/backend]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, spansieve]
      exporters: [otlp_grpc/backend]
