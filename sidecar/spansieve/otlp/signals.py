"""What differs between traces and logs, so that the rest of the code can treat them alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

Record = Span | LogRecord


@dataclass(frozen=True)
class Signal:
    name: str
    service: str
    request: type[Message]
    response: Callable[..., Message]
    record: type[Record]
    resources_field: str
    scopes_field: str
    records_field: str
    rejected_field: str

    def resources(self, request: Message) -> Any:
        return getattr(request, self.resources_field)

    def scopes(self, resource_group: Message) -> Any:
        return getattr(resource_group, self.scopes_field)

    def records(self, scope_group: Message) -> Any:
        return getattr(scope_group, self.records_field)

    def walk(self, request: Message) -> Iterator[Any]:
        for resource_group in self.resources(request):
            for scope_group in self.scopes(resource_group):
                yield from self.records(scope_group)

    def reply(self, rejected: int, reason: str) -> Message:
        if not rejected:
            return self.response()
        return self.response(partial_success={self.rejected_field: rejected, "error_message": reason})


TRACES = Signal(
    name="traces",
    service="opentelemetry.proto.collector.trace.v1.TraceService",
    request=trace_service_pb2.ExportTraceServiceRequest,
    response=trace_service_pb2.ExportTraceServiceResponse,
    record=Span,
    resources_field="resource_spans",
    scopes_field="scope_spans",
    records_field="spans",
    rejected_field="rejected_spans",
)
LOGS = Signal(
    name="logs",
    service="opentelemetry.proto.collector.logs.v1.LogsService",
    request=logs_service_pb2.ExportLogsServiceRequest,
    response=logs_service_pb2.ExportLogsServiceResponse,
    record=LogRecord,
    resources_field="resource_logs",
    scopes_field="scope_logs",
    records_field="log_records",
    rejected_field="rejected_log_records",
)
SIGNALS = {signal.name: signal for signal in (TRACES, LOGS)}
