"""One span or log record, as the dialects read it."""

from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.base.cache import Cache
from spansieve.base.json_values import structure
from spansieve.otlp import semconv as sc
from spansieve.otlp.attributes import Attributes
from spansieve.otlp.signals import Record
from spansieve.otlp.values import to_dict, to_python

_MAX_KEY_DEPTH = 16


class Source:
    __slots__ = ("_decoded", "_events", "attributes", "record", "resource", "scope")

    def __init__(self, record: Record, attributes: Attributes, scope: str, resource: Attributes) -> None:
        self.record = record
        self.attributes = attributes
        self.scope = scope
        self.resource = resource
        self._decoded: dict[str, Any] = {}
        self._events: list[tuple[str, dict[str, Any]]] | None = None

    @property
    def name(self) -> str:
        if isinstance(self.record, Span):
            return self.record.name
        return self.record.event_name or self.attributes.text("event.name")

    @property
    def operation(self) -> str:
        return self.attributes.text(sc.OPERATION)

    @property
    def events(self) -> list[tuple[str, dict[str, Any]]]:
        if self._events is None:
            events = self.record.events if isinstance(self.record, Span) else ()
            self._events = [(event.name, to_dict(event.attributes)) for event in events]
        return self._events

    def decoded(self, key: str) -> Any:
        """The attribute's value, with JSON in it decoded."""
        if key not in self._decoded:
            self._decoded[key] = structure(self.attributes.get(key))
        return self._decoded[key]

    def family(self, prefix: str) -> list[Any] | None:
        """The list that was flattened into `prefix.0.a`, `prefix.1.b.0.c` and so on."""
        if prefix not in self._decoded:
            values = self.attributes.values
            shape = _SHAPES[prefix, tuple(values)]
            self._decoded[prefix] = _filled(shape, values) if isinstance(shape, list) else None
        family: list[Any] | None = self._decoded[prefix]
        return family


def _shape(family: tuple[str, tuple[str, ...]]) -> Any:
    """The tree that the keys spell, with a key at each leaf. It is the same for each span of that many messages."""
    prefix, keys = family
    tree: dict[str, Any] = {}
    for key in keys:
        if key.startswith(prefix) and key[len(prefix) : len(prefix) + 1].isdigit():
            *path, leaf = key[len(prefix) :].split(".", _MAX_KEY_DEPTH)
            node = tree
            for step in path:
                if not isinstance(node.setdefault(step, {}), dict):
                    node[step] = {"value": node[step]}
                node = node[step]
            node[leaf] = node[leaf] | {"value": key} if isinstance(node.get(leaf), dict) else key
    return _with_lists(tree)


_SHAPES = Cache(_shape, 12 << 20)


def _filled(shape: Any, values: dict[str, AnyValue]) -> Any:
    if type(shape) is list:
        return [_filled(child, values) for child in shape]
    if type(shape) is str:
        return to_python(values[shape])
    return {
        name: (type(child) is str and values[child].string_value) or _filled(child, values)
        for name, child in shape.items()
    }


def _with_lists(node: dict[str, Any]) -> Any:
    for key, child in node.items():
        if isinstance(child, dict):
            node[key] = _with_lists(child)
    if node and all(key.isdecimal() for key in node):
        return [node[key] for key in sorted(node, key=int)]
    return node
