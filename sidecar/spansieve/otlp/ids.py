"""Trace and span ids."""

from typing import Any

INVALID_SPAN = "a span needs a trace id of 16 bytes and a span id of 8, and neither may be all zeros"

_NO_TRACE, _NO_SPAN = bytes(16), bytes(8)


def _is_valid(value: bytes, empty: bytes) -> bool:
    return len(value) == len(empty) and value != empty


def _clear_if_invalid(holder: Any) -> None:
    if not _is_valid(holder.trace_id, _NO_TRACE):
        holder.trace_id = b""
    if not _is_valid(holder.span_id, _NO_SPAN):
        holder.span_id = b""


def repair_ids(record: Any, is_span: bool) -> bool:
    """Returns whether the record is valid. An id that it can do without is cleared if it is malformed."""
    if not is_span:
        _clear_if_invalid(record)
        return True
    if (parent := record.parent_span_id) and not _is_valid(parent, _NO_SPAN):
        record.parent_span_id = b""
    for link in record.links or ():
        _clear_if_invalid(link)
    return _is_valid(record.trace_id, _NO_TRACE) and _is_valid(record.span_id, _NO_SPAN)
