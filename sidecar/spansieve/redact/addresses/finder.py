"""Finds streets near trigger hits and follows each one to the end of its address."""

from collections.abc import Iterator, Sequence

from spansieve.redact.addresses import grammar

Range = tuple[int, int]

# A hit can be as late as the postcode, or as early as a cue.
_BEFORE_HIT = 160
_AFTER_HIT = 120
_MAX_TAIL_PARTS = 16
_MAX_UNCONFIRMED_PARTS = 7


def find_addresses(text: str, hits: Sequence[int]) -> list[Range]:
    """Return sorted, disjoint ranges. `hits` are the sorted offsets at which a trigger match ends."""
    windows = _merge([(max(hit - _BEFORE_HIT, 0), hit + _AFTER_HIT) for hit in hits], 0)
    return _merge(sorted(found for window in windows for found in _find_in(text, *window)), 1)


def _merge(ranges: list[Range], gap: int) -> list[Range]:
    merged: list[Range] = []
    for start, end in ranges:
        if merged and start <= merged[-1][1] + gap:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _find_in(text: str, start: int, end: int) -> Iterator[Range]:
    for pattern in (grammar.SURE_STREET, grammar.CORNER):
        for match in pattern.finditer(text, start, end):
            yield match.start(), _follow(text, match.end())[0]
    for match in grammar.CUED_STREET.finditer(text, start, end):
        yield match.start("value"), _follow(text, match.end())[0]
    for pattern in (grammar.POSSIBLE_STREET,):
        for match in pattern.finditer(text, start, end):
            stop, confirmed = _follow(text, match.end())
            if confirmed:
                yield match.start(), stop
    for pattern in grammar.POSTCODES:
        for match in pattern.finditer(text, start, end):
            yield match.span("value")


def _follow(text: str, position: int) -> tuple[int, bool]:
    """Return where the address ends, and whether what follows the street proves it to be one."""
    end = position
    kinds: set[str | None] = set()
    pending = 0
    for _ in range(_MAX_TAIL_PARTS):
        part = grammar.TAIL_PART.match(text, position)
        if part is None or pending > _MAX_UNCONFIRMED_PARTS:
            break
        position, kind = part.end(), part.lastgroup
        kinds.add(kind)
        if kind in ("unit", "postcode", "region") or (
            kind == "place" and not pending and part["gap"] in (" ", ", ", "., ")
        ):
            end, pending = position, 0
        else:
            pending += 1
    return end, "unit" in kinds or {"postcode", "region"} <= kinds
