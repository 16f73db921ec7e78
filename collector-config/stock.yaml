# A stock Collector that exports to the sidecar. Everything in it is raw text.
#
#   spansieve serve -c collector-config/stock.sidecar.yaml
#   otelcol --config collector-config/stock.yaml
#
# When you adapt it:
# - Add no `batch` processor. It acknowledges early, so a refused batch would be lost.
# - Add no queue with `storage`. It would write raw text to disk.
# - Add no exporter beside the sidecar's. Vendors go behind it, in stock.sidecar.yaml.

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

exporters:
  otlp_grpc/sidecar:
    endpoint: ${env:SIDECAR_ENDPOINT:-127.0.0.1:14317}
    tls:
      insecure: true
    # On one host compression only costs time. The sidecar also accepts gzip, but no other.
    compression: none
    # Finding names in a very large span can take minutes.
    timeout: 5m
    # Without a queue, a sender is acknowledged only after the sidecar has spooled its batch.
    sending_queue:
      enabled: false
    # Retries go on for as long as the sender waits. A sender that stops waiting still has its batch.
    retry_on_failure:
      enabled: true
      initial_interval: 500ms
      max_interval: 5s
      max_elapsed_time: 0s

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/sidecar]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/sidecar]
