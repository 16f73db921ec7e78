"""Finds everything to replace in each of many texts. A text's result depends on it alone: caches only save time.

This part undoes what hides a value: JSON in strings, escapes and other encodings. `Detection` reads what is left.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spansieve.base.cache import Memory
from spansieve.redact import jsontext
from spansieve.redact.detection import Detection, Scan
from spansieve.redact.escapes import JSON_ESCAPE, MAX_LAYERS, Readable, decode_piece, is_encoded
from spansieve.redact.findings import (
    APART,
    CREDENTIAL,
    OVER_ENCODED,
    REDACTED,
    UNSCANNED,
    Finding,
    bytes_with,
    merge,
)
from spansieve.redact.markers import marker_pattern
from spansieve.redact.rewrite import Rewrite

# Decoded, a URL's password can hold the very characters that would end it.
_ENCODED_PASSWORD = re.compile(r"://[^\s/:@\"\\]{0,200}+:((?=[^\s/@\"]{0,400}?%[0-9A-Fa-f]{2})[^\s/@\"\\]{1,400}+)@")
_REST_OF_ENCODED = re.compile(r"(?:%[0-9A-Fa-f]{2}[^\s%&\"'\\]*)*")


class _Nesting(NamedTuple):
    """A text whose strings are scanned apart: those that hold JSON, and a message's own text."""

    ranges: list[tuple[int, int]]
    strings: list[str]
    around: Rewrite


class Scanner:
    def __init__(self, detection: Callable[[Scan], Detection], kinds: list[str], cache_bytes: int) -> None:
        self.detection = detection(self._inner)
        self._marker = marker_pattern(kinds)
        self._depth = 0
        # The same string stands in several attributes, and what surrounds it in many messages.
        self._strings: Memory[str, list[Finding]] = Memory(cache_bytes * 3 // 4)
        self._surroundings: Memory[str, list[Finding]] = Memory(cache_bytes // 4)

    def find_all(self, texts: Sequence[str]) -> list[list[Finding]]:
        """For each text, sorted findings that do not overlap. Callers must not change the lists."""
        return self.detection.isolated(self._scan, texts)

    def without_markers(self, text: str) -> Rewrite:
        return Rewrite.of_matches(text, self._marker, lambda _: REDACTED)

    def _inner(self, texts: Sequence[str]) -> list[list[Finding]]:
        """For texts that were found inside others."""
        if self._depth >= MAX_LAYERS - 1:
            return [[Finding(0, len(text), UNSCANNED, OVER_ENCODED)] for text in texts]
        self._depth += 1
        try:
            return self.find_all(texts)
        finally:
            self._depth -= 1

    def _scan(self, texts: Sequence[str]) -> list[list[Finding]]:
        """Takes the texts apart to any depth, so that all that is new in them is searched together."""
        known: dict[str, list[Finding]] = {}
        new = self._take_apart(texts, known)
        flat = {nesting.around.text if nesting else text: nesting is not None for text, nesting in new.items()}
        around = {text: found for text in flat if flat[text] and (found := self._surroundings.recall(text)) is not None}
        unseen = [text for text in flat if text not in around]
        around.update(zip(unseen, self.detection.isolated(self._scan_flat, unseen), strict=True))
        for text in (text for text, surrounds in flat.items() if surrounds and text not in self._surroundings):
            self._surroundings.keep(text, around[text], bytes_with(text, around[text]))
        # A string is shorter than any text that holds it.
        for text in sorted(new, key=len):
            known[text] = findings = _put_together(text, new[text], around, known) if new[text] or around[text] else []
            if len(text) >= jsontext.LEAST_APART:
                self._strings.keep(text, findings, bytes_with(text, findings))
        return [known[text] for text in texts]

    def _take_apart(self, texts: Sequence[str], known: dict[str, list[Finding]]) -> dict[str, _Nesting | None]:
        new: dict[str, _Nesting | None] = {}
        for layer in range(self._depth, MAX_LAYERS + 1):
            inner: list[str] = []
            for text in texts:
                if text in new or text in known:
                    continue
                if (findings := self._strings.recall(text)) is not None:
                    known[text] = findings
                elif layer == MAX_LAYERS:
                    known[text] = [Finding(0, len(text), UNSCANNED, OVER_ENCODED)]
                elif '"' in text and (ranges := jsontext.nested_strings(text)):
                    strings = [jsontext.decoded(text[start:end]) for start, end in ranges]
                    new[text] = _Nesting(ranges, strings, Rewrite.of_ranges(text, [(*span, APART) for span in ranges]))
                    inner += strings
                else:
                    new[text] = None
            if not (texts := inner):
                break
        return new

    def _scan_flat(self, texts: Sequence[str]) -> list[list[Finding]]:
        """Each is the smallest text that is scanned by itself, and so all that is lost when a scan fails."""
        readables = [Readable(text) if "<" in text or is_encoded(text) else None for text in texts]
        views = [readable and self.without_markers(readable.text) for readable in readables]
        found = self.detection.find_all([view.text if view else text for text, view in zip(texts, views, strict=True)])
        return [
            self._in_original(text, readable, view.back(findings)) if readable and view else findings
            for text, readable, view, findings in zip(texts, readables, views, found, strict=True)
        ]

    def _in_original(self, text: str, readable: Readable, findings: list[Finding]) -> list[Finding]:
        findings = [_to_end_of_encoding(found, text) for found in readable.back(findings)]
        findings += readable.back(readable.unreadable())
        for stage, encoded in enumerate(readable.stages):
            if "%" in encoded and "@" in encoded:
                urls = _ENCODED_PASSWORD.finditer(encoded)
                passwords = [Finding(*url.span(1), CREDENTIAL, "credential.url_password") for url in urls]
                findings += readable.back(self.detection.sift(passwords, encoded), stage)
        return merge(findings)


def _put_together(
    text: str, nesting: _Nesting | None, flat: dict[str, list[Finding]], strings: dict[str, list[Finding]]
) -> list[Finding]:
    around = nesting.around.text if nesting else text
    findings = list(jsontext.fit(flat[around], around, jsontext.is_json(text))) if flat[around] else []
    if nesting:
        findings = nesting.around.back(findings)
        for (start, end), string in zip(nesting.ranges, nesting.strings, strict=True):
            if inside := strings[string]:
                for found in Rewrite.of_matches(text[start:end], JSON_ESCAPE, decode_piece).back(inside):
                    findings.append(found._replace(quote=jsontext.escaped(found.quote)).moved(start))
    return merge(findings) if findings else findings


def _to_end_of_encoding(found: Finding, text: str) -> Finding:
    """Decoded, `%20` or `%26` seems to end a password that really goes on."""
    rest = _REST_OF_ENCODED.match(text, found.end) if found.type == CREDENTIAL else None
    return found._replace(end=rest.end()) if rest else found
