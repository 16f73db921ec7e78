"""Move about in a sheet of words."""

from collections.abc import Container, Iterator

from spansieve.redact.names.ranges import LINK
from spansieve.redact.names.sheet import Sheet
from spansieve.redact.names.vocabulary import PARTICLES, TITLES
from spansieve.redact.names.words import WordShape, shape_of


def neighbours(parts: Sheet, index: int, taken: Container[int]) -> Iterator[int]:
    """Yield the words on either side that could belong to the same name, past initials and particles."""
    for step in (-2, 2):
        for other in range(index + step, index + 5 * step, step):
            if other in taken:
                break
            word = parts[other]
            between = parts.between(min(index, other), max(index, other))
            # Wrapped text breaks a line inside a name. A name that has a line to itself is complete.
            wrapped = between in ("\n", "\r\n") and parts[min(index, other) - 1] == " "
            if len(word) > 1 and may_be_name(word) and (wrapped or LINK.fullmatch(between)):
                yield other
            if len(word) != 1 and word.lower() not in PARTICLES:
                break


def may_be_name(word: str) -> bool:
    """Rule out numbers, identifiers and titles."""
    return shape_of(word) < WordShape.NUMBER and word.lower() not in TITLES
