"""A run's facts, stored with it so that a late arrival can work it out anew after it has left the spool."""

from collections.abc import Iterable, Iterator

import msgspec

from spansieve.runs.facts import Fact
from spansieve.sampling.verdict import Verdict


class Ledger(msgspec.Struct, array_like=True, omit_defaults=True):
    """The column `Ledger` of a run's row. A new field goes last, with a default."""

    verdict: Verdict
    arrived: float
    facts: list[Fact]
    # The facts of a large run are in `spansieve_ledgers`, where a late record only adds a row.
    is_apart: bool = False


APART = "SELECT Facts FROM {table} WHERE TraceId = {{id:String}} ORDER BY Revision"

unpack_ledger = msgspec.json.Decoder(Ledger).decode
_UNPACK_FACTS = msgspec.json.Decoder(list[Fact]).decode


def facts_in(rows: Iterable[str]) -> Iterator[Fact]:
    return (fact for row in rows for fact in _UNPACK_FACTS(row))


def without_content(facts: Iterable[Fact]) -> list[Fact]:
    replace = msgspec.structs.replace
    return [replace(f, scores=[replace(s, explanation="") for s in f.scores]) if f.scores else f for f in facts]
