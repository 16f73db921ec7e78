"""OTLP files: one protobuf or JSON request, or the Collector file exporter's stream of either."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from spansieve.base.errors import RefusedError, UndecodableError, UserError
from spansieve.otlp.decode import MAX_REQUEST_BYTES, Payload, check_size, decode
from spansieve.otlp.signals import LOGS, TRACES

_SIGNAL_KEY = re.compile(r'"resource_?(spans|logs|metrics|profiles)"\s*:', re.IGNORECASE)
# A protobuf request starts with a line feed too, so JSON is known by its first two tokens.
_JSON_START = re.compile(r'\s*\{\s*(?:"[\w ]*"\s*:|\}\s*(?:\{|$))')

PlacedRequest = tuple[str, Payload | RefusedError]


def read_requests(path: Path) -> Iterator[PlacedRequest]:
    """Yield each request, or what is wrong with it, with its place in the file. Metrics are skipped."""
    try:
        with path.open("rb") as file:
            head = file.peek(4096)
            encoding = json.detect_encoding(head)
            if _JSON_START.match(head.decode(encoding, "replace")):
                yield from _json_requests(path, io.TextIOWrapper(file, encoding, "replace"))
            elif head.strip():
                yield from _protobuf_requests(path, file, framed=head[0] <= MAX_REQUEST_BYTES >> 24)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def _json_requests(path: Path, file: io.TextIOWrapper) -> Iterator[PlacedRequest]:
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    for index, (number, text) in enumerate(lines):
        if index == 0 and text.rstrip()[-1] in "{[,":  # one indented document, not JSON Lines
            text += file.read(MAX_REQUEST_BYTES + 1)
        place = f"{path}, line {number}"
        key = _SIGNAL_KEY.search(text)
        if key is None:
            if text.strip() != "{}":
                yield place, UndecodableError("not OTLP: it has neither resourceSpans nor resourceLogs")
        elif signal := {"spans": TRACES, "logs": LOGS}.get(key[1].lower()):
            yield place, Payload(signal, text.encode(), is_json=True)


def _protobuf_requests(path: Path, file: BinaryIO, framed: bool) -> Iterator[PlacedRequest]:
    place = str(path)
    try:
        if not framed:
            yield place, _protobuf_payload(file.read(MAX_REQUEST_BYTES + 1))
            return
        offset = 0
        while prefix := file.read(4):
            place = f"{path}, byte {offset}"
            check_size(size := int.from_bytes(prefix))
            if len(data := file.read(size)) < size:
                raise UndecodableError("the file ends in the middle of a request")
            yield place, _protobuf_payload(data)
            offset += 4 + size
    except RefusedError as error:
        yield place, error


def _protobuf_payload(data: bytes) -> Payload:
    """Protobuf does not name its type, but the ids and times of spans and logs have other field numbers."""
    check_size(len(data))
    for signal in (TRACES, LOGS):
        payload = Payload(signal, data)
        try:
            records = list(signal.walk(decode(payload)))
        except UndecodableError:
            continue
        if signal is TRACES and any(len(span.trace_id) == 16 and len(span.span_id) == 8 for span in records):
            return payload
        if signal is LOGS and any(
            log.time_unix_nano or log.observed_time_unix_nano or len(log.trace_id) == 16 for log in records
        ):
            return payload
    raise UndecodableError("no OTLP spans or log records in protobuf or JSON (unpack a compressed file first)")
