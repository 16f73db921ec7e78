"""Speed, size and memory, beside the Collector's own pipeline and stock Presidio. Prints Markdown.

make bench                       every part but the soak
make bench ARGS="soak latency"   the named parts
make bench ARGS="--support FILE" with support conversations from tau-bench, as bench/accuracy.py reads them
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import httpx
from google.protobuf.json_format import MessageToJson

import systems
import traffic
from accuracy import presidio_finder
from harness.processes import KEEP_ALL, SPANSIEVE, Sidecar, eventually
from spansieve.cli.samples import sample_runs
from spansieve.otlp.signals import TRACES

Row = Sequence[object]
REQUESTS = {
    "agent runs": 200,
    "single turns": 60,
    "retrieval": 30,
    "small spans": 200,
    "Chinese": 100,
    "1 MB prompts": 12,
}


def sample(kind: str, count: int | None = None, seed: int = 7) -> tuple[systems.Requests, systems.Requests]:
    """A warm-up, and the requests to measure."""
    count = count or REQUESTS[kind]
    stream = traffic.requests(kind, seed)
    return list(islice(stream, max(count // 4, 2))), list(islice(stream, count))


def throughput() -> Iterator[Row]:
    yield "Traffic", "Bytes a span", "Pipeline", "Spans per CPU second", "Against the Collector", "Main process, µs"
    pipelines = {
        "Collector: redaction, tail_sampling, file": systems.stock_collector,
        "spansieve": systems.spansieve,
        "spansieve through the processor": partial(systems.spansieve, inline=True),
        "spansieve, `patterns`": partial(systems.spansieve, "patterns"),
        "Collector: tail_sampling, redaction, file": partial(systems.stock_collector, samples_first=True),
    }
    for kind in REQUESTS:
        warm_up, requests = sample(kind)
        size = sum(len(data) for data, _ in requests) // sum(count for _, count in requests)
        baseline = 0.0
        for name, start in islice(pipelines.items(), 5 if kind == "agent runs" else 2):
            with start() as system:
                rate, _ = system.run(warm_up, requests)
            baseline = baseline or rate
            yield (
                kind,
                f"{size:,}",
                name,
                f"{rate:,.{0 if rate > 100 else 1}f}",
                f"{rate / baseline:.2f}×",
                f"{system.main_share * 1e6:.0f}",
            )


def interfaces() -> Iterator[Row]:
    yield "Interface", "Small input, seconds", "Large input, seconds", "Each further span or text, µs"
    _, requests = sample("agent runs", 40, seed=11)
    writer = traffic.Writer(11)
    texts = [writer.question(300) for _ in range(4000)]
    parsed = [TRACES.request.FromString(data) for data, _ in requests]
    as_json = [MessageToJson(request, indent=None).encode() for request in parsed]
    logs = [
        traffic.otlp.request(
            *(traffic.otlp.log(os.urandom(16), text) for text in texts[at : at + 100])
        ).SerializeToString()
        for at in range(0, len(texts), 100)
    ]

    def command(sidecar: Sidecar, *words: str) -> Callable[[list[bytes]], object]:
        return lambda parts: sidecar.cli(*words, stdin=b"".join(parts)).check_returncode()

    def post(sidecar: Sidecar, signal: str, form: str) -> Callable[[list[bytes]], object]:
        headers = {"content-type": f"application/{form}"}
        return lambda bodies: [sidecar.post(f"/v1/{signal}", body, headers).raise_for_status() for body in bodies]

    def lines(form: Callable[[str], str]) -> list[bytes]:
        return [
            "".join(form(text) + "\n" for text in texts[at : at + 100]).encode() for at in range(0, len(texts), 100)
        ]

    cases = {
        "`ingest`, protobuf": (
            lambda s: command(s, "ingest", "/dev/stdin"),
            [len(d).to_bytes(4) + d for d, _ in requests],
        ),
        "OTLP/HTTP, protobuf": (lambda s: post(s, "traces", "x-protobuf"), [data for data, _ in requests]),
        "OTLP/HTTP, JSON": (lambda s: post(s, "traces", "json"), as_json),
        "OTLP/HTTP, log records": (lambda s: post(s, "logs", "x-protobuf"), logs),
        "`redact`": (lambda s: command(s, "redact"), lines(str)),
        "`redact --jsonl`": (lambda s: command(s, "redact", "--jsonl"), lines(lambda text: json.dumps({"text": text}))),
    }
    for name, (sender, parts) in cases.items():
        with systems.spansieve() as system:
            send = sender(system.sidecar)
            small, large = (timed(partial(send, some)) for some in (parts[:1], parts[1:]))
        yield name, f"{small:.2f}", f"{large:.2f}", f"{(large - small) / (len(parts) - 2) * 1e4:.0f}"


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def presidio() -> Iterator[Row]:
    yield "Stock Presidio on each attribute", "Spans per CPU second"
    try:
        find = presidio_finder()
    except SystemExit as reason:
        yield "not run", reason
        return
    spans = list(TRACES.walk(TRACES.request.FromString(sample("agent runs", 40)[1][-1][0])))
    start = time.process_time()
    for text in (pair.value.string_value for span in spans for pair in span.attributes):
        find(text)
    yield "agent runs, 100 spans", f"{len(spans) / (time.process_time() - start):.1f}"


def workers() -> Iterator[Row]:
    yield "Workers", "Spans per second of the clock", "Largest worker, resident MB"
    warm_up, requests = sample("agent runs")
    for count in (1, 2):
        with systems.spansieve(workers=count) as system:
            rate = system.run(warm_up, requests)[1]
            yield count, f"{rate:,.0f}", max(each.memory_info().rss for each in system.processes()[1:]) // 10**6


def latency() -> Iterator[Row]:
    yield "Through the processor, 100-span batches", "Spans a second", "p50", "p99"
    with systems.spansieve(inline=True) as system:
        rate = system.run(*sample("agent runs", 100))[1] / 2
        requests = sample("agent runs", 400, seed=8)[1]
        began = time.perf_counter()

        def send(place: int) -> float:
            due = began + place * 100 / rate
            time.sleep(max(due - time.perf_counter(), 0))
            system.export(requests[place][0])
            return (time.perf_counter() - due) * 1000

        with ThreadPoolExecutor(8) as threads:
            cuts = statistics.quantiles(threads.map(send, range(len(requests))), n=100)
    yield "half load", f"{rate:,.0f}", f"{cuts[49]:.0f} ms", f"{cuts[98]:.0f} ms"


def disk() -> Iterator[Row]:
    import chdb

    yield "`otel_traces`, the same rows", "Bytes on disk"
    with systems.spansieve(sampling=KEEP_ALL) as system:
        system.run(*sample("agent runs"))
        assert system.sidecar
        system.sidecar.stop()
        session = chdb.connect(str(system.sidecar.data_dir / "clickhouse"))
        for statement in Path(__file__).with_name("stock_layout.sql").read_text().split(";")[:-1]:
            session.query(statement)
        for name, table in (("spansieve", "otel_traces"), ("the stock exporter's layout", "stock")):
            session.query(f"OPTIMIZE TABLE spansieve.{table} FINAL")
            size = session.query(f"SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = '{table}'")
            yield name, f"{int(size.bytes()):,}"
        session.close()


def scaling() -> Iterator[Row]:
    yield "Ten times the", "From", "CPU time"
    shapes: dict[str, tuple[int, Callable[[traffic.Writer, int], list[list[traffic.Span]]]]] = {
        "prompt size": (200_000, lambda writer, size: [traffic.agent_run(writer, 1, size) for _ in range(5)]),
        "spans per trace": (10_000, lambda writer, size: [traffic.http_trace(writer, size)]),
        "open traces": (5_000, lambda writer, size: [traffic.http_trace(writer, 2, False) for _ in range(size)]),
    }
    with systems.spansieve() as system:
        system.run(*sample("agent runs", 20))
        for name, (size, make) in shapes.items():
            seconds = []
            for factor in (1, 10):
                spans = [span for trace in make(traffic.Writer(factor), size * factor) for span in trace]
                batches = [spans[at : at + 500] for at in range(0, len(spans), 500)]
                requests = [(traffic.otlp.request(*batch).SerializeToString(), len(batch)) for batch in batches]
                seconds.append(len(spans) / system.run([], requests)[0])
            yield name, f"{size:,}", f"{seconds[1] / seconds[0]:.1f}×"


def start() -> Iterator[Row]:
    yield "Median of five", "Seconds"

    seconds = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder:
            sidecar = Sidecar(Path(folder), workers=2, redaction={})
            seconds.append(timed(sidecar.start))
            sidecar.stop()
    yield "start to ready, two workers", f"{statistics.median(seconds):.1f}"
    show_help = partial(subprocess.run, [SPANSIEVE, "--help"], capture_output=True, check=True)
    yield "`--help`", f"{statistics.median(timed(show_help) for _ in range(5)):.2f}"


def explorer() -> Iterator[Row]:
    import chdb

    yield "Page, with a million runs stored", "Median of five"
    with systems.spansieve("patterns") as system:
        sidecar = system.sidecar
        assert sidecar
        samples = [request for _, request in sample_runs(random.Random(1), time.time_ns())]
        sidecar.send(*samples)
        sidecar.stop()
        session = chdb.connect(str(sidecar.data_dir / "clickhouse"))
        session.query("CREATE TABLE spansieve.samples ENGINE = Memory AS SELECT * FROM spansieve.spansieve_runs FINAL")
        for first in range(0, 1_000_000, 50_000):
            for statement in Path(__file__).with_name("million_runs.sql").read_text().split(";")[:-1]:
                session.query(statement.format(first=first))
        session.close()
        sidecar.start()
        eventually(lambda: not sidecar.rows("SELECT 1 FROM system.merges"))
        pages = (
            "runs runs?error=true&tool=lookup_order runs?search=refund conversations review "
            "dashboard dashboard?by=version compare"
        )
        for page in (*pages.split(), f"runs/{traffic.otlp.trace_ids(samples[0])[0]}"):
            seconds = [
                httpx.get(f"http://{sidecar.ui}/{page}").raise_for_status().elapsed.total_seconds() for _ in range(5)
            ]
            yield f"`/{re.sub('[0-9a-f]{32}', 'ID', page)}`", f"{statistics.median(seconds) * 1000:.0f} ms"


def soak() -> Iterator[Row]:
    yield "Minute", "Spans so far", "Memory of all processes"
    stream, sent = traffic.requests("agent runs", seed=9), 0
    with systems.spansieve() as system:
        began = time.monotonic()
        for minute in range(1, int(os.environ.get("SOAK_MINUTES", 20)) + 1):
            while time.monotonic() < began + 60 * minute:
                system.send(list(islice(stream, 20)))
                sent += 2000
            yield minute, f"{sent:,}", f"{system.memory() / 1e9:.2f} GB"


PARTS = {
    part.__name__: part
    for part in (throughput, interfaces, presidio, workers, latency, disk, scaling, start, explorer, soak)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--support", type=Path, metavar="FILE")
    options = parser.parse_args()
    if options.support:
        traffic.KINDS["support"], REQUESTS["support"] = (traffic.support_conversations(options.support), 100), 80
    for name in options.parts or [name for name in PARTS if name != "soak"]:
        for place, row in enumerate(PARTS[name]()):
            print("| " + " | ".join(map(str, row)) + " |" + ("\n" + "|---" * len(row) + "|") * (place == 0), flush=True)
        print()


if __name__ == "__main__":
    main()
