# The processor inline. An APM gets every span without content, and Langfuse gets the kept traces
# from the sidecar.
#
#   spansieve serve -c collector-config/inline.sidecar.yaml
#   build/otelcol-spansieve --config collector-config/inline.yaml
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
    forward: structure
    # Empty means every service. If you name some, the others reach the APM unchanged and
    # unredacted, also while the sidecar is down.
    services: []

exporters:
  otlp_http/apm:
    endpoint: ${env:APM_ENDPOINT:-http://127.0.0.1:5318}
    headers:
      authorization: ${env:APM_AUTHORIZATION:-}
    sending_queue:
      sizer: bytes
      queue_size: 268435456

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, spansieve]
      exporters: [otlp_http/apm]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, spansieve]
      exporters: [otlp_http/apm]
