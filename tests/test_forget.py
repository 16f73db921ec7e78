import json
import os
import re
import uuid
from contextlib import suppress

import grpc
import pytest
import zstandard

from harness import otlp
from harness.processes import KEEP_ALL, KEEP_NONE, eventually
from spansieve.otlp import semconv as sc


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

    def listed(*more):
        done = sidecar.cli("forget", *arguments, *more, stdin=stdin and stdin.encode())
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().split()

    assert listed("--dry-run") == erased
    assert len(sidecar.of("genai_runs", *erased)) == 2
    assert listed() == erased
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


def forget(sidecar, *arguments, stdin=None):
    done = sidecar.cli("forget", *arguments, stdin=stdin)
    return done.returncode, done.stdout.decode().split(), done.stderr.decode()


def unpacked(data):
    """A file as it is, and each zstd frame in it, which is how ClickHouse and the spool hold text."""
    frames = [data]
    for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with suppress(zstandard.ZstdError):
            frames.append(zstandard.ZstdDecompressor().decompressobj().decompress(data[frame.start() :]))
    return b"".join(frames)


def on_disk(folder, text):
    found = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        with suppress(FileNotFoundError):
            found += [path] if text.encode() in unpacked(path.read_bytes()) else []
    return found


def unique_text():
    return f"parcel {uuid.uuid4()}"


@pytest.mark.parametrize("state", ["running", "stopped", "server"])
def test_the_text_leaves_the_disk(launch, state):
    server = launch.clickhouse(needs_faults=True) if state == "server" else None
    sidecar = launch.sidecar(sampling=KEEP_ALL, clickhouse=server.config | {"timeout": "1s"} if server else {})
    text, other = unique_text(), otlp.chat()
    folder = server.folder if server else sidecar.data_dir
    # Its first copy is replaced by a failed one, and then only hidden in its part.
    for span in (
        first := otlp.chat(attributes={"note": text}),
        otlp.chat(first.trace_id, span_id=first.span_id, error=True),
    ):
        sidecar.send(otlp.request(span, other, otlp.chat()))
        eventually(
            lambda: (
                sidecar.of("genai_steps", first.trace_id)
                and sidecar.metric("sink_lag_seconds") == sidecar.metric("records_pending") == 0
            )
        )
        assert span is not first or any(path.suffix == ".bin" for path in on_disk(folder, text))
    if server:
        server.fault("slow-mutations")
    if state == "stopped":
        assert sidecar.stop() == 0
    assert forget(sidecar, "--trace", first.trace_id.hex())[:2] == (0, [first.trace_id.hex()])
    assert (on_disk(folder, text), sidecar.of("otel_traces", first.trace_id)) == ([], [])
    assert len(sidecar.of("otel_traces", other.trace_id)) == 1


def test_what_was_erased_does_not_come_back(sidecar):
    call = otlp.chat(attributes={sc.USER_ID: "cy_3", sc.RESPONSE_ID: (response := os.urandom(4).hex())}, error=True)
    theirs, others = otlp.log(body="mailed cy@example.org"), otlp.log(body=f"kept {response}")
    requests = [otlp.request(call), otlp.request(theirs, others)]
    sidecar.send(*requests)
    sidecar.call("flush", None)
    assert forget(sidecar, "--user", "cy_3", "--value", stdin=b"cy@example.org")[:2] == (0, [call.trace_id.hex()])
    sidecar.kill()
    late = [otlp.span(call.trace_id, error=True), otlp.score(b"", "late", 0, {sc.RESPONSE_ID: response})]
    sidecar.start().send(*requests, otlp.request(theirs), *map(otlp.request, late))
    sidecar.call("flush", None)

    assert sidecar.of("otel_traces", call.trace_id) == sidecar.of("genai_runs", call.trace_id) == []
    assert sidecar.rows(f"SELECT 1 FROM genai_scores WHERE ResponseId = '{response}'") == []
    assert sidecar.rows("SELECT Body FROM otel_logs WHERE match(Body, '^(mailed|kept)')") == [
        {"Body": f"kept {response}"}
    ]
    assert sidecar.metric("records_erased_total") == 5


def test_another_replica_learns_of_an_erasure(launch, tmp_path):
    (tmp_path / "key").write_text(os.urandom(16).hex())
    config = {
        "clickhouse": launch.clickhouse().config,
        "redaction": {"mode": "patterns", "key_file": str(tmp_path / "key")},
    }
    first, second, call = launch.sidecar(**config), launch.sidecar(**config), otlp.chat(error=True)
    first.send(otlp.request(call))
    first.call("flush", None)
    assert forget(first, "--trace", call.trace_id.hex())[0] == 0
    second.send(otlp.request(call, other := otlp.chat(error=True)))
    second.call("flush", None)
    assert second.rows("SELECT TraceId FROM otel_traces") == [{"TraceId": other.trace_id.hex()}]


@pytest.mark.parametrize("has_store", [True, False])
def test_what_waits_for_a_backend_is_erased_too(launch, has_store):
    backends = {"away": launch.backend(), "picky": launch.backend()}
    backends["away"].refusal, backends["picky"].refusal = grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INVALID_ARGUMENT
    forward = [
        {"name": n, "protocol": "grpc", "endpoint": f"http://{b.address}", "logs": True} for n, b in backends.items()
    ]
    sidecar = launch.sidecar(forward=forward, clickhouse={"enabled": has_store})
    text = unique_text()
    theirs, others = otlp.chat(attributes={"note": text}, error=True), otlp.chat(error=True)
    sidecar.send(otlp.request(theirs, others), otlp.request(otlp.log(body=text), otlp.log(body="restarted")))
    eventually(lambda: not sidecar.in_spool("SELECT 1 FROM bodies UNION SELECT 1 FROM refused"))
    code, traces, said = forget(sidecar, "--value", stdin=text.encode())
    assert (code, traces, said[:30]) == (0, [theirs.trace_id.hex()], "Erased 1 traces and 1 records ")
    assert on_disk(sidecar.data_dir, text) == []

    for backend in backends.values():
        backend.refusal = None
    assert sidecar.cli("set-aside", "retry").returncode == sidecar.stop() == 0
    for backend in backends.values():
        assert (len(backend.records()), text.encode() in backend.everything) == (2, False)


def test_data_from_other_settings_is_not_passed_over_in_silence(launch):
    sidecar = launch.sidecar()
    assert sidecar.stop() == 0
    sidecar.configure(clickhouse={"enabled": False})
    code, _, said = forget(sidecar, "--user", "ana_b7")
    assert (code, "clickhouse is from other clickhouse settings" in said) == (1, True)


def test_an_erasure_that_cannot_finish_says_so_and_is_finished_later(launch):
    server = launch.clickhouse(needs_faults=True)
    sidecar, call = launch.sidecar(clickhouse=server.config), otlp.chat(attributes={"note": "Zorblax"}, error=True)
    sidecar.send(otlp.request(call))
    sidecar.call("flush", None)
    server.fault("deny-mutations")
    code, traces, said = forget(sidecar, "--value", stdin=b"Zorblax")
    assert (code, traces, "Erased" in said, "ACCESS_DENIED" in said) == (1, [call.trace_id.hex()], False, True)
    sidecar.kill()
    server.kill()
    server.start()
    sidecar.start()
    eventually(lambda: "finished an erasure" in sidecar.output)
    assert sidecar.of("otel_traces", call.trace_id) == []


@pytest.mark.parametrize(
    "line",
    [
        '"José Müller"',
        "José Müller,",
        '"José Müller",,',
        "'José Müller';",
        "\tJose\u0301 Mu\u0308ller ",
        "“josé müller”",
    ],
)
def test_a_value_as_a_spreadsheet_saves_it(sidecar, line):
    ids = runs_with(sidecar, prompt("I am José Müller"))
    code, traces, said = forget(
        sidecar, "--value", "--dry-run", stdin=f"Name\r\n{line}\r\n\r\nNobody Here\r\n".encode()
    )
    assert (code, set(ids) <= set(traces), "Nobody" in said) == (0, True, False)
    assert said.splitlines()[1:] == ["Line 1 was taken for a heading, and left out.", "Line 4 matched nothing."]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "gbk"])
def test_a_list_that_is_not_utf8_is_refused(sidecar, encoding):
    name = "张伟明" if encoding == "gbk" else "José Müller"
    code, traces, said = forget(sidecar, "--value", stdin=f"ana@example.org\n{name}\n".encode(encoding))
    assert (code, traces, "not UTF-8" in said) == (1, [], True)
