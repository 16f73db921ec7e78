"""Numbers and pseudonyms as people read them, on a page or in a terminal. A missing number is a dash."""

import re

MARKER = re.compile(r"(<[A-Z][A-Z0-9_]*(?::[\w/.+:-]{0,60}[0-9a-f]{16})?>)")
MISSING = "–"


def short_marker(marker: str) -> str:
    return re.sub(r"([0-9a-f]{4})[0-9a-f]{12}>", r"\1>", marker)


def shortened(text: str) -> str:
    return MARKER.sub(lambda match: short_marker(match[0]), text)


def usd(value: float | None) -> str:
    if value is None:
        return MISSING
    digits = 2 if abs(value) >= 1 or not value else 4 if abs(value) >= 0.001 else 6
    return f"{'-' * (value < 0)}${abs(value):,.{digits}f}"


def rate(value: float | None) -> str:
    return MISSING if value is None else f"{value:.1%}"


def seconds(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value * 1000:.0f} ms" if abs(value) < 1 else f"{value:,.1f} s"


def count(value: float | None) -> str:
    return MISSING if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


BY_UNIT = {"usd": usd, "rate": rate, "seconds": seconds, "count": count}

# The dashboard's rows: heading, key, unit, and the key of its coverage.
MEASURES = (
    ("Runs", "runs", "count", ""),
    ("Task success", "success_rate", "rate", "success_coverage"),
    ("Runs with an error", "error_rate", "rate", ""),
    ("Abandoned", "abandoned_rate", "rate", "abandoned_coverage"),
    ("Timed out", "timed_out_rate", "rate", ""),
    ("Human takeover", "takeover_rate", "rate", "takeover_coverage"),
    ("Edited after takeover", "edit_rate", "rate", ""),
    ("Cost, total", "cost_usd", "usd", ""),
    ("Runs with unpriced calls", "unpriced_runs", "count", ""),
    *((f"Cost per run, {rank.upper()}", f"cost_{rank}", "usd", "") for rank in ("p50", "p95", "p99")),
    *((f"Latency, {rank.upper()}", f"seconds_{rank}", "seconds", "") for rank in ("p50", "p95", "p99")),
    ("Tools' share of latency", "tool_share", "rate", ""),
)

_REASONS = {
    "error": "a step failed",
    "unscanned": "a value that could not be read may hide a failure",
    "tool_loop": "the same call, again and again",
    "cut_off": "the answer was cut off or filtered",
    "failing_score": "a score failed it",
    "first_runs": "among the first of its minute",
    "baseline": "in the random sample",
    "": "dropped: counted, with no content stored",
}


def why_kept(reason: str) -> str:
    return _REASONS.get(reason, f"the policy {reason} matched")
