"""What replicas tell each other through the store: the keys in use, and what has been erased."""

from collections.abc import Iterable

from spansieve.redact.keyring import UNRECORDED, Record
from spansieve.sinks.clickhouse.store import Store

# A row can become visible somewhat after the time that it states.
_OVERLAP_SECONDS = 300


def key_record(store: Store) -> Record:
    table = store.schema.table
    with store.client() as client:
        found = client.query(f"SELECT Fingerprint, max(LostAt) FROM {table('spansieve_keys')} GROUP BY Fingerprint")
        if found.result_rows:
            return dict(map(tuple, found.result_rows))
        anything = (f"(SELECT 1 FROM {table(name)} LIMIT 1)" for name in ("spansieve_runs", "otel_traces", "otel_logs"))
        return {UNRECORDED: 0} if client.query(" UNION ALL ".join(anything)).result_rows else {}


def record_keys(store: Store, record: Record) -> None:
    new = record.items() - key_record(store).items()
    store.insert("spansieve_keys", [{"Fingerprint": name, "LostAt": lost} for name, lost in new])


def bury(store: Store, keys: Iterable[bytes]) -> None:
    store.insert("spansieve_tombstones", [{"Key": key.hex()} for key in keys])


def buried_since(store: Store, time: int) -> tuple[set[bytes], int]:
    """The keys, and the time to ask with next."""
    with store.client() as client:
        sql = f"SELECT Key, toUnixTimestamp(now()) FROM {store.schema.table('spansieve_tombstones')}"
        rows = client.query(f"{sql} WHERE ReceivedAt >= toDateTime({time:d})").result_rows
    return {bytes.fromhex(key) for key, _ in rows}, rows[0][1] - _OVERLAP_SECONDS if rows else time
