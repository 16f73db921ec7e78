"""A parcel is clean data that waits outside the sinks' queues: it was set aside, or its backend is behind."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

# The forms, apart from an OTLP request, which goes by the name of its signal.
ROWS = "rows"  # JSON: the name of a ClickHouse table, with one row of it
UNREADABLE = "unreadable"  # the bytes of a record, or of a run's facts
DAMAGED = "damaged"  # a compressed piece that no longer unpacks

# Stands as the sink of a piece that no sink can have.
SPOOL = "spool"


class Parcel(NamedTuple):
    # A trace id, or else the key of its one record.
    key: bytes
    form: str
    data: bytes
    # When its content arrived, from which retention counts.
    at: float
    records: int = 1
    # Why it was set aside.
    cause: str = ""


COLUMNS = "key, form, CAST(data AS BLOB), at, records, cause"


def set_aside(db: sqlite3.Connection, sink: str, parcels: Iterable[Parcel]) -> None:
    """Into the spool, from where they soon move on to the shelf."""
    db.executemany(
        "INSERT INTO refused (sink, key, form, data, at, records, cause) VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((sink, *parcel) for parcel in parcels),
    )
