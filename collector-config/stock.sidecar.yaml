# The sidecar for stock.yaml. Your vendors sit behind it, and get only the kept traces, redacted.
data_dir: ./spansieve-data
forward:
  - name: langfuse
    # Your Langfuse's address, followed by /api/public/otel.
    endpoint: ${env:LANGFUSE_ENDPOINT}
    headers:
      # The Base64 of PUBLIC_KEY:SECRET_KEY.
      Authorization: Basic ${env:LANGFUSE_CREDENTIALS}
  - name: apm
    # An OTLP/HTTP address. For gRPC, add `protocol: grpc`.
    endpoint: ${env:APM_ENDPOINT}
    headers:
      Authorization: ${env:APM_AUTHORIZATION}
    content: false
    logs: true
