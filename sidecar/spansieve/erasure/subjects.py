"""What `forget` looks for."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal
from urllib.parse import quote, quote_plus

import msgspec
from google.protobuf.message import Message

from spansieve.otlp import semconv as sc
from spansieve.otlp.attributes import Attributes
from spansieve.redact.findings import EMAIL_ADDRESS, PERSON, PHONE_NUMBER
from spansieve.redact.markers import Markers
from spansieve.runs.facts import Fact

Kind = Literal["trace", "conversation", "user", "value"]

# For an id: its column in the run tables, its field in a step, and the attributes that carry it.
ID_PLACES: dict[Kind, tuple[str, str, tuple[str, ...]]] = {
    "conversation": ("ConversationId", "conversation_id", (sc.CONVERSATION_ID, "session.id")),
    "user": ("UserId", "user_id", (sc.USER_ID, "enduser.id")),
}
_PSEUDONYM_END = 18


class Subject:
    """An id or a value, to be found as it was sent and as its pseudonym under any key."""

    def __init__(self, kind: Kind, raw: str, markers: Sequence[Markers]) -> None:
        self.kind = kind
        self.is_found = False
        self._raw = raw
        is_number = sum(map(str.isalpha, raw)) < 4 <= sum(map(str.isdigit, raw))
        # The end of a pseudonym is the same under every type. There is one for each way to normalise a value.
        types = [EMAIL_ADDRESS, PERSON] + [PHONE_NUMBER] * is_number
        self._pseudonyms = {key.of_value(type_, raw)[-_PSEUDONYM_END:] for key in markers for type_ in types}
        written = set()
        for form in {unicodedata.normalize(form, raw) for form in ("NFC", "NFD")} | {raw}:
            once = json.dumps(form)[1:-1]
            written |= {text.lower() for text in (form, once, json.dumps(once)[1:-1], quote(form), quote_plus(form))}
        self._spellings = written | self._pseudonyms
        # Erasing "Anna" must not take "Savannah" with it. An escape such as `\n` may come before a word.
        word = "|".join(map(re.escape, written))
        if raw.isascii():
            word = rf"(?:(?<![a-z0-9])|(?<=\\[nrt])|(?<=%[0-9a-f]{{2}})|(?<=\\u[0-9a-f]{{4}}))(?:{word})(?![a-z0-9])"
        self._as_word = re.compile("|".join([word, *self._pseudonyms]))

    def is_id(self, value: str) -> bool:
        return value == self._raw or value[-_PSEUDONYM_END:] in self._pseudonyms

    def is_in(self, lowered: str) -> bool:
        return any(map(lowered.__contains__, self._spellings)) and self._as_word.search(lowered) is not None

    def is_in_document(self, document: str) -> bool:
        """An id counts only as a whole string: in quotes, or after its length as protobuf and MessagePack have it."""
        if self.kind == "value":
            return self.is_in(document.lower())
        raw, edge = re.escape(self._raw), '["\x00-\x1f\ufffd]'
        whole = rf"(?:{edge}|{re.escape(chr(len(self._raw)))}){raw}(?:{edge}|\Z)"
        return re.search(whole, document) is not None or any(map(document.__contains__, self._pseudonyms))


class Search:
    """Each question is asked for all subjects at once, and notes which of them were found."""

    def __init__(self, subjects: Iterable[Subject]) -> None:
        self._subjects = list(subjects)
        self._by_kind: dict[Kind, list[Subject]] = {}
        for subject in self._subjects:
            self._by_kind.setdefault(subject.kind, []).append(subject)

    def wants(self, *kinds: Kind) -> bool:
        return not self._by_kind.keys().isdisjoint(kinds)

    def is_id(self, kind: Kind, value: object) -> bool:
        return _noted(subject for subject in self._by_kind.get(kind, ()) if value and subject.is_id(str(value)))

    def in_text(self, text: str) -> bool:
        lowered = text.lower()
        return _noted(subject for subject in self._by_kind.get("value", ()) if subject.is_in(lowered))

    def in_document(self, data: bytes) -> bool:
        """For JSON, and for bytes that no longer decode."""
        text = data.decode(errors="replace")
        return _noted(subject for subject in self._subjects if subject.kind != "trace" and subject.is_in_document(text))

    def in_case(self, case: Mapping[str, Any]) -> bool:
        ids = [self.is_id(kind, case[name]) for kind, (_, name, _) in ID_PLACES.items()]
        in_text = self.wants("value") and self.in_text(msgspec.json.encode(case).decode())
        return any([*ids, self.is_id("trace", case["trace_id"]), in_text])

    def in_fact(self, fact: Fact) -> bool:
        ids = [self.is_id(kind, getattr(fact.step, name)) for kind, (_, name, _) in ID_PLACES.items() if fact.step]
        ids += (self.is_id("conversation", score.conversation_id) for score in fact.scores)
        return any([*ids, self.wants("value") and self.in_text("\0".join(_strings(msgspec.to_builtins(fact))))])

    def in_message(self, message: Message) -> bool:
        return self.wants("value") and self.in_text("\0".join(_texts(message)))

    def in_record(self, record: Any) -> bool:
        view = Attributes(record.attributes)
        ids = [self.is_id(kind, view.get(key)) for kind, (_, _, keys) in ID_PLACES.items() for key in keys]
        return any([*ids, self.in_message(record)])


def _noted(matching: Iterable[Subject]) -> bool:
    found = list(matching)
    for subject in found:
        subject.is_found = True
    return bool(found)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        yield from (text for item in value for text in _strings(item))


def _texts(message: Message) -> Iterator[str]:
    for declared, value in message.ListFields():
        for item in value if declared.is_repeated else [value]:
            if isinstance(item, Message):
                yield from _texts(item)
            else:
                yield item.decode(errors="replace") if isinstance(item, bytes) else str(item)
