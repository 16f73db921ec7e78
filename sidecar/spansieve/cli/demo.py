"""`spansieve demo`."""

import json
import random
import time
from typing import Any

import grpc
from rich.console import Console
from rich.highlighter import RegexHighlighter
from rich.table import Table
from rich.text import Text

from spansieve.base.listening import AuthConfig, ListenConfig, is_local
from spansieve.cli.samples import sample_runs
from spansieve.cli.serve import Signals
from spansieve.config import Config
from spansieve.otlp.signals import TRACES
from spansieve.query.formats import why_kept
from spansieve.server.sidecar import Sidecar, running

_SHOWN_QUESTIONS = 3


class _Markers(RegexHighlighter):
    highlights = (r"(?P<yellow><[A-Z_]+[:\w]*>)",)


def demo(config: Config, stays: bool) -> None:
    signals = Signals()
    console = Console(highlight=False)
    console.print(Text(f"Starting a sidecar with its data in {config.data_dir}"))
    # The demo is for this machine alone, and its invented runs are not for anyone's vendor.
    listen = config.listen if all(is_local(address) for _, address in config.listen) else ListenConfig()
    config = config.model_copy(update={"listen": listen, "auth": AuthConfig(), "tls": None, "forward": []})
    with running(config) as sidecar:
        runs = list(sample_runs(random.Random(), time.time_ns()))
        with grpc.insecure_channel(sidecar.grpc, options=[("grpc.enable_http_proxy", 0)]) as channel:
            export: Any = channel.unary_unary(f"/{TRACES.service}/Export")
            for _, request in runs:
                export(request.SerializeToString())
        console.print(f"Sent {len(runs)} agent runs over OTLP/gRPC to {sidecar.grpc}")
        ids = [next(TRACES.walk(request)).trace_id for _, request in runs]
        sidecar.service.flush(ids)
        console.print("\n[bold]What was redacted[/]")
        for (question, _), trace_id in zip(runs[:_SHOWN_QUESTIONS], ids, strict=False):
            console.print(Text.assemble(("  sent    ", "dim"), question))
            console.print(Text.assemble(("  stored  ", "dim"), _Markers()(_stored_question(sidecar, trace_id))), "")
        console.print("\n[bold]What was kept, and why[/]")
        console.print(_verdicts(sidecar, ids))
        after = "Ctrl-C stops it." if stays else "Run 'spansieve serve' to open it again."
        console.print(Text(f"\n{after} The explorer: {sidecar.explorer}"), soft_wrap=True)
        if stays:
            signals.wait_for_stop(sidecar, lambda: config)


def _rows(sidecar: Sidecar, sql: str) -> list[list[Any]]:
    return [json.loads(line) for line in b"".join(sidecar.service.query(sql, "JSONCompactEachRow")).splitlines()]


def _stored_question(sidecar: Sidecar, trace_id: bytes) -> str:
    found = _rows(
        sidecar,
        "SELECT JSONExtractString(SpanAttributes['gen_ai.input.messages'], 1, 'parts', 1, 'content') AS text"
        f" FROM otel_traces WHERE TraceId = '{trace_id.hex()}' AND text != '' LIMIT 1",
    )
    return found[0][0] if found else "(no content)"


def _verdicts(sidecar: Sidecar, ids: list[bytes]) -> Table:
    table = Table("KeepReason", "", box=None, padding=(0, 0, 0, 2))
    for heading in ("Runs", "Tokens", "Cost"):
        table.add_column(heading, justify="right")
    rows = _rows(
        sidecar,
        "SELECT KeepReason, count(), sum(InputTokens + OutputTokens), sum(PricedCostUsd) FROM genai_runs"
        f" WHERE TraceId IN {[trace_id.hex() for trace_id in ids]} GROUP BY ALL ORDER BY KeepReason = '', 2, 1",
    )
    for reason, runs, tokens, cost in rows:
        table.add_row(Text(reason or "-"), why_kept(reason), str(runs), f"{int(tokens):,}", f"${cost:.4f}")
    return table
