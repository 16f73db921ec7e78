"""JSON inside text: which parts to scan on their own, and how to keep it valid when values are replaced."""

import re
from collections.abc import Iterator

import msgspec

from spansieve.redact.findings import Finding

_VALIDATE = msgspec.json.Decoder(msgspec.Raw)
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_HISTORY_KEYS = ("messages", "contents", "input")

_MAY_NEST = re.compile(r'\\["\\]|\\u00(?:22|5[cC])|"\[')
_PLAIN = r'(?:[^"\\\n]++|\\(?!["\\]|u0022|u005[cC]).)*+'
# Steps over everything up to the next string that may hold JSON. A string that was cut off has no end quote.
_NEXT_NESTED = re.compile(
    rf'(?:[^"\\]++|\\.?|(?<=\w)"|"(?!\[){_PLAIN}(?:"|(?=\n)|\\?\Z))*+"((?:[^"\\\n]++|\\.)*+)"?',
    re.DOTALL,
)
_SCALAR_HEAD = re.compile(r"[\w.+-]*\Z")
_SCALAR_TAIL = re.compile(r"[\w.+-]*")
_AFTER_KEY = re.compile(r"""(\\*["'])\s*:\s*\Z""")


def is_json(text: str) -> bool:
    try:
        _VALIDATE.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return text.lstrip()[0] in '[{"'


def messages(text: str) -> Iterator[tuple[int, str]]:
    """Each message of a chat history, with its offset. Agents resend the history on every turn."""
    if text[0] not in "[{" or '"role"' not in text:
        return
    try:
        history: str | msgspec.Raw = text
        if text[0] == "{":
            members = _OBJECT.decode(text)
            history = next((members[key] for key in _HISTORY_KEYS if key in members), "[]")
        elements = _ARRAY.decode(history)
    except (msgspec.DecodeError, RecursionError):
        return
    done = 0
    for element in elements:
        message = str(element, "utf-8")
        if message[0] == "{" and '"role"' in message:
            start = text.index(message, done)
            done = start + len(message)
            yield start, message


def nested_strings(text: str) -> Iterator[tuple[int, int]]:
    """The insides of the strings that may hold JSON themselves."""
    if _MAY_NEST.search(text):
        done = 0
        while match := _NEXT_NESTED.match(text, done):
            done = match.end()
            if match.start(1) < match.end(1):
                yield match.span(1)


def escaped(quote: str) -> str:
    return quote.replace("\\", "\\\\").replace('"', '\\"')


def fit(findings: list[Finding], text: str, valid: bool) -> Iterator[Finding]:
    """Keep findings inside strings, and quote the ones that replace a number.

    `text` has no escaped quotes left if it is `valid` JSON, so counting quotes tells inside from outside.
    """
    quotes = done = 0
    for finding in findings:
        start, end, kind, _ = finding
        if not valid:
            key = _AFTER_KEY.search(text, max(0, start - 24), start) if text[start:end].isdigit() else None
            yield Finding(start, end, kind, key[1]) if key else finding
            continue
        quotes += text.count('"', done, start)
        done = start
        for index, piece in enumerate(text[start:end].split('"')):
            if (quotes + index) % 2:
                if piece:
                    yield Finding(start, start + len(piece), kind)
            else:
                yield from _numbers(text, start, start + len(piece), kind)
            start += len(piece) + 1


def _numbers(text: str, start: int, end: int, kind: str) -> Iterator[Finding]:
    for digits in re.finditer(r"\d+", text[start:end]):
        at = start + digits.start()
        head = _SCALAR_HEAD.search(text, max(0, at - 400), at)
        tail = _SCALAR_TAIL.match(text, at)
        if head and tail:
            yield Finding(head.start(), tail.end(), kind, '"')
