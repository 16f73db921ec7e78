"""Finding a subject in the spool, and erasing traces from it."""

from collections.abc import Sequence

from spansieve.erasure import Subject
from spansieve.runs.facts import unpack
from spansieve.spool.database import Database
from spansieve.spool.pieces import unpack_body

_PIECES = (
    "SELECT pieces.id, key, facts, data FROM pieces JOIN traces ON traces.id = trace"
    " LEFT JOIN bodies ON piece = pieces.id WHERE pieces.id > ? ORDER BY pieces.id LIMIT 100"
)


def find(database: Database, subject: Subject) -> set[bytes]:
    """Reads a little at a time, so that requests go on."""
    if subject.kind == "trace":
        sql = "SELECT key FROM traces WHERE key = ?1 UNION SELECT key FROM refused WHERE key = ?1"
        return {key for (key,) in database.rows(sql, bytes.fromhex(subject.raw))}
    keys, last = set(), 0
    while rows := database.rows(_PIECES, last):
        last = rows[-1][0]
        for _, key, facts, body in rows:
            if subject.is_in_facts(unpack(facts)) or (body and any(map(subject.is_in_group, unpack_body(body)))):
                keys.add(key)
    keys.update(key for key, data in database.rows("SELECT key, data FROM refused") if subject.is_in_json(data))
    return keys - {b""}


def erase(database: Database, keys: set[bytes], subjects: Sequence[Subject]) -> None:
    with database.transaction() as db:
        for key in keys:
            db.execute("DELETE FROM refused WHERE key = ?", (key,))
            for row in db.execute("DELETE FROM traces WHERE key = ? RETURNING id", (key,)).fetchall():
                db.execute("DELETE FROM bodies WHERE piece IN (SELECT id FROM pieces WHERE trace = ?)", row)
                for table in ("pieces", "aliases", "outbox"):
                    db.execute(f"DELETE FROM {table} WHERE trace = ?", row)
        untraced = db.execute("SELECT rowid, data FROM refused WHERE key = x''").fetchall()
        db.executemany(
            "DELETE FROM refused WHERE rowid = ?",
            ((row,) for row, data in untraced if any(s.is_in_json(data) for s in subjects)),
        )
    # Deleted pages are zeroed, but their earlier versions are still in the write-ahead log.
    database.value("PRAGMA wal_checkpoint(TRUNCATE)")
