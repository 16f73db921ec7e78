"""A decision about a trace, and OpenTelemetry's consistent probability sampling behind its weight."""

import re

import msgspec

# Randomness and thresholds have 56 bits. A trace is kept when its randomness is at or above the threshold.
SPACE = 1 << 56

ERROR = "error"
UNSCANNED = "unscanned"
UNTRACED = "untraced"

_OT_MEMBER = re.compile(r"(?:^|,)\s*ot=([^,]*)")
_THRESHOLD = re.compile(r"(?:^|;)th:([0-9a-f]{1,14})\s*(?:;|$)")
_RANDOMNESS = re.compile(r"(?:^|;)rv:([0-9a-f]{14})\s*(?:;|$)")


class Verdict(msgspec.Struct, array_like=True, frozen=True):
    """Stored as a MessagePack array. A new field goes last, with a default."""

    kept: bool
    # The policy that kept or dropped it. Empty when none applied.
    reason: str = ""
    threshold: int = 0
    # Set when the decision drew on something other than the trace's own randomness.
    randomness: int | None = None
    # Some of its records had left the spool before it was kept.
    partial: bool = False

    def weigh(self, trace_state: str) -> tuple[float, str]:
        """How many traces this one stands for, and its trace state with `ot=th` to match."""
        member = _OT_MEMBER.search(trace_state)
        fields = member[1] if member else ""
        upstream = _THRESHOLD.search(fields)
        incoming = int(upstream[1].ljust(14, "0"), 16) if upstream else 0
        threshold, replaced = max(incoming, self.threshold), {}
        if self.randomness is not None and self.threshold:
            # Independent draws multiply. The randomness is scaled so that it still clears the threshold.
            threshold = min(SPACE - (SPACE - incoming) * (SPACE - self.threshold) // SPACE, SPACE - 1)
            scaled = (self.randomness - self.threshold) * (SPACE - threshold) // (SPACE - self.threshold)
            replaced["rv"] = f"{threshold + scaled:014x}"
        replaced["th"] = f"{threshold:014x}".rstrip("0") or "0"
        kept = [field for field in fields.strip().split(";") if field and field.partition(":")[0] not in replaced]
        ours = "ot=" + ";".join([*(f"{key}:{value}" for key, value in replaced.items()), *kept])
        others = _OT_MEMBER.sub("", trace_state).strip(", ")
        return round(SPACE / (SPACE - threshold), 9), f"{ours},{others}" if others else ours


def threshold_of(percentage: float) -> int:
    return SPACE - round(SPACE * percentage / 100)


def explicit_randomness(trace_state: str) -> int | None:
    member = _OT_MEMBER.search(trace_state)
    value = _RANDOMNESS.search(member[1]) if member else None
    return int(value[1], 16) if value else None
