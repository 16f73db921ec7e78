"""A sink that exports kept records over OTLP, at least once."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.resource.v1.resource_pb2 import Resource

from spansieve.errors import UndecodableError
from spansieve.forward.config import ForwardConfig
from spansieve.forward.transports import GrpcTransport, HttpTransport
from spansieve.otlp.signals import LOGS, TRACES, Record, Signal
from spansieve.redact.structure import strip_content
from spansieve.sample.stamp import stamp
from spansieve.spool.outbox import Batch, Refused
from spansieve.spool.pieces import Group

log = logging.getLogger(__name__)

# Under gRPC's default limit of 4 MiB.
_REQUEST_BYTES = 3 << 20

_Item = tuple[Group, Record]


class Forwarder:
    batch_bytes = 2 << 20

    def __init__(self, config: ForwardConfig) -> None:
        self.name = f"forward/{config.name}"
        self._config = config
        self._transport = (GrpcTransport if config.protocol == "grpc" else HttpTransport)(config)

    def write(self, batch: Batch) -> Refused:
        refused: Refused = []
        for signal in (TRACES, LOGS) if self._config.logs else (TRACES,):
            self._send(signal, list(self._items(batch, signal)), refused)
        return refused

    def close(self) -> None:
        self._transport.close()

    def _items(self, batch: Batch, signal: Signal) -> Iterator[_Item]:
        for delivery in batch.deliveries:
            for group in (group for group in delivery.groups if group.signal == signal.name):
                for record in group.open()[2]:
                    if not self._config.content:
                        strip_content(record)
                    if delivery.trace.verdict:
                        stamp(record, delivery.trace.verdict)
                    yield group, record

    def _send(self, signal: Signal, items: list[_Item], refused: Refused) -> None:
        """What is too large or is refused is halved, until the records at fault are alone."""
        if not items:
            return
        if len(items) == 1 or sum(record.ByteSize() for _, record in items) <= _REQUEST_BYTES:
            request = _request(signal, items)
            try:
                return self._report(signal, self._transport.export(signal, request.SerializeToString()))
            except UndecodableError as error:
                if len(items) == 1:
                    return refused.append((items[0][1].trace_id, str(error), MessageToDict(request)))
        self._send(signal, items[: len(items) // 2], refused)
        self._send(signal, items[len(items) // 2 :], refused)

    def _report(self, signal: Signal, answer: bytes) -> None:
        response: Any = signal.response()
        with suppress(DecodeError):  # some backends answer in JSON
            response.ParseFromString(answer)
            if count := getattr(response.partial_success, signal.rejected_field):
                log.warning("%s took a request but rejected %d of its records", self.name, count)


def _request(signal: Signal, items: list[_Item]) -> Message:
    request, current = signal.request(), None
    records: Any = None
    for group, record in items:
        if group is not current:
            current = group
            resource = signal.resources(request).add(
                resource=Resource.FromString(group.resource), schema_url=group.resource_schema_url
            )
            scope = InstrumentationScope.FromString(group.scope)
            records = signal.records(signal.scopes(resource).add(scope=scope, schema_url=group.scope_schema_url))
        records.append(record)
    return request
