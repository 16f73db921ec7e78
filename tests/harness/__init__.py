"""Real processes and OTLP builders for the tests."""
