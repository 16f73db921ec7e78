"""The schema, and the path to a ClickHouse server."""

import sqlite3
from contextlib import closing

import pytest

from harness import otlp
from harness.processes import KEEP_ALL, eventually
from spansieve.base.errors import UserError
from spansieve.sinks.clickhouse import schema
from spansieve.sinks.clickhouse.config import ClickHouseConfig, RetentionConfig
from spansieve.sinks.clickhouse.store import Store
from spansieve.spool import database

# What the Collector's ClickHouse exporter inserts, and so what Grafana and ClickStack read.
EXPORTER_COLUMNS = {
    "otel_traces": "Timestamp TraceId SpanId ParentSpanId TraceState SpanName SpanKind ServiceName ResourceAttributes "
    "ScopeName ScopeVersion SpanAttributes Duration StatusCode StatusMessage Events.Timestamp Events.Name "
    "Events.Attributes Links.TraceId Links.SpanId Links.TraceState Links.Attributes",
    "otel_traces_trace_id_ts": "TraceId Start End",
    "otel_logs": "Timestamp TraceId SpanId TraceFlags SeverityText SeverityNumber ServiceName Body ResourceSchemaUrl "
    "ResourceAttributes ScopeSchemaUrl ScopeName ScopeVersion ScopeAttributes LogAttributes EventName",
}


@pytest.fixture(scope="module")
def server(launch_shared):
    return launch_shared.clickhouse()


@pytest.fixture
def open_store(server, tmp_path):
    config = ClickHouseConfig(url=server.url, database=f"{server.config['database']}_{tmp_path.name[5:20]}")

    def open_store(**retention):
        with closing(Store(config, RetentionConfig(**retention), tmp_path)) as store:
            store.open()

    open_store.database = config.database
    yield open_store
    server.command(f"DROP DATABASE IF EXISTS {config.database}")


def test_a_server_gets_the_same_rows(launch, server):
    sidecar = launch.sidecar(clickhouse=server.config, sampling=KEEP_ALL)
    requests, expected = otlp.capture("otel-genai-anthropic")
    sidecar.send(*requests)
    (trace_id,) = otlp.trace_ids(*requests)
    sidecar.flush([trace_id])

    (run,) = sidecar.of("genai_runs", trace_id)
    assert (run["InputTokens"], run["ModelCalls"]) == (560, 3)
    spans, logs = sidecar.of("otel_traces", trace_id), sidecar.of("otel_logs", trace_id)
    (times,) = sidecar.rows(
        "SELECT TraceId, min(Start) AS Start, max(End) AS End FROM otel_traces_trace_id_ts GROUP BY 1"
    )
    assert (len(spans), len(logs)) == (expected["spans"], expected["log_records"])
    assert (times["Start"], times["End"]) == (spans[0]["Timestamp"][:19], spans[-1]["Timestamp"][:19])
    for table, row in zip(EXPORTER_COLUMNS, (spans[0], times, logs[0]), strict=True):
        assert set(EXPORTER_COLUMNS[table].split()) <= row.keys()
    assert b"readonly" in sidecar.cli("query", "DROP TABLE otel_logs").stderr
    assert not (sidecar.data_dir / "clickhouse").exists()


def test_a_wrong_password_stops_the_start_and_is_not_printed(launch, server):
    url = f"http://tester:hunter2@{server.url.rpartition('@')[2]}"
    done = launch.sidecar(start=False, clickhouse={"url": url}).cli("serve")
    assert (done.returncode, b"refuses the user" in done.stderr, b"hunter2" in done.stderr) == (1, True, False)


def test_migrations_run_once_and_a_newer_schema_is_refused(open_store, server, monkeypatch):
    open_store()
    server.command(f"INSERT INTO {open_store.database}.otel_traces (TraceId) VALUES ('old')")
    with monkeypatch.context() as later_release:
        added = "ALTER TABLE {db}.otel_traces ADD COLUMN Added UInt8 DEFAULT 7"
        later_release.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, added])
        open_store()
        open_store()
    assert server.command(f"SELECT TraceId, Added FROM {open_store.database}.otel_traces") == "old\t7\n"
    with pytest.raises(UserError, match="newer spansieve"):
        open_store()


def test_a_table_that_is_not_ours_is_left_alone(open_store, server):
    server.command(f"CREATE DATABASE {open_store.database}")
    server.command(f"CREATE TABLE {open_store.database}.otel_traces (x UInt8) ENGINE = MergeTree ORDER BY x")
    with pytest.raises(UserError, match="otel_traces exists and was not made by spansieve"):
        open_store()
    assert server.command(f"SHOW TABLES FROM {open_store.database}") == "otel_traces\n"


def test_a_change_of_retention_reaches_existing_rows(open_store, server):
    db = open_store.database
    open_store()
    for table, column in (("otel_traces", "SpanName"), ("spansieve_runs", "Name"), ("spansieve_scores", "Explanation")):
        server.command(f"INSERT INTO {db}.{table} ({column}, ReceivedAt) VALUES ('text', now() - INTERVAL 3 DAY)")
    mutations = f"SELECT count() FROM system.mutations WHERE database = '{db}'"
    before = server.command(mutations)
    open_store()
    assert server.command(mutations) == before

    open_store(content="2d")
    eventually(lambda: server.command(f"SELECT count() FROM {db}.otel_traces") == "0\n")
    eventually(lambda: server.command(f"SELECT Explanation FROM {db}.genai_scores") == "\n")
    assert server.command(f"SELECT count() FROM {db}.genai_runs") == "1\n"


def test_the_spool_migrates_and_refuses_a_newer_format(tmp_path):
    path = tmp_path / "spool.sqlite"
    database.Database(path).close()
    for _ in range(2):
        database.Database(path, (*database.MIGRATIONS, "ALTER TABLE traces ADD COLUMN added")).close()
    with closing(sqlite3.connect(path)) as spool:
        assert spool.execute("SELECT count(added) FROM traces").fetchone() == (0,)
    with pytest.raises(UserError, match="newer spansieve"):
        database.Database(path)


def test_tables_made_from_the_printed_schema_are_used_and_never_altered(launch, server):
    config = server.config | {"database": f"{server.config['database']}_own"}
    sidecar = launch.sidecar(start=False, clickhouse=config, sampling=KEEP_ALL)
    for statement in sidecar.cli("schema").stdout.decode().split(";\n")[:-1]:
        server.command(statement)
    definitions = f"SELECT create_table_query FROM system.tables WHERE database = '{config['database']}'"
    before = server.command(definitions)
    sidecar.configure(retention={"content": "3d"})
    assert sidecar.cli("ingest", otlp.CAPTURES / "strands" / "traces.binpb").returncode == 0
    assert sidecar.rows("SELECT InputTokens FROM genai_runs") == [{"InputTokens": 560}]
    assert server.command(definitions) == before
    server.command(f"DROP DATABASE {config['database']}")


def test_the_schema_for_a_cluster_is_replicated_and_parses(server):
    script = schema.Schema(ClickHouseConfig(url=server.url, cluster="{cluster}"), RetentionConfig()).script(0)
    for statement in script.split(";\n")[:-1]:
        assert ("ON CLUSTER '{cluster}'" in statement) != statement.strip().startswith("INSERT")
        assert ("ENGINE = Replicated" in statement) == ("CREATE TABLE" in statement)
        assert server.command(f"EXPLAIN AST {statement}")
