"""Users' own recognizers, in Presidio's YAML format."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import regex

from spansieve.base.errors import UserError
from spansieve.base.settings import read_yaml
from spansieve.redact.findings import Finding

# Below this score a pattern counts only near one of its context words, if it has any.
_SURE = 0.4
_CONTEXT_CHARS = 50
_FIELDS = ("supported_entity", "supported_entities", "patterns", "deny_list", "context", "global_regex_flags")


class CustomRecognizer:
    """Runs the patterns itself, because Presidio skips one that times out and this must fail closed."""

    def __init__(self, entry: dict[str, Any]) -> None:
        from presidio_analyzer import PatternRecognizer  # it takes seconds to import, and most users never need it

        parsed: Any = PatternRecognizer.from_dict({key: entry[key] for key in _FIELDS if key in entry})
        self.type = parsed.supported_entities[0].upper()
        if not re.fullmatch(r"[A-Z][A-Z0-9_]*", self.type):
            raise ValueError("supported_entity may hold only letters, digits and underscores")
        self._rule = f"custom.{entry.get('name') or self.type.lower()}"
        languages = [item for item in entry.get("supported_languages") or () if isinstance(item, dict)]
        words = [*(parsed.context or ()), *(word for item in languages for word in item.get("context") or ())]
        self._context = [str(word).lower() for word in words]
        self._patterns = [
            (regex.compile(item.regex, parsed.global_regex_flags or 0), item.score < _SURE and bool(words))
            for item in parsed.patterns
        ]

    def find(self, text: str) -> Iterator[Finding]:
        # To `\b`, Han characters are letters, so a pattern would miss a value in unspaced Chinese.
        spaced = text if text.isascii() else re.sub(r"[\u4e00-\u9fff]", " ", text)
        for pattern, needs_context in self._patterns:
            for variant in {text, spaced}:
                for match in pattern.finditer(variant, timeout=1 + len(text) / 1e6):
                    near = text[max(0, match.start() - _CONTEXT_CHARS) : match.end() + _CONTEXT_CHARS].lower()
                    if match[0] and (not needs_context or any(word in near for word in self._context)):
                        yield Finding(*match.span(), self.type, self._rule)


def load_recognizers(path: Path | None) -> list[CustomRecognizer]:
    if path is None:
        return []
    document = read_yaml(path)
    entries = document.get("recognizers") if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise UserError(f"{path}: expected a list under 'recognizers'")
    recognizers = []
    for number, entry in enumerate(entries, 1):
        try:
            if entry.get("enabled", True):
                recognizers.append(CustomRecognizer(entry))
        except (ValueError, TypeError, KeyError, AttributeError, regex.error) as error:
            raise UserError(
                f"{path}, recognizer {number}: {error}. Each needs supported_entity, and patterns or deny_list"
            ) from None
    return recognizers
