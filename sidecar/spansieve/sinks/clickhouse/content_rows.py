"""Kept spans and log records as rows, with the values that the Collector's ClickHouse exporter writes."""

from typing import Any

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.otlp import semconv as sc
from spansieve.otlp.signals import LOGS, Record
from spansieve.otlp.values import to_text, to_text_map
from spansieve.runs.extract import MAX_TIME
from spansieve.runs.facts import Fact
from spansieve.sampling.stamp import stamp
from spansieve.sampling.verdict import Verdict
from spansieve.sinks.clickhouse.reader import Row
from spansieve.spool.outbox import Delivery

_KINDS = dict(enumerate(("Unspecified", "Internal", "Server", "Client", "Producer", "Consumer")))
_STATUS_CODES = dict(enumerate(("Unset", "Ok", "Error")))
_MAX_SECONDS = 2**32 - 1


def origin_columns(delivery: Delivery) -> Row:
    """What all its records' rows have in common."""
    group = delivery.group
    resource, scope, _ = group.open()
    resource_attributes = to_text_map(resource.attributes)
    urls = {"ResourceSchemaUrl": group.resource_schema_url, "ScopeSchemaUrl": group.scope_schema_url}
    return {
        "ServiceName": resource_attributes.get(sc.SERVICE_NAME, ""),
        "ResourceAttributes": resource_attributes,
        "ScopeName": scope.name,
        "ScopeVersion": scope.version,
        "ScopeAttributes": to_text_map(scope.attributes),
        "ReceivedAt": int(delivery.arrived),
        # For a record without a time of its own.
        "Timestamp": int(delivery.arrived * 1e9),
    } | (urls if group.signal == LOGS.name else {})


def content_row(record: Record, fact: Fact, columns: Row, verdict: Verdict) -> tuple[str, Row]:
    """The row after its table."""
    stamp(record, verdict)
    row = columns | {
        "Timestamp": fact.start or columns["Timestamp"],
        "TraceId": record.trace_id.hex(),
        "SpanId": record.span_id.hex(),
    }
    if isinstance(record, Span):
        return "otel_traces", row | _span(record) | {"Duration": fact.end - fact.start if fact.start else 0}
    return "otel_logs", row | _log(record) | {"RecordId": fact.id.hex()}


def _span(span: Any) -> Row:
    events, links = list(span.events), list(span.links)
    return {
        "ParentSpanId": span.parent_span_id.hex(),
        "TraceState": span.trace_state,
        "SpanName": span.name,
        "SpanKind": _KINDS.get(span.kind, ""),
        "SpanAttributes": to_text_map(span.attributes),
        "StatusCode": _STATUS_CODES.get(span.status.code, ""),
        "StatusMessage": span.status.message,
        "Events.Timestamp": [min(event.time_unix_nano, MAX_TIME) for event in events],
        "Events.Name": [event.name for event in events],
        "Events.Attributes": [to_text_map(event.attributes) for event in events],
        "Links.TraceId": [link.trace_id.hex() for link in links],
        "Links.SpanId": [link.span_id.hex() for link in links],
        "Links.TraceState": [link.trace_state for link in links],
        "Links.Attributes": [to_text_map(link.attributes) for link in links],
    }


def _log(record: Any) -> Row:
    return {
        "TraceFlags": record.flags & 0xFF,
        "SeverityText": record.severity_text,
        "SeverityNumber": min(max(record.severity_number, 0), 255),
        "Body": to_text(record.body),
        "LogAttributes": to_text_map(record.attributes),
        "EventName": record.event_name,
    }


def time_range_rows(spans: list[Row]) -> list[Row]:
    """For Grafana, which finds a trace by the seconds in which its spans start."""
    ranges: dict[str, Row] = {}
    for span in spans:
        second = min(span["Timestamp"] // 10**9, _MAX_SECONDS)
        if (row := ranges.get(span["TraceId"])) is None:
            row = {
                "TraceId": span["TraceId"],
                "Start": second,
                "End": second,
                "ReceivedAt": span["ReceivedAt"],
            }
            ranges[span["TraceId"]] = row
        row["Start"], row["End"] = min(row["Start"], second), max(row["End"], second)
    return list(ranges.values())
