"""Attributes as a worker handles them: each distinct one is decoded once, and cleaned once."""

import sys
from collections.abc import Container
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from spansieve.base.cache import Cache
from spansieve.base.json_values import History, as_history
from spansieve.otlp.values import assign, to_python

_CACHE_BYTES = 12 << 20
_LEAST_HISTORY = 200


class Pair:
    """A key and its value, which must not be changed. Redaction fills in the rest."""

    __slots__ = ("clean", "data", "found", "key", "value")

    def __init__(self, key: str, value: Any) -> None:
        self.key = key
        self.value = value
        # The clean pair as OTLP, and None until it has been cleaned.
        self.data: bytes | None = None
        # The type and rule of each finding. If there are any, `clean` has the key and value that are left.
        self.found: tuple[tuple[str, str], ...] = ()
        self.clean: tuple[str, Any] = key, value


def as_read(pairs: list[Pair]) -> dict[str, Any]:
    return {pair.key: pair.value for pair in pairs}


def as_cleaned(pairs: list[Pair]) -> dict[str, Any]:
    return dict([pair.clean for pair in pairs])


def encode(key: str, value: Any) -> bytes:
    pair = KeyValue(key=key)
    if isinstance(value, str):
        pair.value.string_value = value
    else:
        assign(pair.value, value)
    return pair.SerializeToString()


def _decode(data: bytes) -> Pair:
    pair = KeyValue.FromString(data)
    held = pair.value
    if text := held.string_value:
        return Pair(pair.key, (len(text) > _LEAST_HISTORY and as_history(text)) or text)
    return Pair(pair.key, to_python(held))


def _weigh(source: bytes | tuple[str, str | int], pair: Pair) -> int:
    """A history never comes again as a whole. Its messages do, and are remembered where they are worked on."""
    if isinstance(pair.value, History):
        return sys.maxsize
    size = len(source) if isinstance(source, bytes) else len(pair.key) + sys.getsizeof(pair.value)
    return 500 + size * (20 if isinstance(pair.value, list | dict) else 6)


class Pairs:
    """One for each set of redaction rules, since a pair keeps its clean form."""

    def __init__(self) -> None:
        self.read = Cache(_decode, _CACHE_BYTES, _weigh).__getitem__
        self._made = Cache[tuple[str, str | int], Pair](lambda pair: Pair(*pair), _CACHE_BYTES // 2, _weigh)

    def of(self, key: str, value: Any) -> Pair:
        if type(value) is str or (type(value) is int and abs(value) < 1 << 63):
            return self._made[key, value]
        return Pair(key, value) if isinstance(value, History) else self.read(encode(key, value))


class Values:
    """A record's attributes by key. It notes which were set or removed."""

    __slots__ = ("changed", "get", "values")

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values
        self.get = self.values.get
        self.changed: dict[str, None] = {}

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def text(self, key: str) -> str:
        """The value if it is a string, else an empty one."""
        return value if isinstance(value := self.get(key), str) else ""

    def set(self, key: str, value: Any) -> None:
        self.values[key] = value
        self.changed[key] = None

    def remove(self, keys: Container[str]) -> None:
        for key in [key for key in self.values if key in keys]:
            del self.values[key]
            self.changed[key] = None

    def applied(self, pairs: list[Pair], source: Pairs) -> list[Pair]:
        """The pairs as they now stand."""
        made = {key: source.of(key, self.values[key]) if key in self.values else None for key in self.changed}
        self.changed = {}
        kept = [made.get(pair.key, pair) for pair in pairs]
        return list(dict.fromkeys(filter(None, [*kept, *made.values()])))
