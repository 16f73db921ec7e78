"""Text in, clean text out."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from spansieve.base.cache import Cache
from spansieve.base.deadlines import Deadlines
from spansieve.redact.config import RedactionConfig
from spansieve.redact.custom import load_recognizers
from spansieve.redact.escapes import Readable
from spansieve.redact.findings import MEDIA, PERSON, SCAN_FAILED, TYPES, UNSCANNED, USERNAME, Finding
from spansieve.redact.keys import EXEMPTABLE, KeyRules, is_exempt
from spansieve.redact.markers import Markers
from spansieve.redact.media_types import media_type
from spansieve.redact.names.finder import NameFinder
from spansieve.redact.operators import Operators
from spansieve.redact.rewrite import Rewrite
from spansieve.redact.scanner import Scanner

CACHE_BYTES = 48 << 20
_SHORT = 200


class Redacted(NamedTuple):
    text: str
    # Offsets are code points of the input.
    findings: list[Finding]


class Redactor:
    """For one thread. `model_dir` is for `thorough` mode."""

    def __init__(
        self,
        config: RedactionConfig,
        key: bytes,
        model_dir: Path | None,
        cache_bytes: int = CACHE_BYTES,
        deadlines: Deadlines | None = None,
        former_keys: Sequence[bytes] = (),
    ) -> None:
        custom = load_recognizers(config.recognizers)
        kinds = list(dict.fromkeys([*TYPES, *config.keys.values(), *(item.type for item in custom)]))
        names = None if config.mode == "patterns" else NameFinder(model_dir)
        self._keys = KeyRules(config.keys)
        self._markers = Markers(key)
        self._operators = Operators(config.operators, kinds, self._markers)
        self._former_operators = [Operators(config.operators, kinds, Markers(former)) for former in former_keys]
        self._scanner = Scanner(
            config, self._keys, custom, names, kinds, self._operators.kept, cache_bytes, deadlines or Deadlines()
        )
        self._replacements = Cache[tuple[str, str], str](
            lambda found: self._operators.replacement(*found), cache_bytes // 8
        )

    def redact(self, text: str, key: str = "") -> Redacted:
        """`key` is the attribute that holds the text. What cannot be scanned is replaced whole."""
        redacted = self._scanner.in_time(text, lambda text: self._redact(text, key))
        return redacted or Redacted(f"<{UNSCANNED}>", [Finding(0, len(text), UNSCANNED, SCAN_FAILED)])

    def spellings(self, text: str) -> list[str]:
        """The clean text under the current key, and then under each former one."""
        clean, findings = self.redact(text)
        former = (_replaced(text, findings, operators.replacement) for operators in self._former_operators)
        return list(dict.fromkeys([clean, *former]))

    def has_rule(self, key: str) -> bool:
        return self._keys.rule(key) is not None

    def describe_binary(self, data: bytes) -> str | None:
        return None if MEDIA in self._operators.kept else self._markers.of_media(data, media_type(data))

    def _redact(self, text: str, key: str) -> Redacted:
        by_key = self._by_key(text, key) if key else []
        findings = by_key or self._scanner.find(text)
        if key and findings and len(text) <= _SHORT:
            findings = [
                found
                for found in findings
                if found.type not in EXEMPTABLE or not is_exempt(key, found.type, text[found.start : found.end])
            ]
        if not findings:
            return Redacted(text, findings)
        clean = _replaced(text, findings, self._replace)
        # What is left may now look like the key's own kind of value, which a second pass would replace.
        if key and not by_key and (rest := self._by_key(clean, key)):
            return Redacted(self._replace(rest[0].type, text), [Finding(0, len(text), rest[0].type, rest[0].rule)])
        return Redacted(clean, findings)

    def _replace(self, kind: str, raw: str) -> str:
        return self._replacements[kind, raw] if len(raw) <= _SHORT else self._operators.replacement(kind, raw)

    def _by_key(self, text: str, key: str) -> list[Finding]:
        rule = self._keys.rule(key)
        if rule is None:
            return []
        readable = Readable(text)
        view = self._scanner.without_markers(readable.text)
        span = rule.locate(view.text)
        if span is None or not self._scanner.is_wanted(rule.type, view.text[slice(*span)]):
            return []
        by_rule = readable.back(view.back([Finding(*span, rule.type, rule.id)]))
        # An email address under `user.name` is still an email address.
        by_form = self._scanner.find(text)
        is_better = [found[:2] for found in by_form] == [by_rule[0][:2]] and rule.type in (PERSON, USERNAME)
        return by_form if is_better else by_rule


def _replaced(text: str, findings: list[Finding], replace: Callable[[str, str], str]) -> str:
    edits = ((f.start, f.end, f.quote + replace(f.type, text[f.start : f.end]) + f.quote) for f in findings)
    return Rewrite.of_ranges(text, edits).text
