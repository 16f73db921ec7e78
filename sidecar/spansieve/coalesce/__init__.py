"""Brings every dialect of GenAI telemetry to the current `gen_ai.*` keys."""
