"""Finding subjects in the spool and among the parcels. Each yields the keys of what must go."""

from collections.abc import Iterable, Iterator

from spansieve.erasure.subjects import Search
from spansieve.otlp.signals import SIGNALS
from spansieve.runs.facts import Fact
from spansieve.spool.database import Database
from spansieve.spool.parcels import COLUMNS, DAMAGED, Parcel
from spansieve.spool.pieces import DAMAGE, LOG_RECORD, SCORE, Group, is_trace_id
from spansieve.spool.spool import Spool


def in_pieces(database: Database, spool: Spool, search: Search) -> Iterator[bytes]:
    for _, piece, key in database.scan("pieces.id, key", "pieces JOIN traces ON traces.id = trace", "pieces.id"):
        facts = spool.facts_of(piece)
        in_body = [is_found for group in spool.bodies.read(piece)[1] for is_found in _in_group(group, search)]
        for place, fact in enumerate(facts):
            if search.in_fact(fact) or any(in_body[place : place + 1]):
                yield from [key] if is_trace_id(key) else _own_keys(fact)


def _own_keys(fact: Fact) -> list[bytes]:
    return [LOG_RECORD + fact.id, *(SCORE + score.id for score in fact.scores)]


def _in_group(group: Group, search: Search) -> Iterator[bool]:
    """For each record."""
    try:
        in_origin = any([search.in_message(message) for message in group.open()[:2]])  # noqa: C419 (each is noted)
    except DAMAGE:
        in_origin = search.in_document(group.resource + group.scope)
    for data in group.records:
        try:
            yield search.in_record(SIGNALS[group.signal].record.FromString(data)) or in_origin
        except DAMAGE:
            yield search.in_document(data) or in_origin


def refused(database: Database) -> Iterator[Parcel]:
    return (Parcel(*row) for _, *row in database.scan(COLUMNS, "refused"))


def in_parcels(parcels: Iterable[Parcel], search: Search) -> Iterator[bytes]:
    return (parcel.key for parcel in parcels if search.is_id("trace", parcel.key.hex()) | _in_parcel(parcel, search))


def _in_parcel(parcel: Parcel, search: Search) -> bool:
    if parcel.form == DAMAGED:
        return False
    try:
        request = (signal := SIGNALS[parcel.form]).request.FromString(parcel.data)
    except DAMAGE:
        return search.in_document(parcel.data)
    return any([search.in_message(request), *map(search.in_record, signal.walk(request))])
