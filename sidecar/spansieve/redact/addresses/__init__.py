"""Street addresses and postcodes in Latin script, found by rules."""

from spansieve.redact.addresses.finder import find_addresses
from spansieve.redact.addresses.triggers import TRIGGERS

__all__ = ["TRIGGERS", "find_addresses"]
