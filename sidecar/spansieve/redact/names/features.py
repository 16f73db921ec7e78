"""Describe a word or a gap as rows of the classifier's embedding table."""

import re
from itertools import accumulate
from zlib import crc32

from spansieve.redact.names.lexicon import UNKNOWN, Lexicon, WordTraits, fold
from spansieve.redact.names.words import WORD, WordShape, shape_of

_GAP_HASHES = 1024
_WORD_HASHES = 8192
# A rarer word is known only by its traits, so that the classifier cannot learn names by heart.
_FREQUENT = 8
# The number of values of each feature of a word, in the order that `word_features` lists them.
_SIZES = (len(WordShape) * 16, 32, 16, _WORD_HASHES, 16, len(WordShape) * 16, 16, 8, 16, 16, 256, 256, 256)
# Row 0 is the empty part.
*_STARTS, _GAP_START = accumulate(_SIZES, initial=1)
TABLE_ROWS = _GAP_START + _GAP_HASHES

_PLAIN_MARKS = str.maketrans("“”„«»‘’–—，。：；！？（）、\r\xa0\u3000\0", '"""""\'\'--,.:;!?(),\n  \ufffc')
_GAP_RUNS = re.compile(r"(?P<line>\s*\n\s*)|(?P<wide>\s\s+|\t)|(?P<script>\w+)|(?P<symbol>[^ -~\ufffc]+)")
_GAP_SIGNS = {"line": "\n", "wide": "\t", "script": "x", "symbol": "o"}


def features(part: str, lexicon: Lexicon) -> list[int]:
    """Return the rows for a word, a gap or the empty part beyond the text."""
    if not WORD.match(part):
        return _gap_features(part) if part else [0]
    shape = shape_of(part)
    if shape >= WordShape.NUMBER:
        return [_STARTS[0] + shape * 16 + min(len(part), 6)]
    folded = fold(part)
    return word_features(part, lexicon.entry(folded), lexicon)


def word_features(word: str, entry: WordTraits, lexicon: Lexicon) -> list[int]:
    """Return the rows for a word of letters with the given traits."""
    shape, folded = shape_of(word), fold(word)
    frequent = entry.frequency >= _FREQUENT
    spelling = 0 if frequent else min(max(round(lexicon.spelling(folded)) + 8, 1), 15)
    script = word.isascii() + 2 * ("Ά" <= folded[:1] <= "ԯ")
    values = (
        shape * 16 + min(len(word), 6),
        spelling + 16 * (entry == UNKNOWN),
        script,
        crc32(folded.encode()) % _WORD_HASHES if frequent else 0,
        entry.frequency,
        shape * 16 + entry.capitalised,
        entry.given * 4 + entry.surname,
        entry.dictionary,
        entry.like_person,
        entry.like_given,
        entry.topic,
        entry.title_usage,
        entry.lower_usage,
    )
    return [start + value for start, value in zip(_STARTS, values, strict=True)]


def _gap_features(gap: str) -> list[int]:
    ends = gap if len(gap) <= 24 else gap[:12] + gap[-12:]
    signs = _GAP_RUNS.sub(lambda run: _GAP_SIGNS[str(run.lastgroup)], ends.translate(_PLAIN_MARKS))
    marks = signs.strip(" ")
    views = (
        signs[:2] + signs[2:][-3:],
        signs[0],
        signs[-1],
        marks[:1],
        marks[-1:],
        "\n" in signs,
        ":" in signs,
    )
    return [_GAP_START + crc32(f"{i}{view}".encode()) % _GAP_HASHES for i, view in enumerate(views)]
