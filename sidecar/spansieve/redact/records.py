"""Redacts every string of an OTLP message, in place."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.base.cache import Cache
from spansieve.otlp.signals import Record
from spansieve.redact.findings import MEDIA
from spansieve.redact.keys import child_key
from spansieve.redact.media import as_text
from spansieve.redact.redactor import Redactor

# Numbers below this are too short for a phone or a card, unless their key says what they are.
_LEAST_NUMBER = 10**10
_SHORT = 200


class RecordRedactor:
    """`counts` adds up the findings by type and rule until they are taken."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._redact = redactor.redact
        # Most attributes are short, clean and seen before, and this lets them pass with one lookup.
        self._is_plain = Cache(self._has_nothing, 12 << 20)
        self.counts: Counter[tuple[str, str]] = Counter()

    def take_counts(self) -> Counter[tuple[str, str]]:
        counts, self.counts = self.counts, Counter()
        return counts

    def resource(self, group: Any) -> None:
        self._field(group, "schema_url")
        self._pairs(group.resource.attributes)
        for entity in group.resource.entity_refs:
            self._field(entity, "schema_url")
            self._field(entity, "type")
            for keys in (entity.id_keys, entity.description_keys):
                keys[:] = [self._text(key) for key in keys]

    def scope(self, group: Any) -> None:
        self._field(group, "schema_url")
        self._field(group.scope, "name", "scope.name")
        self._field(group.scope, "version", "scope.version")
        self._pairs(group.scope.attributes)

    def record(self, record: Record) -> None:
        self._pairs(record.attributes)
        if not isinstance(record, Span):
            self._field(record, "severity_text")
            self._field(record, "event_name")
            self._value(record.body, "")
            return
        if len(name := record.name) >= _SHORT or not self._is_plain["", name]:
            self._field(record, "name")
        if record.trace_state:
            self._field(record, "trace_state")
        if record.HasField("status"):
            self._field(record.status, "message")
        for event in record.events:
            self._field(event, "name")
            self._pairs(event.attributes)
        for link in record.links:
            self._field(link, "trace_state")
            self._pairs(link.attributes)

    def _text(self, text: str, key: str = "") -> str:
        clean, findings = self._redact(text, key)
        if findings:
            self.counts.update([(found.type, found.rule) for found in findings])
        return clean

    def _field(self, message: Any, name: str, key: str = "") -> None:
        if (text := getattr(message, name)) and (clean := self._text(text, key)) != text:
            setattr(message, name, clean)

    def _pairs(self, pairs: Iterable[KeyValue], parent: str = "") -> None:
        renamed: Counter[str] | None = None
        is_plain = self._is_plain
        for pair in pairs:
            key, value = pair.key, pair.value
            known = value.string_value or value.int_value
            if (
                known
                and not parent
                and (isinstance(known, int) or len(known) < _SHORT)
                and len(key) < _SHORT
                and is_plain[key, known]
            ):
                continue
            self._value(value, child_key(parent, key) if parent else key)
            if (clean := self._text(key)) != key:
                # Two keys can get the same label, and neither attribute may be lost.
                renamed = renamed or Counter()
                renamed[clean] += 1
                pair.key = clean if renamed[clean] == 1 else f"{clean}#{renamed[clean]}"

    def _has_nothing(self, pair: tuple[str, str | int]) -> bool:
        key, value = pair
        if self._redact(key).findings:
            return False
        if isinstance(value, int) and not self._may_identify(value, key):
            return True
        return not self._redact(str(value), key).findings

    def _may_identify(self, number: int, key: str) -> bool:
        return abs(number) >= _LEAST_NUMBER or self._redactor.has_rule(key)

    def _value(self, value: AnyValue, key: str) -> None:
        if text := value.string_value:
            if (clean := self._text(text, key)) != text:
                value.string_value = clean
            return
        match value.WhichOneof("value"):
            case "int_value":
                self._number(value, value.int_value, key)
            case "double_value" if value.double_value.is_integer():
                self._number(value, int(value.double_value), key)
            case "array_value":
                for item in value.array_value.values:
                    self._value(item, key)
            case "kvlist_value":
                self._pairs(value.kvlist_value.values, key)
            case "bytes_value":
                self._bytes(value, key)

    def _number(self, value: AnyValue, number: int, key: str) -> None:
        if self._may_identify(number, key):
            text = str(number)
            if (clean := self._text(text, key)) != text:
                value.string_value = clean

    def _bytes(self, value: AnyValue, key: str) -> None:
        data = value.bytes_value
        if (text := as_text(data)) is not None:
            value.bytes_value = self._text(text, key).encode()
        elif len(data) in (8, 16) and key.lower().endswith("id"):
            return
        elif marker := self._redactor.describe_binary(data):
            value.string_value = marker
            self.counts[MEDIA, "media.bytes"] += 1
