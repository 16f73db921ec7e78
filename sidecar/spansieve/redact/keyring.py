"""Every key under which stored pseudonyms were made. A missing or changed one is refused, never replaced in silence."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from spansieve.base.errors import UserError
from spansieve.redact.config import RedactionConfig
from spansieve.redact.secret import KEY_NAME, load_key, new_key

# For each key's fingerprint: when the key was given up as lost, or 0.
Record = Mapping[str, int]
# Stands for the key behind data from before fingerprints were kept.
UNRECORDED = "unrecorded"

_RECORD = "key-fingerprints.json"
_FORMER_KEYS = "former-keys"
_WAY_OUT = "If it is lost for good, run 'spansieve key abandon'"


def fingerprint(key: bytes) -> str:
    return hashlib.blake2b(key, digest_size=8, person=b"fingerprint").hexdigest()


@dataclass(frozen=True)
class Keyring:
    current: bytes = field(repr=False)
    former: tuple[bytes, ...] = field(repr=False)
    # All that is known, with these keys in it.
    record: Record

    @property
    def keys(self) -> tuple[bytes, ...]:
        return self.current, *self.former

    def lost_since(self, time: float) -> bool:
        """Whether data from after this time can have pseudonyms that none of these keys makes."""
        held = set(map(fingerprint, self.keys))
        return any(lost > time and name not in held for name, lost in self.record.items())


class Keys:
    """`stored` is the record in ClickHouse, which replicas share."""

    def __init__(self, config: RedactionConfig, data_dir: Path, stored: Record | None = None) -> None:
        self._config = config
        self._data_dir = data_dir
        self._path = config.key_file or data_dir / KEY_NAME
        local, stored = self._read_record(), stored or {}
        self._record = {name: max(local.get(name, 0), stored.get(name, 0)) for name in {*local, *stored}}

    def open(self, makes_key: bool = True) -> Keyring:
        """Without `makes_key`, a first key is made for this process alone."""
        if self._config.key_file is None and not self._path.exists() and self._needed():
            raise UserError(
                f"the pseudonym key {self._path} is missing, and stored data was made with it. "
                f"Put it back, or name it in redaction.key_file. {_WAY_OUT}"
            )
        current = load_key(self._config.key_file, self._data_dir, makes_key)
        former = tuple(key for key in self._former() if key != current)
        if missing := self._missing(current, *former):
            raise UserError(
                f"the pseudonym key {self._path} is not the one that stored data was made with (fingerprint "
                f"{min(missing)}). Put that one back, or list it in redaction.former_key_files. {_WAY_OUT}"
            )
        record = {name: lost for name, lost in self._record.items() if lost or name != UNRECORDED}
        return Keyring(current, former, {fingerprint(key): 0 for key in (current, *former)} | record)

    def save(self, record: Record) -> None:
        if record != self._read_record():
            _replace(self._data_dir / _RECORD, json.dumps(record).encode())

    def rotate(self) -> None:
        """The old key is kept before the new one takes its place, so a kill loses neither."""
        if self._config.key_file:
            raise UserError(
                "the key is your own file: point redaction.key_file at a new key, "
                "and list the old one in redaction.former_key_files"
            )
        old = self.open().current
        (self._data_dir / _FORMER_KEYS).mkdir(mode=0o700, exist_ok=True)
        _replace(self._data_dir / _FORMER_KEYS / f"{fingerprint(old)}.key", old + b"\n")
        _replace(self._path, new_key())

    def abandon(self) -> Record:
        """The record, with each key that is not at hand marked as lost."""
        if self._config.key_file or self._path.exists():
            missing = self._missing(load_key(self._config.key_file, self._data_dir), *self._former())
        else:
            missing = self._needed() - set(map(fingerprint, self._former()))
        if not missing:
            raise UserError("no key is missing")
        return self._record | dict.fromkeys(missing, int(time.time()))

    def _needed(self) -> set[str]:
        return {name for name, lost in self._record.items() if not lost}

    def _missing(self, *keys: bytes) -> set[str]:
        return self._needed() - {UNRECORDED, *map(fingerprint, keys)}

    def _former(self) -> list[bytes]:
        paths = (*self._config.former_key_files, *sorted((self._data_dir / _FORMER_KEYS).glob("*.key")))
        return list(dict.fromkeys(load_key(path, self._data_dir) for path in paths))

    def _read_record(self) -> Record:
        path = self._data_dir / _RECORD
        try:
            return dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return {UNRECORDED: 0} if _has_spooled(self._data_dir / "spool.sqlite") else {}
        except (OSError, ValueError, TypeError):
            raise UserError(f"cannot read {path}: restore it, or delete it to trust the keys at hand") from None


def _has_spooled(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as spool:
            return spool.execute("SELECT 1 FROM sqlite_sequence WHERE name = 'traces'").fetchone() is not None
    except sqlite3.Error:
        return False


def _replace(path: Path, data: bytes) -> None:
    with (draft := path.with_suffix(".draft")).open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
