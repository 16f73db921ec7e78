"""What `forget` looks for."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from urllib.parse import quote, quote_plus

import msgspec
from google.protobuf.message import Message

from spansieve import semconv as sc
from spansieve.cases.case import Case
from spansieve.errors import UserError
from spansieve.otlp.attributes import Attributes
from spansieve.redact.findings import EMAIL_ADDRESS, PERSON, PHONE_NUMBER
from spansieve.redact.markers import Markers
from spansieve.runs.facts import Fact
from spansieve.spool.pieces import Group

Kind = Literal["trace", "conversation", "user", "value"]

# For an id: its column in the run tables, its field in a step, and the attributes that carry it.
ID_PLACES = {
    "conversation": ("ConversationId", "conversation_id", (sc.CONVERSATION_ID, "session.id")),
    "user": ("UserId", "user_id", (sc.USER_ID, "enduser.id")),
}
_LEAST_VALUE_BYTES = 4


@dataclass(frozen=True)
class Subject:
    """An id or a value, to be found as it was sent and as its pseudonym."""

    kind: Kind
    raw: str = field(repr=False)
    markers: Markers

    def __post_init__(self) -> None:
        if self.kind == "trace" and not re.fullmatch("[0-9a-f]{32}", self.raw):
            raise UserError("a trace id has 32 hex digits")
        if not self.raw or (self.kind == "value" and len(self.raw.encode()) < _LEAST_VALUE_BYTES):
            raise UserError(f"this {self.kind} is so short that it would match other people's traces")

    @cached_property
    def _pseudonyms(self) -> set[str]:
        """Their ends, which are the same under every type. One for each way to normalise a value."""
        kinds = [EMAIL_ADDRESS, PERSON] + [PHONE_NUMBER] * (
            sum(map(str.isalpha, self.raw)) < 4 <= sum(map(str.isdigit, self.raw))
        )
        return {self.markers.of_value(kind, self.raw)[-18:] for kind in kinds}

    @cached_property
    def _spellings(self) -> set[str]:
        once = json.dumps(self.raw)[1:-1]
        written = (self.raw, once, json.dumps(once)[1:-1], quote(self.raw), quote_plus(self.raw))
        return {spelling.lower() for spelling in written} | self._pseudonyms

    @cached_property
    def _as_word(self) -> re.Pattern[str]:
        """Erasing "Anna" must not take "Savannah" with it. An escape such as `\\n` may come before a word."""
        written = "|".join(map(re.escape, self._spellings - self._pseudonyms))
        if self.raw.isascii():
            written = (
                rf"(?:(?<![a-z0-9])|(?<=\\[nrt])|(?<=%[0-9a-f]{{2}})|(?<=\\u[0-9a-f]{{4}}))(?:{written})(?![a-z0-9])"
            )
        return re.compile("|".join([written, *self._pseudonyms]))

    def is_id(self, value: object) -> bool:
        return str(value) == self.raw or str(value)[-18:] in self._pseudonyms

    def is_in(self, text: str) -> bool:
        text = text.lower()
        return any(spelling in text for spelling in self._spellings) and self._as_word.search(text) is not None

    def is_in_json(self, document: str) -> bool:
        """For a row that was set aside. An id counts only as a whole string."""
        if self.kind == "value":
            return self.is_in(document)
        return f'"{self.raw}"' in document or any(pseudonym in document for pseudonym in self._pseudonyms)

    def is_in_case(self, case: Case) -> bool:
        if self.kind == "value":
            return self.is_in(msgspec.json.encode(case).decode())
        return self.is_id(case.trace_id if self.kind == "trace" else getattr(case, ID_PLACES[self.kind][1]))

    def is_in_facts(self, facts: list[Fact]) -> bool:
        if self.kind == "value":
            return any(self.is_in(score.explanation) for fact in facts for score in fact.scores)
        return any(self.is_id(getattr(fact.step, ID_PLACES[self.kind][1])) for fact in facts if fact.step)

    def is_in_group(self, group: Group) -> bool:
        if self.kind == "value":
            resource, scope, records = group.open()
            return any(self.is_in(text) for message in (resource, scope, *records) for text in _texts(message))
        views = (Attributes(record.attributes) for record in group.open()[2])
        return any(self.is_id(view.get(key)) for view in views for key in ID_PLACES[self.kind][2] if key in view)


def _texts(message: Message) -> Iterator[str]:
    for declared, value in message.ListFields():
        for item in value if declared.is_repeated else [value]:
            if isinstance(item, Message):
                yield from _texts(item)
            else:
                yield item.decode(errors="replace") if isinstance(item, bytes) else str(item)
