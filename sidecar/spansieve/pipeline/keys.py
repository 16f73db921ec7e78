"""Holds the keys at hand against the records in the data directory and in the store."""

from spansieve.config import Config
from spansieve.redact.keyring import Keyring, Keys, Record
from spansieve.sinks.clickhouse import registers
from spansieve.sinks.clickhouse.store import Store


def keys_of(config: Config, store: Store | None) -> Keys:
    return Keys(config.redaction, config.data_dir, registers.key_record(store) if store else None)


def take_into_use(config: Config, store: Store | None) -> Keyring:
    """Raises UserError for a key that is missing or changed."""
    keyring = (keys := keys_of(config, store)).open()
    record(keys, store, keyring.record)
    return keyring


def record(keys: Keys, store: Store | None, known: Record) -> None:
    keys.save(known)
    if store:
        registers.record_keys(store, known)
