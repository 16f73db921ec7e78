"""Trace and span ids."""

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.otlp.signals import Record

INVALID_SPAN = "a span needs a trace id of 16 bytes and a span id of 8, and neither may be all zeros"

_NO_TRACE, _NO_SPAN = bytes(16), bytes(8)


def _is_valid(value: bytes, empty: bytes) -> bool:
    return len(value) == len(empty) and value != empty


def _clear_if_invalid(message: object, name: str, empty: bytes) -> None:
    if (value := getattr(message, name)) and not _is_valid(value, empty):
        setattr(message, name, b"")


def repair_ids(record: Record) -> bool:
    """Returns whether the record is valid. An id that it can do without is cleared if it is malformed."""
    if isinstance(record, Span):
        _clear_if_invalid(record, "parent_span_id", _NO_SPAN)
    for holder in record.links if isinstance(record, Span) else (record,):
        _clear_if_invalid(holder, "trace_id", _NO_TRACE)
        _clear_if_invalid(holder, "span_id", _NO_SPAN)
    return not isinstance(record, Span) or (
        _is_valid(record.trace_id, _NO_TRACE) and _is_valid(record.span_id, _NO_SPAN)
    )
