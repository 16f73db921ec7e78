"""Finds everything to replace in one text. A pure function of the text: caches only save time."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from spansieve.base.cache import Cache
from spansieve.base.deadlines import Deadlines
from spansieve.base.errors import describe
from spansieve.redact import chinese, jsontext
from spansieve.redact.assignments import Assignments, key_before
from spansieve.redact.config import RedactionConfig
from spansieve.redact.custom import CustomRecognizer
from spansieve.redact.detectors import DETECTORS
from spansieve.redact.escapes import JSON_ESCAPE, MAX_LAYERS, Readable, decode_piece, is_encoded
from spansieve.redact.findings import (
    APART,
    CREDENTIAL,
    LOCATION,
    OVER_ENCODED,
    PERSON,
    REDACTED,
    SCAN_FAILED,
    UNSCANNED,
    USERNAME,
    Finding,
    merge,
)
from spansieve.redact.keys import EXEMPTABLE, KeyRules, is_exempt
from spansieve.redact.markers import marker_pattern
from spansieve.redact.matcher import Detector, Matcher
from spansieve.redact.media import media_detectors
from spansieve.redact.names.finder import NameFinder
from spansieve.redact.rewrite import Rewrite
from spansieve.redact.tables import TableColumns

log = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_ROUNDS = 6
# In `thorough` mode a text gets this many times as long.
_THOROUGH_PACE = 20
_FORM_VALUE = re.compile(r"=([^\s&=\"']{1,2000})")
_NAME_HANDLE = re.compile(r"(?<![\w./-])([a-z]{2,20})[_.]([a-z]{2,20})[_.]?\d{2,4}(?![\w(/-]|\.\w)")
# Decoded, a URL's password can hold the very characters that would end it.
_ENCODED_PASSWORD = re.compile(r"://[^\s/:@\"\\]{0,200}+:((?=[^\s/@\"]{0,400}?%[0-9A-Fa-f]{2})[^\s/@\"\\]{1,400}+)@")
_REST_OF_ENCODED = re.compile(r"(?:%[0-9A-Fa-f]{2}[^\s%&\"'\\]*)*")


class Scanner:
    def __init__(
        self,
        config: RedactionConfig,
        keys: KeyRules,
        custom: list[CustomRecognizer],
        names: NameFinder | None,
        kinds: list[str],
        kept: set[str],
        cache_bytes: int,
        deadlines: Deadlines,
    ) -> None:
        self._deadlines = deadlines
        self._pace = _THOROUGH_PACE if config.mode == "thorough" else 1
        self._custom = custom
        self._names = names
        self._kept = kept
        self._allowed = {value.casefold() for value in config.allow}
        self._allowed_patterns = config.allow_patterns
        self._marker = marker_pattern(kinds)
        self._depth = 0
        self._matcher = Matcher(
            [
                *DETECTORS,
                Assignments(keys).detector,
                TableColumns(keys).detector,
                *media_detectors(self._nested),
                Detector("form_value", r"=[^\s&=\"'+]+\+[^\s&=\"'+]", self._form_value),
                Detector("username.name_handle", r"\b[a-z]{2,20}[_.][a-z]{2,20}[_.]?[0-9]{2,4}\b", self._name_handle),
            ]
        )
        self._settled = Cache(self._settle, cache_bytes // 2).__getitem__
        self._once = Cache(self._scan, cache_bytes // 2).__getitem__

    def find(self, text: str) -> list[Finding]:
        """Sorted findings that do not overlap. Callers must not change the list."""
        history = jsontext.messages(text) if len(text) > 200 else None
        if not history:
            return self._settled(text)
        settled = self._settled
        findings = [found.moved(start) for start, message in history for found in settled(message)]
        (start, _), (last, message) = history[0], history[-1]
        if start + len(text) - last - len(message) == 2:  # nothing but the brackets
            return findings
        frame = Rewrite.of_ranges(text, [(start, last + len(message), "{}")])
        return merge(findings + frame.back(settled(frame.text)))

    def in_time(self, text: str, scan: Callable[[str], T]) -> T | None:
        """None if the scan of the text failed or passed its deadline."""
        size = len(text) if text.isascii() else 3 * len(text)
        try:
            return self._deadlines.run(hash(text), size * self._pace, scan, text)
        except Exception as error:
            log.warning("replaced a value that could not be scanned: %s", describe(error))
            return None

    def is_wanted(self, kind: str, value: str) -> bool:
        if kind in self._kept or value.casefold() in self._allowed:
            return False
        return not any(pattern.fullmatch(value) for pattern in self._allowed_patterns)

    def without_markers(self, text: str) -> Rewrite:
        return Rewrite.of_matches(text, self._marker, lambda _: REDACTED)

    def _settle(self, text: str) -> list[Finding]:
        """A replacement changes the context of its neighbours, so scan until nothing more turns up."""
        findings = self._once(text)
        for _ in range(_MAX_ROUNDS if findings else 0):
            labelled = Rewrite.of_ranges(text, ((f.start, f.end, f"{f.quote}<{f.type}>{f.quote}") for f in findings))
            more = merge(findings + labelled.back(self._scan(labelled.text)))
            if more == findings:
                break
            findings = more
        return findings

    def _nested(self, text: str) -> list[Finding]:
        if self._depth == MAX_LAYERS:
            return [Finding(0, len(text), UNSCANNED, OVER_ENCODED)]
        self._depth += 1
        try:
            return self._once(text)
        finally:
            self._depth -= 1

    def _scan(self, text: str) -> list[Finding]:
        """Strings that hold JSON are decoded and scanned apart, and then the text around them."""
        nested = jsontext.nested_strings(text)
        if not nested:
            around = self._scan_flat(text)
            return merge(jsontext.fit(around, text, jsontext.is_json(text))) if around else around
        findings = []
        for start, end in nested:
            if inside := self._nested(jsontext.decoded(text[start:end])):
                for found in Rewrite.of_matches(text[start:end], JSON_ESCAPE, decode_piece).back(inside):
                    findings.append(found._replace(quote=jsontext.escaped(found.quote)).moved(start))
        outer = Rewrite.of_ranges(text, [(start, end, APART) for start, end in nested])
        if around := self._scan_flat(outer.text):
            findings += outer.back(list(jsontext.fit(around, outer.text, jsontext.is_json(text))))
        return merge(findings)

    def _scan_flat(self, text: str) -> list[Finding]:
        """The smallest text that is scanned by itself, and so all that is lost when a scan fails."""
        findings = self.in_time(text, self._read)
        return [Finding(0, len(text), UNSCANNED, SCAN_FAILED)] if findings is None else findings

    def _read(self, text: str) -> list[Finding]:
        if "<" not in text and not is_encoded(text):
            return self._detect(text)
        readable = Readable(text)
        view = self.without_markers(readable.text)
        findings = [_to_end_of_encoding(found, text) for found in readable.back(view.back(self._detect(view.text)))]
        findings += readable.back(readable.unreadable())
        for stage, encoded in enumerate(readable.stages):
            if "%" in encoded and "@" in encoded:
                passwords = [
                    Finding(*url.span(1), CREDENTIAL, "credential.url_password")
                    for url in _ENCODED_PASSWORD.finditer(encoded)
                ]
                findings += readable.back(self._sift(passwords, encoded), stage)
        return merge(findings)

    def _detect(self, text: str) -> list[Finding]:
        """Rules first, then names in what they leave."""
        findings = self._matcher.find(text)
        for recognizer in self._custom:
            findings += recognizer.find(text)
        if not text.isascii():
            findings += (Finding(*span, LOCATION, "address.chinese") for span in chinese.find_addresses(text))
        if not findings:
            return self._find_names(text)
        findings = self._sift(findings, text)
        rest = Rewrite.of_ranges(text, [(found.start, found.end, REDACTED) for found in findings])
        return merge(findings + rest.back(self._find_names(rest.text)))

    def _find_names(self, text: str) -> list[Finding]:
        if not self._names:
            return []
        found = [Finding(*span, PERSON, "name.classifier") for span in self._names.find(text)]
        if not text.isascii():
            found += (Finding(*span, PERSON, "name.chinese") for span in chinese.find_names(text))
        return self._sift(found, text) if found else []

    def _sift(self, findings: list[Finding], text: str) -> list[Finding]:
        return merge(
            found
            for found in findings
            if (value := text[found.start : found.end]).strip(f"{REDACTED} ")
            and self.is_wanted(found.type, value)
            and not (found.type in EXEMPTABLE and is_exempt(key_before(text, found.start), found.type, value))
        )

    def _form_value(self, text: str, start: int) -> Iterator[Finding]:
        """In a query string a plus is a space."""
        if value := _FORM_VALUE.match(text, start):
            yield from (found.moved(value.start(1)) for found in self._nested(value[1].replace("+", " ")))

    def _name_handle(self, text: str, start: int) -> Iterator[Finding]:
        """`noah_ito_3850` is a handle where `gift_card_3850` is not: its words are a name."""
        if self._names and (handle := _NAME_HANDLE.match(text, start)):
            name = f"{handle[1]} {handle[2]}".title()
            if self._names.find(name) == [(0, len(name))]:
                yield Finding(*handle.span(), USERNAME)


def _to_end_of_encoding(found: Finding, text: str) -> Finding:
    """Decoded, `%20` or `%26` seems to end a password that really goes on."""
    rest = _REST_OF_ENCODED.match(text, found.end) if found.type == CREDENTIAL else None
    return found._replace(end=rest.end()) if rest else found
