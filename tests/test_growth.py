"""A run that grows record by record has the same rows as one worked out from all its records at once."""

import random

import msgspec
import pytest

from spansieve.runs.facts import Fact, FailedResult, Score, Step, Usage, distinct
from spansieve.runs.growth import GrowingRun
from spansieve.runs.run import Run
from spansieve.sampling.verdict import Verdict
from spansieve.sinks.clickhouse.ledgers import Ledger
from spansieve.sinks.clickhouse.run_rows import run_row, step_row

TRACE, LEDGER = b"t" * 16, Ledger(Verdict(True), 1.0, [])


def random_facts(rng):
    """Each run has its own mix of habits, so that some are tidy and some have every quirk."""
    odds = {name: rng.choice([0, 0, 0.05, 0.3]) for name in "deep lost twin error shown label log score roll".split()}
    operations = rng.choice(
        [["chat"], ["chat", "execute_tool"], ["chat", "execute_tool", "invoke_agent", "retrieval", None]]
    )

    def sometimes(name):
        return rng.random() < odds[name]

    facts = [Fact(b"0", b"", 1, 10_000, "shop", "root")]
    for number in range(1, rng.randint(20, 70)):
        parent = b"gone" if sometimes("lost") else rng.choice(facts).id if sometimes("deep") else b"0"
        start = rng.choice([number * 10, number * 10, rng.randrange(700)])
        fact = Fact(b"%d" % number, parent, start, start + rng.choice([0, 5, 40]), "shop", "step", sometimes("log"))
        if operation := rng.choice(operations):
            fact.step = step = Step(
                operation, "other" if sometimes("twin") else "one", request_model=rng.choice(["", "m", "n"])
            )
            if rng.random() < 0.9 if operation == "chat" else sometimes("roll"):
                step.usage = Usage(
                    rng.choice([10, 20]), 5, rng.choice([None, 3]), cost=rng.choice([0.1, 0.003, 0.1, None])
                )
            step.response_id = f"r{rng.randrange(4)}" if sometimes("twin") else rng.choice(["", f"id{number}"])
            step.user_id = rng.choice("ab") * sometimes("label")
            step.calls = [rng.randrange(30)] * rng.randrange(2)
            if operation == "execute_tool":
                step.tool_name, step.tool_call_id = rng.choice("xyz"), rng.choice(["", f"c{number}", f"c{number}"])
            else:
                step.asked = [rng.choice("xyz")] * len(step.calls)
                step.documents = rng.randrange(3) if operation == "retrieval" else None
        if sometimes("error"):
            fact.error, fact.cause, fact.is_expected = "E", rng.choice(["", "timeout", "arguments"]), rng.random() < 0.5
        if sometimes("shown"):
            fact.failed_results = [FailedResult(f"c{rng.randrange(number)}", rng.choice(["", "x"]), rng.random() < 0.5)]
        if sometimes("score"):
            fact.scores = [Score(fact.id, "task_success", rng.random(), time=start)]
        facts.append(fact)
    again = [
        msgspec.structs.replace(f, error="E", has_error_status=True, end=f.end + 9) for f in facts if sometimes("error")
    ]
    return facts + again


@pytest.mark.parametrize("block", range(6))
def test_growing_gives_the_same_rows(block):
    local_updates = 0
    for seed in range(50 * block, 50 * block + 50):
        rng = random.Random(seed)
        facts = random_facts(rng)
        if rng.random() < 0.5:
            rng.shuffle(facts)
        growing, steps, done = GrowingRun(TRACE, large=5), {}, 0
        while done < len(facts):
            growing.add(facts[done : (done := done + rng.choice([1, 1, 3]))])
            steps |= {entry.fact.id: step_row(growing.run, entry, 1.0) for entry in growing.changed_steps()}
            whole = Run(TRACE, distinct(facts[:done]))
            assert steps == {entry.fact.id: step_row(whole, entry, 1.0) for entry in whole.entries}, seed
            if whole.is_genai:
                assert run_row(growing.run, LEDGER) == run_row(whole, LEDGER), seed
            assert (growing.run.must_keep, growing.run.most_repeats) == (whole.must_keep, whole.most_repeats), seed
            local_updates += len(growing.run.facts) < len(whole.facts)
    assert local_updates > 50
