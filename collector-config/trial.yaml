# A trial on a stock Collector: the sidecar gets a copy of the traffic, and its failures never reach
# the senders. Add the parts named `mirror` to your own config.
#
#   spansieve serve -c collector-config/trial.sidecar.yaml
#   otelcol --config collector-config/trial.yaml
#
# This protects nothing. Your backend still gets raw text, and the copy is dropped, errors included,
# when the sidecar cannot keep up.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ENDPOINT:-127.0.0.1:4317}
      http:
        endpoint: ${env:OTLP_HTTP_ENDPOINT:-127.0.0.1:4318}

processors:
  # It batches nothing. It is here because it only logs later errors: without it, a full queue would
  # make senders retry, and your backend would get their spans twice.
  batch/mirror:
    timeout: 0s

exporters:
  # Stands for the exporter that you have.
  otlp_grpc/backend:
    endpoint: ${env:BACKEND_ENDPOINT:-127.0.0.1:5317}
    tls:
      insecure: true

  otlp_grpc/mirror:
    endpoint: ${env:SIDECAR_ENDPOINT:-127.0.0.1:14317}
    tls:
      insecure: true
    compression: none
    timeout: 30s
    # 64 MiB of OTLP, which takes a few times that in memory: leave room under your memory_limiter.
    # Add no `storage`, which would write raw text to disk.
    sending_queue:
      sizer: bytes
      queue_size: 67108864
      block_on_overflow: false
    retry_on_failure:
      initial_interval: 1s
      max_interval: 5s
      max_elapsed_time: 1m

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlp_grpc/backend]
    logs:
      receivers: [otlp]
      exporters: [otlp_grpc/backend]
    traces/mirror:
      receivers: [otlp]
      processors: [batch/mirror]
      exporters: [otlp_grpc/mirror]
    logs/mirror:
      receivers: [otlp]
      processors: [batch/mirror]
      exporters: [otlp_grpc/mirror]
