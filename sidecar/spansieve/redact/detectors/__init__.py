"""The built-in detectors, one table for each family of values."""

from spansieve.redact.detectors import contacts, credentials, identity, payments

DETECTORS = (*credentials.DETECTORS, *contacts.DETECTORS, *identity.DETECTORS, *payments.DETECTORS)
