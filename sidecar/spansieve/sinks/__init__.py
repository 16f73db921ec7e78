"""Where kept records go: ClickHouse, and OTLP backends."""
