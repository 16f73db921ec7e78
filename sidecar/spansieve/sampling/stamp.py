"""Writes a verdict onto a kept record."""

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.coalesce.coalescer import overwrite, tokens
from spansieve.otlp import semconv as sc
from spansieve.otlp.attributes import Attributes
from spansieve.otlp.signals import Record
from spansieve.sampling.verdict import Verdict

SAMPLE_RATE = "SampleRate"


def stamp(record: Record, verdict: Verdict) -> None:
    attributes = Attributes(record.attributes)
    attributes.set(sc.KEEP_REASON, verdict.reason)
    if verdict.partial:
        attributes.set(sc.PARTIAL, True)
    if not isinstance(record, Span):
        return
    # An upstream sampler states its rate in the trace state or in SampleRate. Where both, they agree.
    upstream = 1 if "th:" in record.trace_state else tokens(attributes, SAMPLE_RATE) or 1
    weight, trace_state = verdict.weigh(record.trace_state)
    if upstream == 1:
        record.trace_state = trace_state
    # ClickStack reads a whole number.
    if (rate := max(round(weight * upstream), 1)) != attributes.get(SAMPLE_RATE):
        overwrite(attributes, SAMPLE_RATE, rate)
