# Several sidecars behind routing by trace id. It needs the contrib distribution, for
# `load_balancing`. Run as many of these Collectors as you like, all with the same list of sidecars.
#
#   spansieve serve -c collector-config/scale-out.sidecar.yaml      # on each replica
#   otelcol-contrib --config collector-config/scale-out.yaml
#
# Everything in it is raw text, so the rules at the top of stock.yaml hold here too.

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
  load_balancing:
    # Logs are routed by service unless this is set, and would miss their trace's sidecar.
    routing_key: traceID
    # Fixed names keep a trace on its sidecar through a restart. A resolver that follows the ready
    # addresses would move it to another.
    resolver:
      static:
        hostnames:
          - ${env:SIDECAR_0_ENDPOINT}
          - ${env:SIDECAR_1_ENDPOINT}
    protocol:
      otlp:
        tls:
          ca_file: ${env:SIDECAR_CA_FILE}
        headers:
          authorization: Bearer ${env:SIDECAR_WRITE_TOKEN}
        compression: gzip
        timeout: 5m
        # Without a queue, a sender is acknowledged only after the sidecars have spooled its batch.
        sending_queue:
          enabled: false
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
      exporters: [load_balancing]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [load_balancing]
