"""Traffic whose right outcome is known, a sender that retries, and the check of all the promises."""

import random
import threading
import time
from collections import defaultdict

import grpc

from harness import otlp
from harness.processes import export


class Traffic:
    """Runs of four spans. Every third fails, and the spans of neighbouring runs share requests."""

    def __init__(self, seed=1, filler=0):
        self.rng = random.Random(seed)
        self.filler = filler
        self.spans = defaultdict(set)
        self.tokens = defaultdict(int)
        self.failing = set()

    def run(self):
        trace_id = self.rng.randbytes(16)
        root = otlp.span(trace_id, "agent", {"gen_ai.operation.name": "invoke_agent"})
        noise = {"noise": " ".join(self.rng.randbytes(4).hex() for _ in range(self.filler // 9))}
        calls = [
            otlp.chat(trace_id, self.rng.randrange(1, 999), attributes=noise, parent=root.span_id) for _ in range(2)
        ]
        tool = otlp.span(trace_id, "tool", parent=root.span_id, error=self.rng.random() < 1 / 3)
        return [*calls, tool, root]

    def requests(self, runs, size=10):
        spans = [span for _ in range(runs) for span in self.run()]
        return [otlp.request(*spans[at : at + size]) for at in range(0, len(spans), size)]

    def acknowledged(self, request):
        for span in otlp.signal_of(request).walk(request):
            trace_id = span.trace_id.hex()
            if span.span_id.hex() not in self.spans[trace_id] and span.name == "chat":
                self.tokens[trace_id] += span.attributes[3].value.int_value
            self.spans[trace_id].add(span.span_id.hex())
            if span.status.code:
                self.failing.add(trace_id)

    def send(self, address, requests):
        for request in requests:
            deadline = time.monotonic() + 300
            while True:
                try:
                    export(address, request)
                    break
                except grpc.RpcError as error:
                    assert error.code() == grpc.StatusCode.UNAVAILABLE
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
            self.acknowledged(request)

    def check(self, sidecar):
        """With policies that keep nothing: exactly the failing traces, whole and once, and exact totals."""
        stored = defaultdict(list)
        for row in sidecar.rows("SELECT TraceId, SpanId FROM otel_traces"):
            stored[row["TraceId"]].append(row["SpanId"])
        assert len(self.failing) > 0
        assert {key: sorted(ids) for key, ids in stored.items()} == {
            key: sorted(self.spans[key]) for key in self.failing
        }
        runs = sidecar.rows("SELECT TraceId, InputTokens, Kept FROM genai_runs")
        assert sorted(tuple(row.values()) for row in runs) == sorted(
            (key, self.tokens[key], key in self.failing) for key in self.spans
        )
        steps = sidecar.rows("SELECT count() AS steps, sum(InputTokens) AS tokens FROM genai_steps")
        assert steps == [{"steps": 3 * len(self.spans), "tokens": sum(self.tokens.values())}]


class Sender(threading.Thread):
    """Sends whole runs until the block ends."""

    def __init__(self, traffic, address):
        super().__init__()
        self._traffic, self._address, self._done, self._error = traffic, address, threading.Event(), None

    def run(self):
        try:
            while not self._done.wait(0.02):
                self._traffic.send(self._address, self._traffic.requests(5))
        except BaseException as error:
            self._error = error

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.join()
        if self._error:
            raise self._error
