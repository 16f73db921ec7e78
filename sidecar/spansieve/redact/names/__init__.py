"""Person names in Latin, Greek and Cyrillic script."""

from spansieve.redact.names.prepare import DEFAULT_MODEL, prepare_model

__all__ = ["DEFAULT_MODEL", "prepare_model"]
