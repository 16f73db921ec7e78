"""Text in, clean text out."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from sys import getsizeof
from typing import NamedTuple

from spansieve.base.cache import BatchCache, Cache
from spansieve.base.deadlines import Deadlines
from spansieve.base.errors import describe
from spansieve.base.json_values import History, as_history
from spansieve.redact.config import RedactionConfig
from spansieve.redact.custom import load_recognizers
from spansieve.redact.detection import Detection
from spansieve.redact.escapes import Readable
from spansieve.redact.findings import MEDIA, PERSON, SCAN_FAILED, TYPES, UNSCANNED, USERNAME, Finding, bytes_with, merge
from spansieve.redact.keys import EXEMPTABLE, KeyRules, is_exempt
from spansieve.redact.markers import Markers
from spansieve.redact.media_types import media_type
from spansieve.redact.names.finder import NameFinder
from spansieve.redact.operators import Operators
from spansieve.redact.rewrite import Rewrite
from spansieve.redact.scanner import Scanner

log = logging.getLogger(__name__)

CACHE_BYTES = 32 << 20
_SHORT = 200
_NO_MESSAGES = "{}"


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
        detection = partial(
            Detection, config, self._keys, custom, names, self._operators.kept, deadlines or Deadlines()
        )
        self._scanner = Scanner(detection, kinds, cache_bytes // 2)
        self._replacements = Cache[tuple[str, str], str](
            lambda found: self._operators.replacement(*found), cache_bytes // 8
        )
        self._cleaned = BatchCache(self._clean, cache_bytes // 2, _weigh)

    def redact(self, text: str, key: str = "") -> Redacted:
        """`key` is the attribute that holds the text."""
        return self.redact_all([(text, key)])[0]

    def redact_all(self, texts: Sequence[tuple[str, str]]) -> list[Redacted]:
        """Each text comes with its key. All that is new among them is searched in one pass."""
        histories = [as_history(text) if len(text) > _SHORT else None for text, _ in texts]
        units = [unit for (text, _), history in zip(texts, histories, strict=True) for unit in _units(text, history)]
        cleaned = iter(self._cleaned(units))
        results = []
        for (text, key), history in zip(texts, histories, strict=True):
            redacted = (
                self._joined(history, list(islice(cleaned, len(history.messages) + 1))) if history else next(cleaned)
            )
            if key and (redacted.findings or self._keys.rule(key)):
                redacted = self._safely(text, self._under_key, key, redacted)
            results.append(redacted)
        return results

    def spellings(self, text: str) -> list[str]:
        """The clean text under the current key, and then under each former one."""
        clean, findings = self.redact(text)
        former = (_replaced(text, findings, operators.replacement) for operators in self._former_operators)
        return list(dict.fromkeys([clean, *former]))

    def has_rule(self, key: str) -> bool:
        return self._keys.rule(key) is not None

    def describe_binary(self, data: bytes) -> str | None:
        return None if MEDIA in self._operators.kept else self._markers.of_media(data, media_type(data))

    def _clean(self, texts: list[str]) -> list[Redacted]:
        found = zip(texts, self._scanner.find_all(texts), strict=True)
        return [
            self._safely(text, self._with, findings) if findings else Redacted(text, findings)
            for text, findings in found
        ]

    def _safely(self, text: str, work: Callable[..., Redacted], *arguments: object) -> Redacted:
        try:
            return work(text, *arguments)
        except Exception as error:
            log.warning("replaced a value that could not be rewritten: %s", describe(error))
            return Redacted(f"<{UNSCANNED}>", [Finding(0, len(text), UNSCANNED, SCAN_FAILED)])

    def _with(self, text: str, findings: list[Finding]) -> Redacted:
        return Redacted(_replaced(text, findings, self._replace) if findings else text, findings)

    def _joined(self, history: History, parts: list[Redacted]) -> Redacted:
        """A history costs a lookup for each message, and a join. Its frame comes last among `parts`."""
        frame, findings, start = parts.pop(), [], len(history.head)
        for message, (_, found) in zip(history.messages, parts, strict=True):
            if found:
                findings += [each.moved(start) for each in found]
            start += len(message) + len(history.gap)
        if frame.findings:
            inside = len(history.head), len(history) - len(history.tail), _NO_MESSAGES
            return self._safely(
                history, self._with, merge(findings + Rewrite.of_ranges(history, [inside]).back(frame.findings))
            )
        if not findings:
            return Redacted(history, findings)
        return Redacted(History.of([part.text for part in parts], history.head, history.gap, history.tail), findings)

    def _under_key(self, text: str, key: str, redacted: Redacted) -> Redacted:
        """A key can say what its value is, or that a finding in it is a look-alike."""
        by_key = self._by_key(text, key, redacted.findings)
        findings = by_key or redacted.findings
        if len(text) <= _SHORT:
            findings = [
                found
                for found in findings
                if found.type not in EXEMPTABLE or not is_exempt(key, found.type, text[found.start : found.end])
            ]
        if findings != redacted.findings:
            redacted = self._with(text, findings)
        # What is left may now look like the key's own kind of value, which a second pass would replace.
        if findings and not by_key and (rest := self._by_key(redacted.text, key, [])):
            return self._with(text, [Finding(0, len(text), rest[0].type, rest[0].rule)])
        return redacted

    def _replace(self, kind: str, raw: str) -> str:
        return self._replacements[kind, raw] if len(raw) <= _SHORT else self._operators.replacement(kind, raw)

    def _by_key(self, text: str, key: str, by_form: list[Finding]) -> list[Finding]:
        rule = self._keys.rule(key)
        if rule is None:
            return []
        readable = Readable(text)
        view = self._scanner.without_markers(readable.text)
        span = rule.locate(view.text)
        if span is None or not self._scanner.detection.is_wanted(rule.type, view.text[slice(*span)]):
            return []
        by_rule = readable.back(view.back([Finding(*span, rule.type, rule.id)]))
        # An email address under `user.name` is still an email address.
        is_better = [found[:2] for found in by_form] == [by_rule[0][:2]] and rule.type in (PERSON, USERNAME)
        return by_form if is_better else by_rule


def _units(text: str, history: History | None) -> Sequence[str]:
    return [*history.messages, f"{history.head}{_NO_MESSAGES}{history.tail}"] if history else (str(text),)


def _weigh(text: str, redacted: Redacted) -> int:
    return bytes_with(text, redacted.findings) + (getsizeof(redacted.text) if redacted.findings else 0)


def _replaced(text: str, findings: list[Finding], replace: Callable[[str, str], str]) -> str:
    edits = ((f.start, f.end, f.quote + replace(f.type, text[f.start : f.end]) + f.quote) for f in findings)
    return Rewrite.of_ranges(text, edits).text
