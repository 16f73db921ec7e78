"""What the listeners answer, to good input and to bad."""

import gzip
import json
import os
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import pytest
import zstandard
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_status import rpc_status

from harness import otlp
from harness.processes import KEEP_ALL, eventually, export
from spansieve.otlp.signals import TRACES
from spansieve.server.sieve_pb2 import ProcessRequest, ProcessResponse

PROTOBUF = {"content-type": "application/x-protobuf"}
JSON = {"content-type": "application/json; charset=utf-8"}
SECRET = "lena.vogel@example.org"
EXPORT = f"/{TRACES.service}/Export"
PROCESS = "/spansieve.v1.Sieve/ProcessTraces"


@pytest.fixture(scope="module")
def sidecar(launch_shared):
    started = launch_shared.sidecar(sampling=KEEP_ALL)
    yield started
    assert SECRET not in started.output


def call(sidecar, method, data, **options):
    with grpc.insecure_channel(sidecar.grpc) as channel:
        return channel.unary_unary(method)(data, timeout=120, **options)


def stored(sidecar, trace_id):
    sidecar.flush([trace_id.hex()])
    return sidecar.of("otel_traces", trace_id)


def as_json(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress), ("zstd", zstandard.compress)],
)
def test_http_protobuf(sidecar, encoding, compress):
    span = otlp.span()
    body = compress(otlp.request(span).SerializeToString())
    answer = sidecar.post("/v1/traces", body, PROTOBUF | {"content-encoding": encoding})
    assert (answer.status_code, answer.content, answer.headers["content-type"]) == (200, b"", PROTOBUF["content-type"])
    assert len(stored(sidecar, span.trace_id)) == 1


def test_grpc_gzip(sidecar):
    span = otlp.span()
    export(sidecar.grpc, otlp.request(span), compression=grpc.Compression.Gzip)
    assert len(stored(sidecar, span.trace_id)) == 1


def test_json_has_hex_ids_and_may_have_unknown_fields_and_half_characters(sidecar):
    trace_id = os.urandom(16)
    span = {
        "traceId": trace_id.hex().upper(),
        "spanId": "00f067aa0ba902b7",
        "parentSpanId": "",
        "name": "cut \ud83d",
        "kind": 3,
        "startTimeUnixNano": "1700000000000000000",
        "endTimeUnixNano": 1700000000000000250,
        "attributes": [{"key": "n", "value": {"intValue": "7"}}, {"key": "ok", "value": {"boolValue": True}}],
        "links": [{"traceId": "ab" * 16, "spanId": "cd" * 8}],
        "fromTheFuture": SECRET,
    }
    answer = sidecar.post("/v1/traces", as_json(span), JSON)
    assert (answer.status_code, answer.json()) == (200, {})
    (row,) = stored(sidecar, trace_id)
    assert (row["SpanId"], row["SpanName"], row["SpanKind"]) == ("00f067aa0ba902b7", "cut \ufffd", "Client")
    assert (row["Timestamp"], row["Duration"]) == ("2023-11-14 22:13:20.000000000", 250)
    assert (row["SpanAttributes"]["n"], row["SpanAttributes"]["ok"], row["Links.TraceId"]) == ("7", "true", ["ab" * 16])


def test_a_log_record_without_a_trace_is_stored_once(sidecar):
    record = {"timeUnixNano": "1700000000000000000", "body": {"stringValue": f"mailed {SECRET}"}, "eventName": "mail"}
    body = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})
    other = otlp.request(otlp.log(body="later", event_name="mail"))
    assert [sidecar.post("/v1/logs", body, JSON).status_code for _ in range(2)] == [200, 200]
    sidecar.send(other)
    sql = "SELECT Body FROM otel_logs WHERE EventName = 'mail' ORDER BY Timestamp"
    eventually(lambda: {"Body": "later"} in sidecar.rows(sql))
    assert [row["Body"][:22] for row in sidecar.rows(sql)] == ["mailed <EMAIL_ADDRESS:", "later"]


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"\x0a\xff" + SECRET.encode(), PROTOBUF, 400, "protobuf"),
        (SECRET, JSON, 400, "at character 0"),
        ("[]", JSON, 400, "expected an object"),
        ('{"resourceLogs": [{}]}', JSON, 400, "no resource_spans"),
        (as_json({"startTimeUnixNano": SECRET}), JSON, 400, "startTimeUnixNano"),
        ("[" * 100_000, JSON, 400, "nesting"),
        (SECRET, PROTOBUF | {"content-encoding": "gzip"}, 400, "gzip"),
        (gzip.compress(os.urandom(99))[:-20], PROTOBUF | {"content-encoding": "gzip"}, 400, "gzip"),
        (gzip.compress(bytes(65 << 20), 1), PROTOBUF | {"content-encoding": "gzip"}, 413, "64 MiB"),
        (b"", {"content-type": "text/plain"}, 415, "Content-Type"),
        (b"", PROTOBUF | {"content-encoding": "br"}, 415, "Content-Encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_http_refusals_name_the_cause_and_quote_nothing(sidecar, body, headers, status, cause):
    answer = sidecar.post("/v1/traces", body, headers)
    is_json = answer.headers["content-type"] == "application/json"
    message = answer.json()["message"] if is_json else Status.FromString(answer.content).message
    assert answer.status_code == status
    assert cause in message
    assert SECRET not in message


@pytest.mark.parametrize("method", [EXPORT, PROCESS])
def test_grpc_refusals(sidecar, method):
    for data, compression, code in (
        (b"\x0a\xff" + SECRET.encode(), None, grpc.StatusCode.INVALID_ARGUMENT),
        (bytes(65 << 20), None, grpc.StatusCode.RESOURCE_EXHAUSTED),
        (bytes(65 << 20), grpc.Compression.Gzip, grpc.StatusCode.RESOURCE_EXHAUSTED),
    ):
        with pytest.raises(grpc.RpcError) as refusal:
            call(sidecar, method, data, compression=compression)
        assert refusal.value.code() == code
        assert SECRET not in refusal.value.details()


def test_invalid_spans_are_left_out_and_the_rest_is_kept(sidecar):
    good = otlp.span(parent=b"odd")
    request = otlp.request(otlp.span(bytes(16)), good, otlp.span(good.trace_id, span_id=b"short"))
    (answer,) = sidecar.send(request)
    assert answer.partial_success.rejected_spans == 2
    assert "16 bytes" in answer.partial_success.error_message
    assert [(row["SpanId"], row["ParentSpanId"]) for row in stored(sidecar, good.trace_id)] == [
        (good.span_id.hex(), "")
    ]

    reply = ProcessResponse.FromString(
        call(sidecar, PROCESS, ProcessRequest(otlp=request.SerializeToString()).SerializeToString())
    )
    assert (reply.rejected, [s.span_id for s in TRACES.walk(TRACES.request.FromString(reply.otlp))]) == (
        2,
        [good.span_id],
    )

    answer = sidecar.post("/v1/traces", as_json({"traceId": "not hex", "spanId": "ab" * 8}), JSON)
    assert (answer.status_code, answer.json()["partialSuccess"]["rejectedSpans"]) == (200, "1")


def test_invalid_utf8_is_repaired_and_its_batch_kept(sidecar):
    cut, whole = otlp.span(attributes={"note": f"{SECRET} 你好"}), otlp.span()
    call(sidecar, EXPORT, otlp.request(cut, whole).SerializeToString().replace("好".encode(), b"\xe5\xa5 "))
    (row,) = stored(sidecar, cut.trace_id)
    assert row["SpanAttributes"]["note"].startswith("<EMAIL_ADDRESS:")
    assert row["SpanAttributes"]["note"].endswith("> 你\ufffd ")
    assert len(stored(sidecar, whole.trace_id)) == 1


def test_fields_that_cannot_be_scanned_are_not_passed_on(sidecar):
    span = otlp.span()
    span.MergeFromString(b"\xfa\x07" + bytes([len(SECRET)]) + SECRET.encode())
    data = otlp.request(span).SerializeToString()
    assert SECRET.encode() in data
    assert SECRET.encode() not in call(sidecar, PROCESS, ProcessRequest(otlp=data).SerializeToString())


def test_empty_requests_succeed(sidecar):
    assert call(sidecar, EXPORT, b"") == b""
    assert [sidecar.post("/v1/logs", body, JSON).status_code for body in ("{}", '{"resourceLogs": []}')] == [200, 200]


def test_health(sidecar):
    assert [httpx.get(f"http://{sidecar.http}/{path}").status_code for path in ("healthz", "readyz")] == [200, 200]
    with grpc.insecure_channel(sidecar.grpc) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == answer.SERVING


def test_a_second_sidecar_cannot_share_the_port_or_the_data(sidecar, launch):
    same_data = sidecar.cli("serve")
    assert (same_data.returncode, b"another spansieve is using" in same_data.stderr) == (1, True)
    same_port = launch.sidecar(start=False).cli("serve", env={"SPANSIEVE_LISTEN__GRPC": sidecar.grpc})
    assert (same_port.returncode, b"listen.grpc" in same_port.stderr) == (1, True)


def test_a_full_spool_asks_the_sender_to_come_back(launch):
    sidecar = launch.sidecar(limits={"spool": "1MiB"}, sampling={"decision_wait": "1h"})
    filler = otlp.request(otlp.span(parent=b"p" * 8, attributes={"noise": os.urandom(2 << 20).hex()}))
    sidecar.send(filler)

    with pytest.raises(grpc.RpcError) as refusal:
        sidecar.send(otlp.request(otlp.span()))
    retry = RetryInfo()
    assert rpc_status.from_call(refusal.value).details[0].Unpack(retry)
    assert (refusal.value.code(), retry.retry_delay.seconds) == (grpc.StatusCode.UNAVAILABLE, 1)
    answer = sidecar.post("/v1/traces", otlp.request(otlp.span()).SerializeToString(), PROTOBUF)
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")

    sidecar.flush(otlp.trace_ids(filler))
    assert not sidecar.send(otlp.request(otlp.span()))[0].HasField("partial_success")


def test_many_senders_at_once_are_all_served(sidecar):
    spans = [otlp.span(name="crowd") for _ in range(150)]
    with ThreadPoolExecutor(150) as threads:
        list(threads.map(lambda span: sidecar.send(otlp.request(span)), spans))
    sidecar.flush([span.trace_id.hex() for span in spans])
    assert sidecar.rows("SELECT count() AS n FROM otel_traces WHERE SpanName = 'crowd'") == [{"n": 150}]
