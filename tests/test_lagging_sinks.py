"""A backend that refuses or lags holds no room in the spool, stops no other sink, and loses nothing."""

import json

import grpc
import httpx
import pytest

from harness import otlp
from harness.load import Traffic
from harness.processes import KEEP_ALL, eventually
from spansieve.otlp import semconv as sc
from spansieve.otlp.values import to_dict

STORES = pytest.mark.parametrize("store", ["embedded", "server", "none"])


def with_backends(launch, store, **limits):
    bad, good = launch.backend(), launch.backend()
    clickhouse = launch.clickhouse().config if store == "server" else {"enabled": store != "none"}
    forward = [
        {"name": n, "protocol": "grpc", "endpoint": f"http://{b.address}"} for n, b in (("bad", bad), ("good", good))
    ]
    return launch.sidecar(sampling=KEEP_ALL, clickhouse=clickhouse, forward=forward, limits=limits), bad, good


def flood(sidecar, good):
    """Three times what a spool of 1 MiB holds."""
    traffic = Traffic(filler=40_000)
    traffic.send(sidecar.grpc, traffic.requests(80, size=8))
    eventually(lambda: len(good.records()) == 320)
    eventually(lambda: not sidecar.in_spool("SELECT 1 FROM bodies UNION SELECT 1 FROM refused"))
    return {span_id for spans in traffic.spans.values() for span_id in spans}


def readyz(sidecar, query=""):
    answer = httpx.get(f"http://{sidecar.http}/readyz{query}", trust_env=False)
    return answer.status_code, answer.text


@STORES
def test_a_backend_that_is_locked_out_catches_up_later(launch, store):
    sidecar, bad, good = with_backends(launch, store, spool="1MiB", stuck_after="1s")
    bad.refusal = grpc.StatusCode.UNAUTHENTICATED
    sent = flood(sidecar, good)
    eventually(lambda: sidecar.metric("sink_stuck", sink="forward/bad"))
    assert (readyz(sidecar), sidecar.metric("sink_stuck")) == ((200, "ready\nstuck: forward/bad\n"), 1)
    assert sidecar.metric("sink_lag_seconds", sink="forward/bad") > 0

    sidecar.kill()
    bad.refusal = None
    sidecar.start()
    eventually(lambda: {span.span_id.hex() for span in bad.records()} == sent)
    as_sent = {span.span_id: span for span in good.records()}
    assert all(span == as_sent[span.span_id] for span in bad.records())
    eventually(lambda: sidecar.metric("sink_lag_seconds") == 0)
    assert (readyz(sidecar), sidecar.stop()) == ((200, "ready\n"), 0)


@STORES
def test_what_a_backend_calls_invalid_waits_for_a_retry(launch, store):
    sidecar, bad, good = with_backends(launch, store, spool="1MiB")
    bad.refusal = grpc.StatusCode.INVALID_ARGUMENT
    sent = flood(sidecar, good)
    eventually(lambda: sidecar.metric("rows_set_aside_total", sink="forward/bad") == 320)
    assert sidecar.stop() == 0
    (listed,) = json.loads(sidecar.cli("set-aside", "list", "--json").stdout)
    assert (listed["sink"], listed["cause"], listed["records"]) == ("forward/bad", "INVALID_ARGUMENT", 320)
    assert b"no sink named" in sidecar.cli("set-aside", "clear", "nobody").stderr
    assert sidecar.cli("set-aside", "clear", "good").stdout == b"Discarded 0 records.\n"

    bad.refusal = None
    done = sidecar.cli("set-aside", "retry", "bad")
    assert (done.returncode, done.stdout) == (0, b"320 records were taken, and 0 are still set aside.\n")
    assert sorted(span.span_id.hex() for span in bad.records()) == sorted(sent)


def test_a_backlog_gets_the_settings_of_the_time_when_it_is_sent(launch):
    sidecar, bad, _ = with_backends(launch, "embedded")
    bad.refusal = grpc.StatusCode.UNAVAILABLE
    sidecar.send(otlp.request(otlp.chat(attributes={"gen_ai.prompt": "a private matter"}, error=True)))
    eventually(lambda: sidecar.rows("SELECT 1 FROM spansieve_shelf"))
    assert sidecar.stop() == 1
    sidecar.configure(forward=[sidecar.config["forward"][0] | {"content": False}])
    bad.refusal = None
    sidecar.start()
    (span,) = eventually(bad.records)
    assert (b"private" in bad.everything, to_dict(span.attributes)[sc.KEEP_REASON]) == (False, "error")
    eventually(lambda: not sidecar.rows("SELECT 1 FROM spansieve_shelf"))


def test_a_store_that_is_away_shows_in_readyz_and_stops_no_backend(launch):
    server, backend = launch.clickhouse(needs_faults=True), launch.backend()
    forward = [{"name": "b", "protocol": "grpc", "endpoint": f"http://{backend.address}"}]
    sidecar = launch.sidecar(clickhouse=server.config, forward=forward, limits={"stuck_after": "1s"})
    backend.refusal = grpc.StatusCode.UNAVAILABLE
    sidecar.send(otlp.request(otlp.chat(error=True)))
    eventually(lambda: sidecar.rows("SELECT 1 FROM spansieve_shelf") and not sidecar.in_spool("SELECT 1 FROM outbox"))
    server.kill()
    backend.refusal = None
    sidecar.send(otlp.request(otlp.chat(error=True)))
    eventually(lambda: backend.records() and readyz(sidecar) == (503, "not ready\nstuck: clickhouse\n"))
    assert (readyz(sidecar, "?exclude=sinks")[0], sidecar.metric("sink_stuck", sink="clickhouse")) == (200, 1)
    server.start()
    eventually(lambda: len(backend.records()) == 2 and readyz(sidecar) == (200, "ready\n"))
