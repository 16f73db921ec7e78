"""CSV, TSV and Markdown tables, where a column's heading is the key of all its cells."""

import re
from collections.abc import Iterator

from spansieve.redact.findings import Finding
from spansieve.redact.keys import KeyRules
from spansieve.redact.matcher import Detector

_MAX_HEADING = 1000
_LINE = re.compile(r"([^\r\n]+)")
_NEXT_LINE = re.compile(r"\r?\n([^\r\n]+)")
# In JSON, a table starts after the quote that opens its string.
_LINE_OPENING = re.compile(r'(?s:.*)(?:\n|": ?")')
_HEADING = re.compile(r"[\w .#/()-]{0,40}")
_CELLS = {sign: re.compile(rf' *(?:"((?:[^"]|"")*+)" *|([^{sign}]*+))(?:[{sign}]|\Z)') for sign in ",;\t|"}


def _cells(line: re.Match[str], sign: str) -> list[tuple[int, str]]:
    found = _CELLS[sign].finditer(line.string, *line.span(1))
    return [(cell.start(cell.lastindex or 0), cell[cell.lastindex or 0]) for cell in found if cell[0]]


def _heading_line(text: str, hit: int) -> tuple[re.Match[str], str] | None:
    """The line around a key and its separator, if it is the first line of a table."""
    window = max(0, hit - _MAX_HEADING)
    opening = _LINE_OPENING.match(text, window, hit)
    start = opening.end() if opening else window
    line = _LINE.match(text, start, hit + _MAX_HEADING)
    if not line:
        return None
    sign = max(_CELLS, key=line[0].count)
    is_argument_list = sign != "|" and (line[0][0].isspace() or line[0].rstrip().endswith(sign))
    above = text[max(0, start - _MAX_HEADING) : start].removesuffix("\n").rpartition("\n")[2]
    is_later_row = text[start - 1 : start] == "\n" and above.count(sign) == line[0].count(sign)
    return None if is_argument_list or is_later_row else (line, sign)


def table_detector(keys: KeyRules) -> Detector:
    def find(text: str, hit: int) -> Iterator[Finding]:
        if not (found := _heading_line(text, hit)):
            return
        line, sign = found
        headings = _cells(line, sign)
        if len(headings) < 2 or not all(_HEADING.fullmatch(name) for _, name in headings):
            return
        rules = [keys.rule(name) for _, name in headings]
        # Each telling heading is a hit, and only the first reads the rows.
        if hit >= next((at + len(name) for at, name in headings if keys.rule(name)), 0):
            return
        while row := _NEXT_LINE.match(text, line.end()):
            if len(cells := _cells(line := row, sign)) < max(len(rules) - 1, 2):
                return
            for rule, (at, cell) in zip(rules, cells, strict=False):
                if rule and (span := rule.locate(cell.partition('"')[0])):
                    yield Finding(*span, rule.type).moved(at)

    return Detector(keys.triggers(r'"? *[,;\t|\r\n]'), find)
