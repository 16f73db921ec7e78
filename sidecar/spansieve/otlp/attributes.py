"""A record's attributes by key."""

from typing import Any

from google.protobuf.internal.containers import RepeatedCompositeFieldContainer
from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from spansieve.otlp.values import assign, to_python


class Attributes:
    """A live view: it writes through to the record, and sees values that were changed in place."""

    __slots__ = ("_pairs", "values")

    def __init__(self, pairs: RepeatedCompositeFieldContainer[KeyValue]) -> None:
        self._pairs = pairs
        self.values = {pair.key: pair.value for pair in pairs}

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def get(self, key: str) -> Any:
        value = self.values.get(key)
        return None if value is None else value.string_value or value.int_value or to_python(value)

    def text(self, key: str) -> str:
        """The value if it is a string, else an empty one."""
        value = self.values.get(key)
        return "" if value is None else value.string_value

    def set(self, key: str, value: Any) -> None:
        if (target := self.values.get(key)) is None:
            self.values[key] = target = self._pairs.add(key=key).value
        if type(value) is str:
            target.string_value = value
        else:
            assign(target, value)
