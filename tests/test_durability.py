"""No acknowledged error is lost, nothing is stored twice, and totals are exact, whatever happens."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import grpc
import pytest

from harness import otlp
from harness.load import Sender, Traffic
from harness.processes import KEEP_ALL, KEEP_NONE, eventually
from spansieve.otlp import semconv as sc


def is_gone(pid):
    stat = Path(f"/proc/{pid}/stat")
    return not stat.exists() or ") Z " in stat.read_text()


def test_twenty_kills_of_the_sidecar_under_load(launch):
    sidecar, traffic, rng = launch.sidecar(sampling=KEEP_NONE), Traffic(), random.Random(5)
    with Sender(traffic, sidecar.grpc):
        for _ in range(20):
            time.sleep(rng.uniform(0.1, 1.5))
            workers = sidecar.workers()
            sidecar.kill()
            eventually(lambda: all(map(is_gone, workers)))  # noqa: B023
            sidecar.start()
    assert sidecar.stop() == 0
    traffic.check(sidecar)
    assert list((sidecar.data_dir / "tmp").iterdir()) == []


def test_twenty_kills_of_a_worker_under_load(launch):
    sidecar, traffic, rng = launch.sidecar(sampling=KEEP_NONE, workers=2), Traffic(), random.Random(6)
    with Sender(traffic, sidecar.grpc):
        for kills in range(20):
            time.sleep(rng.uniform(0.05, 1))
            os.kill(rng.choice(eventually(sidecar.workers)), signal.SIGKILL)
            eventually(lambda: sidecar.metric("worker_restarts_total") > kills)  # noqa: B023
    assert sidecar.stop() == 0
    traffic.check(sidecar)


def test_sigterm_under_load_writes_all_that_was_acknowledged(launch):
    sidecar, traffic = launch.sidecar(sampling=KEEP_NONE | {"decision_wait": "1h"}), Traffic()
    with Sender(traffic, sidecar.grpc):
        eventually(lambda: len(traffic.spans) > 50)
        assert sidecar.stop() == 0
        assert {row["TraceId"] for row in sidecar.rows("SELECT TraceId FROM genai_runs")} >= set(traffic.spans)
        sidecar.start()
    assert sidecar.stop() == 0
    traffic.check(sidecar)


def test_every_request_twice_and_batched_anew_and_after_the_spool_forgot(launch):
    sidecar, traffic = launch.sidecar(sampling=KEEP_NONE | {"rescue_window": "5s"}), Traffic()
    requests = traffic.requests(40, size=8)
    spans = [span for request in requests for span in otlp.signal_of(request).walk(request)]
    traffic.rng.shuffle(spans)
    mixed = [otlp.request(*spans[at : at + 7], spans[at]) for at in range(0, len(spans), 7)]
    traffic.send(sidecar.grpc, [*requests, *requests, *mixed])
    sidecar.flush(traffic.spans)
    traffic.check(sidecar)
    outcomes = [
        sidecar.metric(f"records_{name}") for name in ("kept_total", "dropped_total", "pending", "rejected_total")
    ]
    assert sidecar.metric("records_received_total") == sum(outcomes) == 3 * len(spans) + len(mixed)

    eventually(lambda: not sidecar.spooled())
    traffic.send(sidecar.grpc, mixed)
    assert sidecar.stop() == 0
    traffic.check(sidecar)


def test_clickhouse_down_and_back(launch):
    server, traffic = launch.clickhouse(needs_faults=True), Traffic()
    sidecar = launch.sidecar(sampling=KEEP_NONE, clickhouse=server.config)
    with Sender(traffic, sidecar.grpc):
        eventually(lambda: sidecar.rows("SELECT 1 FROM otel_traces LIMIT 1"))
        server.kill()
        eventually(lambda: sidecar.metric("sink_failures_total", sink="clickhouse") >= 2)
    assert sidecar.metric("sink_lag_seconds", sink="clickhouse") > 0
    assert (sidecar.stop(), "Nothing is lost" in sidecar.output, "sesame" in sidecar.output) == (1, True, False)
    sidecar.start()
    traffic.send(sidecar.grpc, traffic.requests(5))
    server.start()
    assert sidecar.stop() == 0
    traffic.check(sidecar)


@pytest.mark.parametrize("fault", ["commit-then-hang", "hang-then-commit", "commit-then-close"])
def test_an_insert_that_commits_but_is_not_answered(launch, fault):
    server, traffic = launch.clickhouse(needs_faults=True), Traffic()
    sidecar = launch.sidecar(sampling=KEEP_NONE, clickhouse=server.config | {"timeout": "2s"})
    server.fault(fault)
    traffic.send(sidecar.grpc, traffic.requests(20))
    eventually(lambda: sidecar.metric("sink_failures_total"))
    eventually(lambda: len(sidecar.rows("SELECT 1 FROM genai_runs")) == 20)
    assert sidecar.stop() == 0
    traffic.check(sidecar)


def test_a_row_that_clickhouse_refuses_is_set_aside(launch):
    server = launch.clickhouse(needs_faults=True)
    sidecar = launch.sidecar(sampling=KEEP_ALL, clickhouse=server.config)
    server.command(f"ALTER TABLE {server.config['database']}.otel_traces ADD CONSTRAINT c CHECK SpanName != 'odd'")
    request = otlp.request(*(otlp.span(name=name) for name in ["fine"] * 5 + ["odd"] + ["fine"] * 3))
    sidecar.send(request)
    sidecar.flush(otlp.trace_ids(request))
    assert (len(sidecar.rows("SELECT 1 FROM otel_traces")), sidecar.metric("rows_set_aside_total")) == (8, 1)
    (listed,) = json.loads(sidecar.cli("set-aside", "list", "--json").stdout)
    assert (listed["sink"], listed["cause"], listed["records"]) == ("clickhouse", "VIOLATED_CONSTRAINT", 1)
    assert sidecar.cli("set-aside", "retry").returncode == 1

    server.command(f"ALTER TABLE {server.config['database']}.otel_traces DROP CONSTRAINT c")
    assert sidecar.cli("set-aside", "retry", "clickhouse").stdout.startswith(b"1 records were taken, and 0 ")
    assert len(sidecar.rows("SELECT 1 FROM otel_traces")) == 9
    assert sidecar.cli("set-aside", "list").stdout == b"Nothing is set aside.\n"


def test_a_full_spool_evicts_the_oldest_dropped_traces_and_marks_what_it_lost(launch):
    sidecar, traffic = launch.sidecar(sampling=KEEP_NONE, limits={"spool": "1MiB"}), Traffic(filler=20_000)
    early = otlp.chat()
    sidecar.send(otlp.request(early))
    sidecar.flush([early.trace_id.hex()])
    traffic.send(sidecar.grpc, traffic.requests(150, size=8))
    assert sidecar.metric("traces_evicted_total") > 0
    assert sidecar.metric("rescue_window_seconds") < 3600

    late = otlp.span(early.trace_id, parent=early.span_id, error=True)
    Traffic().send(sidecar.grpc, [otlp.request(late)])
    sidecar.flush([*traffic.spans, early.trace_id.hex()])
    (row,), (run,) = sidecar.of("otel_traces", early.trace_id), sidecar.of("genai_runs", early.trace_id)
    assert (row["SpanId"], row["SpanAttributes"][sc.PARTIAL]) == (late.span_id.hex(), "true")
    assert (run["InputTokens"], run["Kept"], run["Partial"], run["HasError"]) == (100, True, True, True)
    for trace_id in traffic.failing:
        assert len(sidecar.of("otel_traces", trace_id)) == 4


def test_a_full_disk_refuses_and_recovers(launch):
    sidecar, traffic = launch.sidecar(start=False, sampling=KEEP_NONE), Traffic(filler=20_000)
    sidecar.data_dir.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", sidecar.data_dir], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        sidecar.start()
        traffic.send(sidecar.grpc, traffic.requests(20, size=8))
        with (
            pytest.raises(OSError, match="No space"),
            (sidecar.data_dir / "ballast").open("wb", buffering=0) as ballast,
        ):
            while True:
                ballast.write(bytes(1 << 16))
        refused = traffic.requests(100, size=8)
        with pytest.raises(grpc.RpcError) as refusal:
            for request in refused:
                sidecar.send(request)
                traffic.acknowledged(request)
        assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
        time.sleep(3)  # the decisions fall due while there is no room for them
        (sidecar.data_dir / "ballast").unlink()
        traffic.send(sidecar.grpc, refused)
        assert sidecar.stop() == 0
        traffic.check(sidecar)
    finally:
        sidecar.kill()
        subprocess.run(["umount", "--lazy", sidecar.data_dir], check=True)
