"""OTLP files, as `ingest` reads them."""

import json

import pytest

from harness import otlp
from spansieve.base.errors import RefusedError
from spansieve.otlp.decode import decode
from spansieve.otlp.files import read_requests

SPANS = {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "查询"}]}]}]}
LOGS = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": "seen"}]}]}]}
LINES = "\n".join(json.dumps(item, ensure_ascii=False) for item in (SPANS, {"resourceMetrics": [{}]}, LOGS))


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "file").write_bytes(data if isinstance(data, bytes) else data.encode())
        return [
            (place.removeprefix(str(tmp_path / "file")), str(item)) if isinstance(item, RefusedError) else decode(item)
            for place, item in read_requests(tmp_path / "file")
        ]

    return read


@pytest.mark.parametrize("name", otlp.CAPTURE_NAMES)
def test_protobuf_traces_and_logs_are_told_apart(read, name):
    requests, _ = otlp.capture(name)
    assert [read(request.SerializeToString()) for request in requests] == [[request] for request in requests]


def test_the_file_exporters_framed_protobuf(read):
    requests, _ = otlp.capture("google-adk")
    framed = b"".join(request.ByteSize().to_bytes(4) + request.SerializeToString() for request in requests)
    assert read(framed) == requests
    assert read(framed[:-1])[1][1] == "the file ends in the middle of a request"


@pytest.mark.parametrize(
    "saved", [LINES.encode("utf-8-sig"), LINES.encode("utf-16"), "\n" + LINES.replace("\n", "\r\n\r\n")]
)
def test_json_lines_as_people_save_them(read, saved):
    spans, logs = read(saved)
    assert spans.resource_spans[0].scope_spans[0].spans[0].name == "查询"
    assert [spans, logs] == read(LINES)


def test_an_indented_document(read):
    assert read("\n" + json.dumps(SPANS, indent=2)) == read(json.dumps(SPANS))


def test_what_is_not_otlp_is_named_with_its_place(read):
    assert read(LINES + '\n{"text": 1}')[2] == (", line 4", "not OTLP: it has neither resourceSpans nor resourceLogs")
    assert "no OTLP spans or log records" in read("name,age\nx,1\n")[0][1]
    assert read("") == []
