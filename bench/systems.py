"""The pipelines under comparison, behind one interface: take requests, finish, and say what CPU time they used."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import psutil

from harness.processes import STOCK_COLLECTOR, UNLIMITED, Collector, Sidecar, eventually
from spansieve.otlp.signals import TRACES

Requests = list[tuple[bytes, int]]

_USUAL_PATTERNS = [
    r"[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}",
    r"\b(?:\d[ -]?){13,16}\b",
    r"\+?\d{1,3}[ .-]?\(?\d{3}\)?[ .-]?\d{3}[ .-]?\d{4}",
    r"\b\d{3}-\d{2}-\d{4}\b",
    r"\b(?:\d{1,3}\.){3}\d{1,3}\b",
    r"\b[A-Z]{2}\d{2}[A-Z0-9]{11,30}\b",
    r"sk-[A-Za-z0-9_-]{20,}",
    r"AKIA[0-9A-Z]{16}",
    r"gh[pousr]_[A-Za-z0-9]{36}",
    r"eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+",
]
_RECEIVERS = {"otlp": {"protocols": {"grpc": {"endpoint": "${env:OTLP_GRPC_ENDPOINT}", "max_recv_msg_size_mib": 64}}}}


def _pipeline(processors: dict[str, Any], exporters: dict[str, Any]) -> dict[str, Any]:
    traces = {"receivers": ["otlp"], "processors": list(processors), "exporters": list(exporters)}
    return {
        "receivers": _RECEIVERS,
        "processors": processors,
        "exporters": exporters,
        "service": {"pipelines": {"traces": traces}},
    }


@dataclass
class System:
    export: Any
    pids: list[int]
    sidecar: Sidecar | None = None
    # Of the last run: the first process's CPU seconds for each span.
    main_share: float = 0

    def processes(self) -> list[psutil.Process]:
        roots = list(map(psutil.Process, self.pids))
        return roots + [child for root in roots for child in root.children(recursive=True)]

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())

    def main_seconds(self) -> float:
        return sum(psutil.Process(self.pids[0]).cpu_times()[:2])

    def memory(self) -> int:
        """Proportional set size, so that pages shared after a fork count once."""
        return sum(process.memory_full_info().pss for process in self.processes())

    def send(self, requests: Requests, senders: int = 4) -> None:
        def send(request: tuple[bytes, int]) -> None:
            while True:
                with suppress(grpc.RpcError):
                    return self.export(request[0], timeout=600)
                time.sleep(0.2)

        with ThreadPoolExecutor(senders) as threads:
            list(threads.map(send, requests))

    def finish(self) -> None:
        """Returns when the last row is written."""
        if self.sidecar:
            self.sidecar.call("flush", None)
        else:
            time.sleep(3)  # past the decision's wait, and the exporter's flush

    def run(self, warm_up: Requests, requests: Requests) -> tuple[float, float]:
        """Spans per CPU second, and per second of the clock."""
        self.send(warm_up)
        self.finish()
        cpu, main, clock = self.cpu_seconds(), self.main_seconds(), time.perf_counter()
        self.send(requests)
        self.finish()
        spans = sum(count for _, count in requests)
        self.main_share = (self.main_seconds() - main) / spans
        return spans / (self.cpu_seconds() - cpu), spans / (time.perf_counter() - clock)


def _export(stack: ExitStack, address: str) -> Any:
    return stack.enter_context(grpc.insecure_channel(address, options=UNLIMITED)).unary_unary(
        f"/{TRACES.service}/Export"
    )


@contextmanager
def spansieve(mode: str = "standard", inline: bool = False, **config: Any) -> Iterator[System]:
    """`inline` puts a Collector with the processor in front, which drops the clean batch that it gets back."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sidecar = Sidecar(folder, **{"workers": 2, "redaction": {"mode": mode}} | config)
        stack.callback(sidecar.kill)
        pids, address = [sidecar.start().process.pid], sidecar.grpc
        if inline:
            processor = {"spansieve": {"sidecar": {"endpoint": sidecar.grpc}}}
            collector = Collector(folder, _pipeline(processor, {"file": {"path": "/dev/null", "format": "proto"}}))
            stack.callback(collector.kill)
            pids, address = [*pids, collector.process.pid], collector.grpc
        yield System(_export(stack, address), pids, sidecar)


@contextmanager
def stock_collector(samples_first: bool = False) -> Iterator[System]:
    """With the file exporter: the ClickHouse exporter needs a server, and cannot reach an embedded one."""
    policies = [
        {"name": "errors", "type": "status_code", "status_code": {"status_codes": ["ERROR"]}},
        {"name": "rest", "type": "probabilistic", "probabilistic": {"sampling_percentage": 5}},
    ]
    processors = {
        "redaction": {"allow_all_keys": True, "blocked_values": _USUAL_PATTERNS},
        "tail_sampling": {"decision_wait": "1s", "num_traces": 200_000, "policies": policies},
    }
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        exporter = {"file": {"path": str(folder / "kept"), "format": "proto"}}
        collector = Collector(
            folder,
            _pipeline(dict(reversed(processors.items())) if samples_first else processors, exporter),
            binary=STOCK_COLLECTOR,
        )
        stack.callback(collector.kill)
        yield System(_export(stack, collector.grpc), [collector.process.pid])
        eventually(lambda: (folder / "kept").stat().st_size)
