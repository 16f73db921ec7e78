"""The commands, run as a user runs them."""

import json
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from harness import otlp
from harness.processes import KEEP_ALL, ROOT, free_address, run_cli

CAPTURE = otlp.CAPTURES / "otel-genai-anthropic"
FILES = [CAPTURE / "logs.binpb", CAPTURE / "traces.binpb"]
COUNTS = "SELECT (SELECT count() FROM otel_traces), (SELECT count() FROM otel_logs), sum(InputTokens) FROM genai_runs"


@pytest.fixture(scope="module")
def ingested(launch_shared):
    sidecar = launch_shared.sidecar(start=False, sampling=KEEP_ALL)
    done = sidecar.cli("ingest", *FILES)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.startswith(b"Read 7 spans and 3 log records.")
    assert done.stdout.endswith(b"Kept 1 of 1 traces: 1 error.\n")
    return sidecar


def test_query_and_ingest_work_with_and_without_serve_and_store_nothing_twice(ingested):
    assert ingested.cli("query", COUNTS).stdout == b"7\t3\t560\n"
    ingested.start()
    assert ingested.cli("ingest", *FILES).returncode == 0
    assert ingested.cli("query", "--format", "CSV", COUNTS).stdout == b"7,3,560\n"
    assert ingested.stop() == 0


def test_the_data_is_private(ingested):
    paths = [path for path in (ingested.data_dir, *ingested.data_dir.rglob("*")) if not path.is_symlink()]
    assert [path for path in paths if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


def test_query_is_read_only(ingested):
    ingested.start()
    for sql, named in {
        "DROP TABLE otel_traces": "readonly",
        "INSERT INTO spansieve_schema (Version) VALUES (9)": "readonly",
        "SELECT 1 SETTINGS readonly = 0": "readonly",
        "SELECT 1; DROP TABLE otel_traces": "Multi-statements",
        "SELECT 1 into/**/outfile 'stolen'": "files",
        "SELECT `file`('config.yaml')": "files",
        "SELECT * FROM file('config.yaml', LineAsString)": "files",
        "SELECT nothing FROM genai_runs": "nothing",
    }.items():
        done = ingested.cli("query", sql)
        assert (done.returncode, done.stdout) == (1, b""), sql
        assert named in done.stderr.decode(), sql
    assert ingested.cli("query", "SELECT 'INTO OUTFILE file(' AS s FORMAT CSV;").stdout == b'"INTO OUTFILE file("\n'
    assert b"not a ClickHouse format" in ingested.cli("query", "-f", "CSV INTO OUTFILE 'x'", "SELECT 1").stderr
    assert ingested.stop() == 0


def test_query_without_data_says_so_and_creates_nothing(tmp_path):
    done = run_cli("query", "SELECT 1", cwd=tmp_path)
    assert (done.returncode, b"there is no data in" in done.stderr, list(tmp_path.iterdir())) == (1, True, [])


def test_ingest_reports_a_bad_line_and_keeps_the_rest(launch):
    sidecar = launch.sidecar(start=False, sampling=KEEP_ALL)
    good = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "ab" * 16, "spanId": "cd" * 8}]}]}]})
    (sidecar.folder / "spans.jsonl").write_text(f"{good}\n{good[:40]}\n{good.replace('cd', 'ef')}\n")
    done = sidecar.cli("ingest", "spans.jsonl")
    assert (done.returncode, done.stderr.startswith(b"spans.jsonl, line 2: not an OTLP traces request")) == (1, True)
    assert sidecar.rows("SELECT count() AS n FROM otel_traces") == [{"n": 2}]
    assert b"absent.json is not a file" in sidecar.cli("ingest", "absent.json").stderr


@pytest.mark.slow
def test_redact(tmp_path):
    lines = '\ufeff{"text": "😀 mail ana@example.org"}\r\n\r\nnot json\r\n{"text": "all clear"}'
    done = run_cli("redact", "--jsonl", cwd=tmp_path, stdin=lines.encode())
    first, bad, last = map(json.loads, done.stdout.splitlines())
    assert first["findings"] == [{"start": 7, "end": 22, "type": "EMAIL_ADDRESS", "rule": "email.address"}]
    assert (done.returncode, bad["error"][:7], last) == (1, "line 3:", {"text": "all clear", "findings": []})

    # The same pseudonym in another process, and with no network.
    offline = {"HF_HUB_OFFLINE": "1", "LC_ALL": "C"}
    again = run_cli("redact", cwd=tmp_path, stdin="😀 mail ANA@example.org\r\n".encode(), env=offline)
    assert again.stdout.decode() == first["text"] + "\r\n"


@pytest.mark.slow
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    uv = shutil.which("uv", path=Path(sys.executable).parent)
    python = tmp_path / "env" / "bin" / "python"
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, tmp_path / "env"], check=True)
    install = [uv, "pip", "install", "--quiet", "--python", python, "-c", ROOT / "constraints.txt"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    listen = {name: free_address() for name in ("grpc", "http", "ui")}
    (tmp_path / "config.yaml").write_text(json.dumps({"listen": listen, "workers": 1}))

    demo = [python.with_name("spansieve"), "demo", "-c", "config.yaml"]
    done = subprocess.run(demo, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    assert done.returncode == 0, done.stderr
    for shown in (
        "Amara Lindqvist",
        "I am <PERSON:",
        "<CREDIT_CARD>",
        "error",
        "tool_loop",
        "failing_score",
        "dropped",
    ):
        assert shown in done.stdout
    without_extra = subprocess.run([demo[0], "fetch-model"], capture_output=True, text=True)
    assert (without_extra.returncode, "[thorough]" in without_extra.stderr) == (1, True)
