"""An application, the real Collector and the sidecar with its default redaction, as processes."""

import json
import logging

import grpc
import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from harness import otlp
from harness.processes import KEEP_ALL, KEEP_NONE, eventually, export, free_address
from spansieve.otlp.signals import TRACES
from spansieve.otlp.values import to_dict

PLANTED = ["Priya Raghunathan", "priya.r@example.net", "5555 5555 5555 4444", "李建国", "13700005678"]
QUESTION = "I am Priya Raghunathan, priya.r@example.net, card 5555 5555 5555 4444. 我叫李建国，电话13700005678"


@pytest.fixture(scope="module")
def sidecar(launch_shared):
    return launch_shared.sidecar(redaction={}, sampling=KEEP_NONE, workers=2)


@pytest.fixture(scope="module")
def backend(launch_shared):
    return launch_shared.backend()


@pytest.fixture(scope="module", params=["processor.yaml", "stock.yaml"])
def collector(request, launch_shared, sidecar, backend):
    started = launch_shared.collector(request.param, SIDECAR_ENDPOINT=sidecar.grpc, BACKEND_ENDPOINT=backend.address)
    started.is_inline = request.param == "processor.yaml"
    return started


def run_application(collector, fails):
    """One agent run through the OpenTelemetry SDK: spans over gRPC, a log record over HTTP."""
    resource = Resource({"service.name": "sdk-app"})
    traces, logs = TracerProvider(resource=resource), LoggerProvider(resource=resource)
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(collector.grpc, insecure=True, timeout=60)))
    exporter = OTLPLogExporter(f"http://{collector.http}/v1/logs", compression=Compression.Gzip, timeout=60)
    logs.add_log_record_processor(BatchLogRecordProcessor(exporter))
    tracer = traces.get_tracer("sdk-app")
    with tracer.start_as_current_span("handle_ticket") as root:
        keys = {
            "gen_ai.system": "openai",
            "gen_ai.request.model": "gpt-4o-mini",
            "gen_ai.usage.prompt_tokens": 31,
            "gen_ai.usage.input_tokens": 31,
            "gen_ai.usage.completion_tokens": 7,
            "gen_ai.prompt": json.dumps([{"role": "user", "content": QUESTION}]),
        }
        with tracer.start_as_current_span("chat", attributes=keys):
            logs.get_logger("sdk-app").emit(event_name="gen_ai.user.message", body={"content": QUESTION})
        if fails:
            with pytest.raises(LookupError), tracer.start_as_current_span("look up priya.r@example.net"):
                raise LookupError(QUESTION)
    traces.shutdown()
    logs.shutdown()
    return f"{root.get_span_context().trace_id:032x}"


def assert_nothing_leaked(planted, sidecar, collector, backend):
    places = {
        "the tables, the spool or another file": sidecar.everything_stored(),
        "the sidecar's output": sidecar.output,
        "the Collector's output": collector.output,
        "the next exporter": backend.everything,
    }
    assert {place: otlp.leaked(data, planted) for place, data in places.items()} == {place: [] for place in places}


def test_a_captured_error_trace_is_stored_whole_and_clean(collector, sidecar, backend):
    (request,), expected = otlp.capture("otel-genai-openai-agents", fresh_ids=True)
    (trace_id,) = otlp.trace_ids(request)
    assert otlp.leaked(request.SerializeToString(), expected["planted"]) == expected["planted"]

    export(collector.grpc, request)

    (run,) = eventually(lambda: sidecar.of("genai_runs", trace_id))
    assert (run["InputTokens"], run["OutputTokens"], run["ModelCalls"], run["ToolCalls"]) == (560, 84, 3, 2)
    assert (run["HasError"], run["Kept"], run["KeepReason"]) == (True, True, "error")
    stored = {row["SpanId"]: row for row in sidecar.of("otel_traces", trace_id)}
    assert len(stored) == expected["spans"]
    for span in TRACES.walk(request):
        row = stored[span.span_id.hex()]
        assert (row["SpanName"], row["ParentSpanId"]) == (span.name, span.parent_span_id.hex())
        assert to_dict(span.attributes).keys() <= row["SpanAttributes"].keys()
    if collector.is_inline:
        eventually(lambda: len(backend.records(trace_id)) == expected["spans"])
    assert_nothing_leaked(expected["planted"], sidecar, collector, backend)


def test_an_sdk_run_that_fails_is_kept_with_its_logs(collector, sidecar, backend, caplog):
    with caplog.at_level(logging.WARNING):
        trace_id = run_application(collector, fails=True)
    assert not caplog.records

    (record,) = eventually(lambda: sidecar.of("otel_logs", trace_id))
    eventually(lambda: len(sidecar.of("otel_traces", trace_id)) == 3)
    spans = {row["SpanName"][:7]: row for row in sidecar.of("otel_traces", trace_id)}
    assert json.loads(record["Body"])["content"].startswith("I am <PERSON:")
    assert (spans["look up"]["StatusCode"], spans["look up"]["Events.Name"]) == ("Error", ["exception"])
    assert spans["chat"]["SpanAttributes"]["gen_ai.provider.name"] == "openai"
    assert spans["chat"]["SpanAttributes"]["gen_ai.usage.output_tokens"] == "7"
    if collector.is_inline:
        eventually(lambda: len(backend.records(trace_id)) == 4)
    assert_nothing_leaked(PLANTED, sidecar, collector, backend)


def test_a_healthy_run_at_zero_percent_is_counted_and_not_stored(collector, sidecar, backend):
    trace_id = run_application(collector, fails=False)

    (run,) = eventually(lambda: sidecar.of("genai_runs", trace_id))
    assert (run["InputTokens"], run["OutputTokens"], run["Kept"], run["ServiceName"]) == (31, 7, False, "sdk-app")
    assert len(sidecar.of("genai_steps", trace_id)) == 1
    assert sidecar.of("otel_traces", trace_id) == sidecar.of("otel_logs", trace_id) == []
    assert any(bytes.fromhex(trace_id) in body for body in sidecar.spooled())
    assert_nothing_leaked(PLANTED, sidecar, collector, backend)


def test_a_span_of_20_mib_goes_through(collector, sidecar, backend):
    filler = "the parcel left the warehouse on time. " * ((20 << 20) // 39)
    span = otlp.span(attributes={"note": filler + "write to priya.r@example.net"}, error=True)

    export(collector.grpc, otlp.request(span))

    columns = "length(SpanAttributes['note'] AS v) AS n, right(v, 41) AS tail"
    sql = f"SELECT {columns} FROM otel_traces WHERE TraceId = '{span.trace_id.hex()}'"
    (row,) = eventually(lambda: sidecar.rows(sql))
    assert row["n"] == len(filler) + 41
    assert row["tail"].startswith("write to <EMAIL_ADDRESS:")
    if collector.is_inline:
        (passed_on,) = eventually(lambda: backend.records(span.trace_id))
        assert to_dict(passed_on.attributes)["note"] == filler + row["tail"]


def test_always_sample_keeps_a_healthy_run(launch):
    sidecar = launch.sidecar(sampling=KEEP_ALL)
    span = otlp.chat()
    sidecar.send(otlp.request(span))

    (run,) = eventually(lambda: sidecar.of("genai_runs", span.trace_id))
    assert (run["Kept"], run["KeepReason"]) == (True, "all")
    assert len(sidecar.of("otel_traces", span.trace_id)) == 1


def test_without_a_sidecar_the_processor_refuses_and_passes_nothing_on(launch):
    backend = launch.backend()
    retry = {"processors": {"spansieve": {"timeout": "2s"}}}
    collector = launch.collector(
        "processor.yaml", retry, SIDECAR_ENDPOINT=free_address(), BACKEND_ENDPOINT=backend.address
    )

    with pytest.raises(grpc.RpcError) as refusal:
        export(collector.grpc, otlp.request(otlp.span(attributes={"note": QUESTION})))

    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
    assert collector.stop() == 0
    assert backend.requests == []
    assert otlp.leaked(collector.output, PLANTED) == []
