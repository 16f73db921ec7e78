"""Errors first, then the policies."""

from collections.abc import Sequence

from spansieve.sampling.config import PolicyConfig
from spansieve.sampling.policies import Trace, build
from spansieve.sampling.verdict import ERROR, UNSCANNED, Verdict


class Sampler:
    def __init__(self, policies: Sequence[PolicyConfig]) -> None:
        self._drops = [(policy.title, build(policy)) for policy in policies if policy.type == "drop"]
        self._keeps = [(policy.title, build(policy)) for policy in policies if policy.type != "drop"]

    def decide(self, trace: Trace) -> Verdict:
        """Of the policies that keep a trace, the likeliest sets its weight and is named as the reason."""
        if trace.run.must_keep:
            return Verdict(True, ERROR)
        if any(fact.is_unread for fact in trace.run.facts.values()):
            return Verdict(True, UNSCANNED)
        for name, policy in self._drops:
            if policy(trace):
                return Verdict(False, name)
        verdict = Verdict(False)
        for name, policy in self._keeps:
            if (chance := policy(trace)) and (not verdict.kept or chance.threshold < verdict.threshold):
                verdict = Verdict(True, name, *chance)
                if not chance.threshold:
                    break
        return verdict
