"""A data directory of the first release opens whole. releases/README.md says what is in it."""

import json
import tarfile
from pathlib import Path

import pytest

from harness import otlp
from harness.processes import KEEP_NONE, eventually

FOREVER = "18000d"
EMAILS = {1: "ana@example.org", 2: "bo@example.org", 3: "cy@example.org", 4: "di@example.org", 5: "eve@example.org"}


def trace(number):
    return bytes([number]) * 16


@pytest.fixture
def upgraded(launch):
    sidecar = launch.sidecar(
        start=False,
        sampling=KEEP_NONE | {"rescue_window": FOREVER},
        retention={"content": FOREVER, "metrics": FOREVER},
    )
    with tarfile.open(Path(__file__).parent / "releases" / "0.1.0.tar.xz") as archive:
        archive.extractall(sidecar.data_dir, filter="data")
    return sidecar


def test_the_tables_the_spool_and_the_dataset_are_whole(upgraded, launch):
    away = launch.backend()
    upgraded.configure(forward=[{"name": "away", "protocol": "grpc", "endpoint": f"http://{away.address}"}])
    upgraded.start().send(otlp.request(*(otlp.span(trace(n), parent=b"rootroot", error=True) for n in (1, 2, 3))))
    upgraded.flush([trace(n).hex() for n in EMAILS])

    runs = upgraded.rows("SELECT InputTokens, Spans, Kept, Partial FROM genai_runs ORDER BY TraceId")
    spans = {1: 3, 2: 3, 3: 2, 4: 2, 5: 2}
    assert [tuple(run.values()) for run in runs] == [(100 * n, count, True, False) for n, count in spans.items()]
    assert {n: len(upgraded.of("otel_traces", trace(n))) for n in spans} == spans
    assert [score["Explanation"] for score in upgraded.of("genai_scores", trace(1))] == ["wrong date"]
    eventually(lambda: {n: len(away.records(trace(n))) for n in spans} == spans)
    (case,) = map(json.loads, upgraded.cli("dataset", "export", "failures").stdout.splitlines())
    assert (case["trace_id"], case["calls"][0]["output"][0]["parts"][0]["content"]) == (trace(1).hex(), "Done.")


def test_its_pseudonyms_are_found(upgraded):
    def found(*arguments, stdin=None):
        done = upgraded.cli("forget", "--dry-run", *arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().split()

    upgraded.start()
    assert found("--value", stdin="\n".join(EMAILS.values()).encode()) == [trace(n).hex() for n in EMAILS]
    assert found("--value", stdin=b"(415) 555-0131") == found("--user", "user_1x") == [trace(1).hex()]
    searched = json.loads(upgraded.cli("runs", "--json", "--search", EMAILS[1]).stdout)
    assert [run["trace_id"] for run in searched] == [trace(1).hex()]


def test_what_it_set_aside_can_be_retried_and_its_dashboard_opens(upgraded, launch):
    picky = launch.backend()
    upgraded.configure(forward=[{"name": "picky", "protocol": "grpc", "endpoint": f"http://{picky.address}"}])
    assert upgraded.cli("set-aside", "retry", "picky").stdout == b"4 records were taken, and 0 are still set aside.\n"
    assert [len(picky.records(trace(n))) for n in (1, 5)] == [2, 2]
    assert json.loads(upgraded.cli("report", "--json").stdout)["slices"][0]["runs"] == 3


def test_its_key_is_missed_and_can_be_rotated(upgraded):
    key = upgraded.data_dir / "pseudonym.key"
    key.rename(aside := upgraded.folder / "key")
    assert b"is missing" in upgraded.cli("serve").stderr
    aside.rename(key)
    assert upgraded.cli("key", "rotate").returncode == 0
    assert upgraded.cli("forget", "--value", stdin=EMAILS[1].encode()).stdout.decode().split() == [trace(1).hex()]
    assert upgraded.cli("dataset", "export", "failures").stdout == b""
