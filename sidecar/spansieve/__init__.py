"""Redact, sample and store GenAI traces from OpenTelemetry."""
