"""Person names in alphabetic scripts."""

from spansieve.redact.names.finder import NameFinder
from spansieve.redact.names.prepare import DEFAULT_MODEL, prepare_model

__all__ = ["DEFAULT_MODEL", "NameFinder", "prepare_model"]
