"""Kept traces going on to other backends."""

import gzip
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest

from harness import otlp
from harness.processes import KEEP_NONE, eventually
from spansieve.otlp.signals import TRACES
from spansieve.otlp.values import to_dict

KEY = secrets.token_hex(12)
NO_STORE = {"enabled": False}


@pytest.fixture
def http_backend():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            spans = list(
                TRACES.walk(
                    TRACES.request.FromString(gzip.decompress(self.rfile.read(int(self.headers["content-length"]))))
                )
            )
            server.calls.append((self.path, self.headers["x-api-key"]))
            status = server.statuses.pop(0) if server.statuses else 400 if any(s.name == "odd" for s in spans) else 200
            server.spans += spans if status == 200 else []
            self.send_response(status)
            self.end_headers()
            self.wfile.write(f'{{"key": "{KEY}"}}'.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.spans, server.statuses = [], [], []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_with_no_clickhouse_each_backend_gets_the_kept_traces_at_its_own_pace(launch, http_backend):
    full, stuck = launch.backend(), launch.backend()
    stuck.refusal, http_backend.statuses = grpc.StatusCode.UNAVAILABLE, [503, 401]
    targets = [
        {
            "name": "full",
            "protocol": "grpc",
            "endpoint": f"http://{full.address}",
            "logs": True,
            "headers": {"X-Key": KEY},
        },
        {"name": "stuck", "protocol": "grpc", "endpoint": f"http://{stuck.address}"},
        {
            "name": "apm",
            "endpoint": f"http://127.0.0.1:{http_backend.server_port}/otel/",
            "content": False,
            "headers": {"x-api-key": KEY},
        },
    ]
    sidecar = launch.sidecar(clickhouse=NO_STORE, sampling=KEEP_NONE, forward=targets)
    failed = otlp.chat(attributes={"gen_ai.prompt": "write to ana@example.org"}, error=True)
    odd = otlp.span(name="odd", error=True)
    sidecar.send(otlp.request(otlp.chat(), failed, odd), otlp.request(otlp.log(failed.trace_id, "seen")))

    eventually(lambda: len(full.records()) == 3 and sidecar.metric("rows_set_aside_total", sink="forward/apm"))
    (span,) = [record for record in full.records(failed.trace_id) if isinstance(record, TRACES.record)]
    attributes = to_dict(span.attributes)
    assert (attributes["gen_ai.prompt"][:24], attributes["spansieve.keep_reason"]) == (
        "write to <EMAIL_ADDRESS:",
        "error",
    )
    assert (full.headers[0]["x-key"], set(http_backend.calls)) == (KEY, {("/otel/v1/traces", KEY)})
    (bare,) = http_backend.spans
    assert (bare.span_id, to_dict(bare.attributes)["gen_ai.usage.input_tokens"]) == (failed.span_id, 100)
    assert b"write to" not in bare.SerializeToString()
    assert b"nothing is stored here" in sidecar.cli("query", "SELECT 1").stderr

    sidecar.kill()
    stuck.refusal = None
    sidecar.start()
    eventually(lambda: len(stuck.records()) == 2)
    assert sidecar.stop() == 0
    assert (len(full.records()), KEY in sidecar.output, (sidecar.data_dir / "clickhouse").exists()) == (3, False, False)


def test_a_large_trace_goes_in_requests_that_a_default_server_takes(launch):
    backend = launch.backend()
    sidecar = launch.sidecar(
        clickhouse=NO_STORE, forward=[{"name": "b", "protocol": "grpc", "endpoint": f"http://{backend.address}"}]
    )
    sidecar.send(
        otlp.request(*(otlp.span(b"t" * 16, attributes={"text": "word " * 200_000}, error=True) for _ in range(10)))
    )
    assert sidecar.stop() == 0
    assert len(backend.records()) == 10
    assert max(request.ByteSize() for request in backend.requests) < 4 << 20
