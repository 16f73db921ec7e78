import json

import pytest

from harness import otlp
from harness.processes import KEEP_NONE
from spansieve import semconv as sc


@pytest.fixture(scope="module", params=["embedded", "server"])
def sidecar(request, launch_shared):
    clickhouse = launch_shared.clickhouse().config if request.param == "server" else {}
    return launch_shared.sidecar(sampling=KEEP_NONE | {"decision_wait": "1h"}, clickhouse=clickhouse)


def runs_with(sidecar, attributes):
    """One that is stored, one dropped and one still undecided."""
    spans = [
        otlp.chat(attributes=attributes, error=True),
        otlp.chat(attributes=attributes),
        otlp.chat(attributes=attributes, parent=b"p" * 8),
    ]
    sidecar.send(otlp.request(*spans), otlp.request(otlp.score(spans[0].trace_id, "task_success", 1)))
    sidecar.flush([span.trace_id.hex() for span in spans[:2]])
    return sorted(span.trace_id.hex() for span in spans)


def prompt(text):
    return {"gen_ai.prompt": json.dumps([{"role": "user", "content": text}])}


@pytest.mark.parametrize(
    ("theirs", "others", "arguments", "stdin"),
    [
        ({sc.CONVERSATION_ID: "chat-1"}, {sc.CONVERSATION_ID: "chat-12"}, ["--conversation", "chat-1"], None),
        ({sc.USER_ID: "ana_b7"}, {sc.USER_ID: "ana_b8"}, ["--user", "ana_b7"], None),
        (prompt("call +86 138 1234 5678"), prompt("call 13812345679"), ["--value"], "\ufeff13812345678\r\n\r\n"),
        (prompt("missed:\nZorblax 白露"), prompt("Zorblaxian"), ["--value"], "zorblax"),
    ],
    ids=["conversation", "user", "pseudonym", "raw value"],
)
def test_a_subject_is_erased_everywhere_and_nobody_else(sidecar, theirs, others, arguments, stdin):
    erased, spared = runs_with(sidecar, theirs), runs_with(sidecar, others)

    def forget(*more):
        done = sidecar.cli("forget", *arguments, *more, stdin=stdin and stdin.encode())
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().split()

    assert forget("--dry-run") == erased
    assert len(sidecar.of("genai_runs", *erased)) == 2
    assert forget() == erased
    sidecar.flush([*erased, *spared])

    spool = b"".join(path.read_bytes() for path in sidecar.data_dir.glob("spool.sqlite*"))
    assert [id_ for id_ in erased if bytes.fromhex(id_) in spool] == []
    for table in (
        "otel_traces",
        "otel_traces_trace_id_ts",
        "otel_logs",
        "spansieve_steps",
        "spansieve_runs",
        "spansieve_scores",
    ):
        assert (sidecar.of(table, *erased), bool(sidecar.of(table, *spared))) == ([], True), table


def test_a_trace_and_a_log_without_one_while_nothing_runs(sidecar):
    stored = runs_with(sidecar, {})
    sidecar.send(otlp.request(otlp.log(body="mailed bo@example.org"), otlp.log(body="restarted")))
    assert sidecar.stop() == 0
    done = sidecar.cli("forget", "--trace", stored[0].upper(), "--trace", "0" * 32, "--value", stdin=b"Bo@example.org")
    assert (done.stdout.decode().split(), done.stderr[:47]) == (
        stored[:1],
        b"Erased 1 traces and 1 records without a trace. ",
    )
    assert len(sidecar.of("genai_runs", *stored)) == 2
    assert sidecar.rows("SELECT Body FROM otel_logs WHERE TraceId = ''") == [{"Body": "restarted"}]
    assert b"so short" in sidecar.cli("forget", "--value", stdin=b"an").stderr
    sidecar.start()
