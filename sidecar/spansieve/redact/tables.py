"""CSV, TSV and Markdown tables, where a column's heading is the key of all its cells."""

import re
from collections.abc import Iterator

from spansieve.redact.findings import Finding
from spansieve.redact.keys import KeyRules
from spansieve.redact.matcher import Detector

_LINE = re.compile(r"[^\r\n]+")
_BREAK = re.compile(r"\r?\n")
_HEADING = re.compile(r"[\w .#/()-]{0,40}")
_CELLS = {sign: re.compile(rf' *(?:"((?:[^"]|"")*+)" *|([^{sign}]*+))(?:[{sign}]|\Z)') for sign in ",;\t|"}


def _cells(line: re.Match[str], sign: str, start: int) -> list[tuple[int, str]]:
    found = _CELLS[sign].finditer(line.string, start, line.end())
    return [(cell.start(cell.lastindex or 0), cell[cell.lastindex or 0]) for cell in found if cell[0]]


def table_detector(keys: KeyRules) -> Detector:
    def find(text: str, start: int) -> Iterator[Finding]:
        window = max(0, start - 400)
        line_start = text.rfind("\n", window, start) + 1 or window
        # In JSON, the table starts after the quote that opens its string.
        if (opening := text.rfind('": "', line_start, start)) >= 0 or (
            opening := text.rfind('":"', line_start, start) - 1
        ) >= 0:
            line_start = opening + 4
        line = _LINE.match(text, line_start, start + 2000)
        if not line:
            return
        sign = max(_CELLS, key=line[0].count)
        if sign != "|" and (line[0][0].isspace() or line[0].rstrip().endswith(sign)):
            return  # arguments in source code
        headings = [heading for _, heading in _cells(line, sign, line_start)]
        if len(headings) < 2 or not all(map(_HEADING.fullmatch, headings)):
            return
        rules = [keys.rule(heading) for heading in headings]
        # Only the trigger on the first such heading reads the rows.
        first = next(
            (at + len(name) for (at, name), rule in zip(_cells(line, sign, line_start), rules, strict=True) if rule),
            0,
        )
        while start < first and (gap := _BREAK.match(text, line.end())) and (line := _LINE.match(text, gap.end())):
            cells = _cells(line, sign, line.start())
            if len(cells) < len(rules) - 1:
                return
            for rule, (at, cell) in zip(rules, cells, strict=False):
                if rule and (span := rule.locate(cell.partition('"')[0])):
                    yield Finding(*span, rule.type).moved(at)

    return Detector(keys.triggers(r'"? *[,;\t|\r\n]'), find)
