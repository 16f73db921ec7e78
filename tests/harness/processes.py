"""The sidecar, the Collector and an OTLP backend, each for real."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle
from pathlib import Path

import grpc
import httpx
import psutil
import pytest
import yaml
import zstandard
from prometheus_client.parser import text_string_to_metric_families

from harness.otlp import signal_of
from spansieve.base import datadir
from spansieve.otlp.signals import SIGNALS
from spansieve.service.control import ControlClient

ROOT = Path(__file__).parents[2]
SPANSIEVE = str(Path(sys.executable).with_name("spansieve"))
COLLECTOR = ROOT / "build" / "otelcol-spansieve"
STOCK_COLLECTOR = ROOT / "build" / "stock" / "otelcol-stock"
UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
KEEP_ALL = {"policies": [{"name": "all", "type": "always_sample"}]}
KEEP_NONE = {"policies": [{"name": "none", "type": "probabilistic", "probabilistic": {"sampling_percentage": 0}}]}
# Each of the parallel test processes has its own ports, below those that outgoing connections take.
_FIRST_PORT = 16_000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 16)
_PORTS = cycle(range(_FIRST_PORT, _FIRST_PORT + 1000))


def eventually(probe, seconds=120):
    """The limit only ends a hang. No test depends on how fast something is."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def free_address():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return f"127.0.0.1:{port}"


def export(address, request, timeout=120, channel=None, **options):
    kind = signal_of(request)
    with channel or grpc.insecure_channel(address, options=UNLIMITED) as opened:
        call = opened.unary_unary(f"/{kind.service}/Export", response_deserializer=kind.response.FromString)
        return call(request.SerializeToString(), timeout=timeout, **options)


def run_cli(*arguments, cwd, stdin=None, env=None):
    command = [SPANSIEVE, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, env=os.environ | (env or {}), timeout=600)


class Process:
    def __init__(self, folder, name):
        self.folder = folder
        self._log = folder / f"{name}.log"
        self.process = None

    def _spawn(self, command, env=None):
        with self._log.open("ab") as output:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=output, stderr=output, env=os.environ | (env or {})
            )

    def _await(self, text, times=1):
        eventually(lambda: self.output.count(text) >= times or self.process.poll() is not None)
        assert self.process.poll() is None, self.output

    @property
    def output(self):
        return self._log.read_text() if self._log.exists() else ""

    def stop(self, number=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(number)
        return self.process and self.process.wait(120)

    def kill(self):
        self.stop(signal.SIGKILL)


class Sidecar(Process):
    def __init__(self, folder, **config):
        super().__init__(folder, "sidecar")
        self.data_dir = folder / "data"
        self.grpc, self.http, self.ui = free_address(), free_address(), free_address()
        self.config = {"data_dir": str(self.data_dir), "workers": 1, "redaction": {"mode": "patterns"}}
        self.configure(listen={"grpc": self.grpc, "http": self.http, "ui": self.ui}, **config)

    def configure(self, **config):
        self.config |= config
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config))

    def start(self, env=None, shell=":"):
        starts = self.output.count("ready: ")
        self._spawn(["bash", "-c", f'{shell}; exec "$0" serve -c config.yaml', SPANSIEVE], env)
        self._await("ready: ", starts + 1)
        return self

    def cli(self, *arguments, **options):
        return run_cli(*arguments, "-c", "config.yaml", cwd=self.folder, **options)

    def send(self, *requests):
        return [export(self.grpc, request) for request in requests]

    def post(self, path, content, headers):
        return httpx.post(f"http://{self.http}{path}", content=content, headers=headers, timeout=120, trust_env=False)

    def call(self, name, *arguments):
        with closing(ControlClient(datadir.call(self.data_dir))) as client:
            result = client.perform(name, arguments, {})
            return b"".join(result) if name == "query" else result

    def flush(self, trace_ids):
        self.call("flush", [bytes.fromhex(trace_id) for trace_id in trace_ids])

    def rows(self, sql):
        if self.process and self.process.poll() is None:
            output = self.call("query", sql, "JSONEachRow")
        else:
            done = self.cli("query", "--format", "JSONEachRow", sql)
            assert done.returncode == 0, done.stderr
            output = done.stdout
        return [json.loads(line) for line in output.splitlines()]

    def of(self, table, *trace_ids):
        listed = [id_.hex() if isinstance(id_, bytes) else id_ for id_ in trace_ids]
        return self.rows(f"SELECT * FROM {table} WHERE TraceId IN {listed} ORDER BY 1")

    def metric(self, name, **labels):
        text = httpx.get(f"http://{self.http}/metrics", trust_env=False).text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return sum(s.value for s in samples if s.name == f"spansieve_{name}" and labels.items() <= s.labels.items())

    def workers(self):
        """They are forked by a child of the main process."""
        return [worker.pid for child in psutil.Process(self.process.pid).children() for worker in child.children()]

    def everything_stored(self):
        """Every table, every file of the data directory, and the spool's records unpacked."""
        tables = self.rows("SELECT name FROM system.tables WHERE database = currentDatabase()")
        data = [self.call("query", f"SELECT * FROM {table['name']}", "RowBinary") for table in tables]
        for path in self.data_dir.rglob("*"):
            with suppress(OSError):
                data.append(path.read_bytes() if path.is_file() else b"")
        return b"".join(data + self.spooled())

    def in_spool(self, sql, *parameters):
        with closing(sqlite3.connect(f"file:{self.data_dir}/spool.sqlite?mode=ro", uri=True, timeout=60)) as spool:
            return spool.execute(sql, parameters).fetchall()

    def spooled(self):
        return [zstandard.decompress(data) for (data,) in self.in_spool("SELECT data FROM bodies")]


class Collector(Process):
    """Runs one of the shipped configs, or the given ones."""

    def __init__(self, folder, *configs, binary=COLLECTOR, **env):
        super().__init__(folder, f"collector-{os.urandom(3).hex()}")
        if not binary.exists():
            pytest.fail(f"{binary.name} is missing: 'make test' builds it")
        self.grpc, self.http = free_address(), free_address()
        sources = [
            f"yaml:{json.dumps(c)}" if isinstance(c, dict) else str(ROOT / "collector-config" / c) for c in configs
        ]
        command = [binary, *(f"--config={source}" for source in sources)]
        self._spawn(
            [*command, "--set=service.telemetry.metrics.level=none"],
            {"OTLP_GRPC_ENDPOINT": self.grpc, "OTLP_HTTP_ENDPOINT": self.http} | env,
        )
        self._await("Everything is ready")


class Backend:
    """An OTLP/gRPC server that keeps what it gets."""

    def __init__(self):
        self.requests = []
        self.headers = []
        self.refusal = None
        self._server = grpc.server(ThreadPoolExecutor(4), options=UNLIMITED)
        for kind in SIGNALS.values():
            handler = grpc.unary_unary_rpc_method_handler(self._export, kind.request.FromString)
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(kind.service, {"Export": handler})]
            )
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def _export(self, request, context):
        if self.refusal:
            context.abort(self.refusal, "refused")
        self.requests.append(request)
        self.headers.append(dict(context.invocation_metadata()))
        return b""

    def records(self, *trace_ids):
        found = (record for request in list(self.requests) for record in signal_of(request).walk(request))
        return [
            record for record in found if not trace_ids or {record.trace_id, record.trace_id.hex()} & set(trace_ids)
        ]

    @property
    def everything(self):
        return b"".join(request.SerializeToString() for request in self.requests)

    def stop(self):
        self._server.stop(0).wait()


class ClickHouseServer(Process):
    """A real server if SPANSIEVE_TEST_CLICKHOUSE_URL names one, else an HTTP front over embedded ClickHouse."""

    def __init__(self, folder, needs_faults=False, certificate=()):
        super().__init__(folder, "clickhouse")
        self.address = free_address()
        self._certificate = certificate
        real = None if needs_faults or certificate else os.environ.get("SPANSIEVE_TEST_CLICKHOUSE_URL")
        self.url = real or f"http{'s' if certificate else ''}://tester:open%40sesame@{self.address}"
        self.config = {"url": self.url, "database": f"spansieve_test_{os.urandom(4).hex()}"}
        if not real:
            self.start()

    def start(self):
        starts = self.output.count("listening")
        self._spawn(
            [
                sys.executable,
                Path(__file__).with_name("clickhouse_front.py"),
                re.sub(".*:", "", self.address),
                *self._certificate,
            ]
        )
        self._await("listening", starts + 1)

    def command(self, sql):
        done = httpx.post(self.url, content=sql, trust_env=False, timeout=60)
        assert done.status_code == 200, done.text
        return done.text

    def fault(self, name):
        httpx.put(f"http://{self.address}/{name}", trust_env=False).raise_for_status()
