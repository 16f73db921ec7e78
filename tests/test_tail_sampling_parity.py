"""Policies without randomness or rates choose the same healthy traces as the Collector's `tail_sampling`."""

import json
import random
from functools import partial

import pytest

from harness import otlp
from harness.processes import STOCK_COLLECTOR, export, free_address
from harness.runs import clean, run_of, span_reader
from spansieve.otlp.signals import TRACES
from spansieve.sampling.config import SamplingConfig
from spansieve.sampling.policies import Trace
from spansieve.sampling.sampler import Sampler

MS = 10**6
START = 1_800_000_000 * 10**9


def policy(kind, **settings):
    return {"type": kind} | ({kind: settings} if settings else {})


def named(*policies):
    return [{"name": f"{item['type']}-{index}"} | item for index, item in enumerate(policies)]


def all_of(*members):
    return policy("and", and_sub_policy=named(*members))


def negated(member):
    return policy("not", not_sub_policy=named(member)[0])


def drop(*members):
    return policy("drop", drop_sub_policy=named(*members))


def ottl(*conditions, context="span"):
    return policy("ottl_condition", error_mode="ignore", **{context: list(conditions)})


number = partial(policy, "numeric_attribute", key="items")
route = partial(policy, "string_attribute", key="route")
flag = partial(policy, "boolean_attribute", key="cached")
ALWAYS = policy("always_sample")
SLOW = policy("latency", threshold_ms=500)
LARGE = policy("span_count", min_spans=3)
CART = route(values=["/cart"])
NOT_CART = route(values=["/cart"], invert_match=True)

CASES = {
    "always": [ALWAYS],
    "latency": [SLOW],
    "latency-range": [policy("latency", threshold_ms=100, upper_threshold_ms=500)],
    "latency-upper-only": [policy("latency", upper_threshold_ms=500)],
    "status-ok": [policy("status_code", status_codes=["OK"])],
    "status-unset": [policy("status_code", status_codes=["UNSET", "ERROR"])],
    "number-range": [number(min_value=5, max_value=10)],
    "number-min": [number(min_value=10)],
    "number-max": [number(max_value=5)],
    "number-negative": [number(min_value=-3, max_value=-1)],
    "number-inverted": [number(min_value=5, max_value=10, invert_match=True)],
    "string": [route(values=["/cart", "/health"])],
    "string-empty": [route(values=["", "/cart"])],
    "string-resource": [policy("string_attribute", key="region", values=["eu"])],
    "string-inverted": [NOT_CART],
    "string-resource-inverted": [policy("string_attribute", key="region", values=["eu"], invert_match=True)],
    "regex": [route(values=[r"^/cart/\d+$", "ealt"], enabled_regex_matching=True)],
    "regex-any": [route(values=[".*"], enabled_regex_matching=True)],
    "regex-inverted": [route(values=["cart"], enabled_regex_matching=True, invert_match=True)],
    "true": [flag(value=True)],
    "false": [flag(value=False)],
    "true-inverted": [flag(value=True, invert_match=True)],
    "span-count": [LARGE],
    "span-count-range": [policy("span_count", min_spans=2, max_spans=3)],
    "trace-state": [policy("trace_state", key="tier", values=["gold", "silver"])],
    "trace-flags": [policy("trace_flags")],
    "ottl-equal": [ottl('span.attributes["route"] == "/cart"', 'span.name == "pay"')],
    "ottl-unequal": [ottl('span.attributes["route"] != "/cart"')],
    "ottl-order": [ottl('span.attributes["items"] >= 7.5 or span.attributes["items"] < 0')],
    "ottl-nil": [ottl('span.attributes["cached"] != nil and not (span.attributes["cached"] == true)')],
    "ottl-match": [ottl('IsMatch(span.attributes["route"], "^/cart/") or IsMatch(span.attributes["items"], "^1")')],
    "ottl-resource": [ottl('resource.attributes["region"] == "eu" and span.kind == SPAN_KIND_SERVER')],
    "ottl-status": [ottl("span.status.code == STATUS_CODE_OK")],
    "ottl-no-context": [ottl('attributes["route"] == "/cart" and name != "pay"')],
    "ottl-event": [ottl('spanevent.name == "retry" and spanevent.attributes["attempt"] > 1', context="spanevent")],
    "either": [SLOW, CART],
    "either-inverted": [SLOW, NOT_CART],
    "and": [all_of(SLOW, LARGE, CART)],
    "and-inverted": [all_of(SLOW, NOT_CART)],
    "and-inverted-or": [all_of(SLOW, NOT_CART), LARGE],
    "not": [negated(SLOW)],
    "not-inverted": [negated(NOT_CART)],
    "not-or": [negated(SLOW), CART],
    "and-not": [all_of(LARGE, negated(CART))],
    "drop": [ALWAYS, drop(CART)],
    "drop-both": [drop(CART, SLOW), LARGE],
    "drop-inverted": [ALWAYS, drop(NOT_CART)],
}

# The values sit on and beside the policies' bounds, and some are of the wrong type.
VALUES = {
    "items": [-4, -3, -1, 0, 4, 5, 7, 10, 11, 7.5, "7"],
    "route": ["/cart", "/cart/12", "/health", "/Cart", "", 3],
    "cached": [True, False, "true", 1],
}
DURATIONS = [0, MS // 2, 100 * MS, 100 * MS + 1, 101 * MS, 500 * MS, 500 * MS + MS // 2, 501 * MS, 2000 * MS]
STATES = ["", "", "", "tier=gold", "tier=iron", "shop=1,tier=silver", "shop=gold", "shop=1, tier=gold"]


def some_attributes(rng, share):
    return {key: rng.choice(values) for key, values in VALUES.items() if rng.random() < share}


def healthy_trace(rng):
    """One request for each span, since each has a resource of its own."""
    trace_id, root_id = rng.randbytes(16), rng.randbytes(8)
    requests = []
    for index in range(rng.randint(1, 4)):
        start = START + rng.choice([0, 0, 0, 400 * MS])
        span = otlp.span(
            trace_id,
            rng.choice(["browse", "search", "pay"]),
            some_attributes(rng, 0.5),
            span_id=rng.randbytes(8) if index else root_id,
            parent=root_id if index else b"",
            events=[(rng.choice(["retry", "hit"]), {"attempt": rng.randint(1, 2)}) for _ in range(rng.randint(0, 1))],
            start=start,
            end=start + rng.choice(DURATIONS),
            kind=rng.randint(1, 3),
            status={"code": rng.randint(0, 1)},
            flags=rng.choice([0, 1, 256, 257]),
            trace_state=rng.choice(STATES),
        )
        resource = {"region": rng.choice(["eu", "us", "ap"])} | some_attributes(rng, 0.1)
        requests.append(otlp.request(span, resource=resource))
    return requests


@pytest.fixture(scope="module")
def traces():
    rng = random.Random(7)
    return [healthy_trace(rng) for _ in range(400)]


@pytest.fixture(scope="module")
def ours(traces):
    made = []
    for requests in traces:
        bodies = [piece.body for request in requests for piece in clean(request).pieces]
        made.append(Trace(run_of(*requests), 0.0, span_reader(bodies)))
    return made


@pytest.fixture(scope="module")
def theirs(launch_shared, tmp_path_factory, traces):
    """For each case, the ids of the traces that the real processor keeps."""
    folder, address = tmp_path_factory.mktemp("kept"), free_address()
    # Nothing is decided by the clock: the processor decides all that it holds when it shuts down.
    samplers = {f"tail_sampling/{name}": {"decision_wait": "1h", "num_traces": 1000} for name in CASES}
    for name, policies in CASES.items():
        samplers[f"tail_sampling/{name}"]["policies"] = named(*policies)
    config = {
        "receivers": {"otlp": {"protocols": {"grpc": {"endpoint": address}}}},
        "processors": samplers,
        "exporters": {f"file/{name}": {"path": str(folder / name)} for name in CASES},
        "service": {
            "pipelines": {
                f"traces/{name}": {
                    "receivers": ["otlp"],
                    "processors": [f"tail_sampling/{name}"],
                    "exporters": [f"file/{name}"],
                }
                for name in CASES
            }
        },
    }
    collector = launch_shared.collector(config, binary=STOCK_COLLECTOR)
    groups = [group for requests in traces for request in requests for group in request.resource_spans]
    export(address, TRACES.request(resource_spans=groups))
    assert collector.stop() == 0, collector.output
    return {
        name: {
            span["traceId"]
            for line in (folder / name).read_text().splitlines()
            for group in json.loads(line)["resourceSpans"]
            for scope in group["scopeSpans"]
            for span in scope["spans"]
        }
        for name in CASES
    }


def outlasts_the_upper_bound(trace):
    """The Collector tests the duration after each span, so its choice depends on their order. Ours does not."""
    return trace.run.duration >= 501 * MS


def has_a_resource_route_without_text(trace):
    """On a resource, though not on a span, the Collector tries a pattern on "" if the value is empty or no string."""
    return trace.has(lambda resource, *_: "route" in resource and not resource.values["route"].string_value)


# Where the Collector keeps more than we do, with what each such trace looks like.
DIFFERENCES = {
    "latency-range": outlasts_the_upper_bound,
    "latency-upper-only": outlasts_the_upper_bound,
    "regex-any": has_a_resource_route_without_text,
}


def kept_by_us(case, traces):
    sampler = Sampler(SamplingConfig(policies=named(*CASES[case])).policies)
    return {trace.run.trace_id.hex() for trace in traces if sampler.decide(trace).kept}


@pytest.mark.parametrize("case", [case for case in CASES if case not in DIFFERENCES])
def test_the_same_traces_are_kept(case, ours, theirs):
    kept = kept_by_us(case, ours)

    assert kept == theirs[case]
    assert len(kept) == len(ours) if case == "always" else 0 < len(kept) < len(ours)


@pytest.mark.parametrize("case", DIFFERENCES)
def test_a_known_difference_is_the_only_one(case, ours, theirs):
    kept = kept_by_us(case, ours)

    assert set() < kept < theirs[case]
    assert theirs[case] - kept <= {trace.run.trace_id.hex() for trace in ours if DIFFERENCES[case](trace)}
