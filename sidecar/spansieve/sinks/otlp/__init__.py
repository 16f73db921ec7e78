"""Sending kept traces on to other OTLP backends."""
