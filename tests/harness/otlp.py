"""Building OTLP requests, and reading the captures."""

import json
import os
import time
from pathlib import Path

from spansieve.otlp.attributes import Attributes
from spansieve.otlp.signals import LOGS, TRACES
from spansieve.otlp.values import assign

CAPTURES = Path(__file__).parents[1] / "captures"
CAPTURE_NAMES = sorted(path.name for path in CAPTURES.iterdir() if path.is_dir())


def set_attributes(holder, attributes):
    view = Attributes(holder.attributes)
    for key, value in (attributes or {}).items():
        view.set(key, value)


def span(trace_id=None, name="work", attributes=None, *, parent=b"", error=False, events=(), **fields):
    start = fields.pop("start", time.time_ns())
    made = TRACES.record(
        trace_id=trace_id or os.urandom(16),
        span_id=fields.pop("span_id", os.urandom(8)),
        parent_span_id=parent,
        name=name,
        start_time_unix_nano=start,
        end_time_unix_nano=fields.pop("end", start + 1_000_000),
        **fields,
    )
    if error:
        made.status.code = 2
    set_attributes(made, attributes)
    for event_name, values in events:
        set_attributes(made.events.add(name=event_name, time_unix_nano=start), values)
    return made


def chat(trace_id=None, input_tokens=100, output_tokens=10, attributes=None, **fields):
    keys = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-4o-mini",
        "gen_ai.usage.input_tokens": input_tokens,
        "gen_ai.usage.output_tokens": output_tokens,
    }
    return span(trace_id, "chat", keys | (attributes or {}), **fields)


def log(trace_id=b"", body=None, attributes=None, **fields):
    made = LOGS.record(trace_id=trace_id, **{"observed_time_unix_nano": time.time_ns()} | fields)
    if body is not None:
        assign(made.body, body)
    set_attributes(made, attributes)
    return made


def score(trace_id, name, value, attributes=None, **fields):
    keys = {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value} | (attributes or {})
    return log(trace_id, attributes=keys, event_name="gen_ai.evaluation.result", **fields)


def signal_of(request):
    return TRACES if isinstance(request, TRACES.request) else LOGS


def request(*records, service="shop", scope="test", resource=None):
    signal = TRACES if isinstance(records[0], TRACES.record) else LOGS
    made = signal.request()
    group = signal.resources(made).add()
    set_attributes(group.resource, {"service.name": service} | (resource or {}))
    signal.records(signal.scopes(group).add(scope={"name": scope})).extend(records)
    return made


def one_per_request(whole):
    signal = signal_of(whole)
    for group in signal.resources(whole):
        for scoped in signal.scopes(group):
            for record in signal.records(scoped):
                single = signal.request()
                copy = signal.scopes(signal.resources(single).add(resource=group.resource)).add(scope=scoped.scope)
                signal.records(copy).append(record)
                yield single


def capture(name, fresh_ids=False):
    """The requests and the right answers. With `fresh_ids`, it can be sent again as other traces."""
    requests = [
        signal.request.FromString(path.read_bytes())
        for signal in (TRACES, LOGS)
        if (path := CAPTURES / name / f"{signal.name}.binpb").exists()
    ]
    renamed = {}
    for whole in requests if fresh_ids else ():
        for record in signal_of(whole).walk(whole):
            record.trace_id = renamed.setdefault(record.trace_id, os.urandom(16))
    return requests, json.loads((CAPTURES / name / "expected.json").read_text())


def trace_ids(*requests):
    return sorted({record.trace_id.hex() for whole in requests for record in signal_of(whole).walk(whole)})


def leaked(data, planted):
    """The planted values in `data`, written out or escaped to any depth that the captures use."""
    data = data if isinstance(data, bytes) else data.encode()
    found = []
    for value in planted:
        forms = [value]
        for _ in range(3):
            forms.append(json.dumps(forms[-1])[1:-1])
        if any(form.encode() in data for form in forms):
            found.append(value)
    return found
