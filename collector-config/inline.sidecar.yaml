# The sidecar for inline.yaml. Langfuse gets the kept traces, with their redacted content.
data_dir: ./spansieve-data
forward:
  - name: langfuse
    # Your Langfuse's address, followed by /api/public/otel.
    endpoint: ${env:LANGFUSE_ENDPOINT}
    headers:
      # The Base64 of PUBLIC_KEY:SECRET_KEY.
      Authorization: Basic ${env:LANGFUSE_CREDENTIALS}
