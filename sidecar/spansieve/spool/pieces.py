"""A piece is the part of one request that belongs to one trace."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import zstandard
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.otlp.attributes import Attributes
from spansieve.otlp.signals import SIGNALS, TRACES

TRACE_ID_BYTES = 16


class Group(msgspec.Struct, array_like=True):
    """Records of one resource and scope, all as serialised OTLP. A new field goes last, with a default."""

    signal: str
    resource: bytes
    resource_schema_url: str
    scope: bytes
    scope_schema_url: str
    records: list[bytes]

    def open(self) -> tuple[Resource, InstrumentationScope, Iterator[Any]]:
        records = map(SIGNALS[self.signal].record.FromString, self.records)
        return Resource.FromString(self.resource), InstrumentationScope.FromString(self.scope), records


class Piece(msgspec.Struct, array_like=True, gc=False):
    # A trace id, or a longer stand-in for records that have no trace.
    key: bytes
    # One packed fact for each record, in the body's order, then any for scores whose record is elsewhere.
    facts: bytes
    body: bytes
    count: int
    has_root: bool = False
    is_urgent: bool = False
    # The stand-ins by which scores may address this trace.
    aliases: list[bytes] = []


def stand_in(kind: bytes, identity: bytes) -> bytes:
    return kind + hashlib.blake2b(identity, digest_size=TRACE_ID_BYTES).digest()


def response_key(response_id: str) -> bytes:
    return stand_in(b"r", response_id.encode())


def is_trace_id(key: bytes) -> bool:
    return len(key) == TRACE_ID_BYTES


_COMPRESS = zstandard.ZstdCompressor(level=1).compress
_PACK = msgspec.msgpack.Encoder().encode
_UNPACK = msgspec.msgpack.Decoder(list[Group]).decode


def pack_body(groups: list[Group]) -> bytes:
    """Not for several threads at once."""
    return _COMPRESS(_PACK(groups))


def spans_in(bodies: Iterable[bytes]) -> Iterator[tuple[Attributes, Span]]:
    """Each span with its resource's attributes."""
    for body in bodies:
        for group in unpack_body(body):
            if group.signal == TRACES.name:
                resource, _, spans = group.open()
                attributes = Attributes(resource.attributes)
                yield from ((attributes, span) for span in spans)


def body_size(body: bytes) -> int:
    return zstandard.frame_content_size(body)


def unpack_body(body: bytes, skip: frozenset[int] = frozenset()) -> list[Group]:
    """`skip` holds the places of records that are repeats."""
    groups, first = _UNPACK(zstandard.decompress(body)), 0
    for group in groups if skip else ():
        count = len(group.records)
        group.records = [record for place, record in enumerate(group.records, first) if place not in skip]
        first += count
    return groups
