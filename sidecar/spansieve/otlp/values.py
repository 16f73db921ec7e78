"""OTLP's AnyValue to and from plain Python values and text."""

import base64
from collections.abc import Iterable
from typing import Any

import msgspec
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

# Protobuf writes any depth, but reads back only 100 messages. An event's attribute is the sixth in a request.
_MAX_DEPTH = 94


def to_python(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [to_python(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return to_dict(value.kvlist_value.values)
    return getattr(value, kind) if kind else None


def to_dict(attributes: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: to_python(pair.value) for pair in attributes}


def assign(target: AnyValue, value: Any) -> None:
    """A value that OTLP cannot carry, being too deep or holding too large a number, is written as JSON text."""
    try:
        _assign(target, value, _MAX_DEPTH)
    except ValueError:
        target.string_value = msgspec.json.encode(value).decode()


def _assign(target: AnyValue, value: Any, room: int) -> None:
    target.Clear()
    if room < isinstance(value, list | tuple | dict):
        raise ValueError("too deep")
    match value:
        case str():
            target.string_value = value
        case bool():
            target.bool_value = value
        case int():
            target.int_value = value
        case float():
            target.double_value = value
        case bytes():
            target.bytes_value = value
        case list() | tuple():
            target.array_value.SetInParent()
            for item in value:
                _assign(target.array_value.values.add(), item, room - 2)
        case dict():
            target.kvlist_value.SetInParent()
            for key, item in value.items():
                _assign(target.kvlist_value.values.add(key=key).value, item, room - 3)


def to_text(value: AnyValue) -> str:
    """The text that the Collector's ClickHouse exporter would store for this value."""
    if text := value.string_value:
        return text
    match plain := to_python(value):
        case None | "":
            return ""
        case bytes():
            return base64.b64encode(plain).decode()
        case float():
            return repr(plain).removesuffix(".0")
        case _:
            return msgspec.json.encode(plain).decode()


def to_text_map(attributes: Iterable[KeyValue]) -> dict[str, str]:
    return {pair.key: to_text(pair.value) for pair in attributes}
