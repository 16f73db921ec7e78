"""Answers in a terminal."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec
from rich.text import Text

from spansieve.base.json_values import dumps, structure
from spansieve.cli.terminal import console, inert, table
from spansieve.query import formats as f

if TYPE_CHECKING:
    from spansieve.replay import GateResult, JudgeResult, StepResult

Row = dict[str, Any]


def _print(text: str, style: str = "", indent: int = 0) -> None:
    line = Text("\n".join(" " * indent + part for part in inert(f.shortened(text)).split("\n")), style)
    line.highlight_regex(r"<[A-Z_]+(?::[\w/.+:-]+)?>", "yellow")
    console().print(line, soft_wrap=True)


def as_json(answer: Any) -> None:
    """As ASCII, so that no control character of a trace reaches the terminal."""
    print(json.dumps(msgspec.to_builtins(answer), indent=2))


def runs(rows: list[Row]) -> None:
    cells = [
        (
            r["trace_id"],
            r["time"],
            r["service"],
            r["version"],
            r["model_calls"],
            f.usd(r["cost_usd"]),
            f.seconds(r["seconds"]),
            r["cause"],
            r["keep_reason"] or "dropped",
        )
        for r in rows
    ]
    headings = ("Trace", "Time", "Service", "Version", "Turns", "Cost", "Took", "Likely cause", "Kept for")
    console().print(table(headings, cells, ("Turns", "Cost", "Took")) if rows else "No run matches.")


def conversations(rows: list[Row]) -> None:
    cells = [
        (r["conversation_id"], r["time"], r["service"], r["runs"], r["failed"], f.usd(r["cost_usd"])) for r in rows
    ]
    headings = ("Conversation", "Last run", "Service", "Runs", "Failed", "Cost")
    console().print(table(headings, cells, headings[3:]) if rows else "No conversation matches.")


def run(detail: Row) -> None:
    tokens = f"{f.count(detail['input_tokens'])} tokens in, {f.count(detail['output_tokens'])} out"
    _print(f"{detail['name']}  {detail['service']} {detail['version']}  {detail['time']}", "bold")
    _print(f"{f.seconds(detail['seconds'])}, {tokens}, {f.usd(detail['cost_usd'])}")
    _print(
        "Kept: " * detail["kept"]
        + f.why_kept(detail["keep_reason"])
        + ", but some spans had expired" * detail["partial"]
    )
    for cause in detail["diagnosis"]:
        _print(f"Likely cause ({cause['area']}): {cause['summary']}", "red")
        for item in cause["evidence"]:
            _print(f"{item['name']} {item['arguments']} {item['detail']}", indent=2)
    for score in detail["score_details"]:
        _print(f"Score {score['name']}: {score['label'] or score['value']} {score['explanation']}")
    _print("")
    for step in detail["steps"]:
        usage = (
            f"  {f.count(step['input_tokens'])} in, {f.count(step['output_tokens'])} out  {f.usd(step['cost_usd'])}"
            if step.get("input_tokens")
            else ""
        )
        indent = 2 * min(step["depth"], 20)
        _print(
            f"{step['name']}  {f.seconds(step['seconds'])}{usage}  {step['error']}",
            "bold red" if step["error"] else "bold",
            indent,
        )
        for label, value in _content(step):
            _print(f"{label}: {text if isinstance(text := structure(value), str) else dumps(text)}", indent=indent + 2)


def _content(step: Row) -> Iterator[tuple[str, Any]]:
    if messages := step.get("messages"):
        if messages["resent"]:
            yield "history", f"{messages['resent']} messages sent again"
        else:
            yield from (("system", part.get("content", part)) for part in messages["system"])
        for message in messages["input"][messages["resent"] :] + messages["output"]:
            for part in message["parts"]:
                label = (
                    f"{message['role']} calls {part.get('name')}" if part["type"] == "tool_call" else message["role"]
                )
                yield label, part.get("content", part.get("arguments", part.get("response", part)))
        yield from (("cut off", text) for text in messages["cut_off"].values())
    yield from ((key, step[key]) for key in ("arguments", "result", "query", "documents") if step.get(key) is not None)
    yield from ((raised["type"], raised["message"]) for raised in step.get("exceptions", ()))


def report(data: Row) -> None:
    if not data["slices"]:
        return runs([])

    def cell(row: Row, key: str, unit: str, coverage: str) -> str:
        return f.BY_UNIT[unit](row[key]) + (
            f" ({row[coverage]:.0%} scored)" if coverage and row[key] is not None else ""
        )

    names = [row["slice"] or ("(none)" if data["by"] else "All runs") for row in data["slices"]]
    rows = [(title, *(cell(row, *rest) for row in data["slices"])) for title, *rest in f.MEASURES]
    console().print(table(("", *names), rows, names), "")
    rates = ("failure_rate", "bad_argument_rate", "retry_rate")
    tools = [(t["tool"], t["slice"], f.count(t["calls"]), *(f.rate(t[key]) for key in rates)) for t in data["tools"]]
    headings = ("Tool", data["by"].title(), "Calls", "Failed", "Bad arguments", "Retries")
    console().print(table(headings, tools, headings[2:]), "\nCostliest runs")
    runs(data["costliest"])


def comparison(data: Row) -> None:
    rows = []
    for row in data["measures"]:
        show = f.BY_UNIT[row["unit"]]
        rows.append(
            (
                row["measure"],
                *(show(row[key]) for key in ("a", "b", "difference")),
                f"{show(row['low'])} to {show(row['high'])}",
                "clear" * row["is_clear"],
            )
        )
    headings = ("Mean per run", f"A ({data['a_runs']:,})", f"B ({data['b_runs']:,})", "B - A", "95% interval", "")
    console().print(
        table(headings, rows, headings[1:5])
        if rows
        else f"Nothing to compare: A has {data['a_runs']} runs and B has {data['b_runs']}."
    )


def scored(answer: Row) -> None:
    _print(f"Scored {answer['trace_id']}.")


def audit(rows: list[Row]) -> None:
    cells = [
        (r["time"], r["who"], r["action"], " ".join(r["trace_ids"][:3]) + " ..." * (len(r["trace_ids"]) > 3))
        for r in rows
    ]
    console().print(table(("Time", "Who", "Action", "Traces"), cells))


def replayed(steps: list["StepResult"]) -> None:
    for step in steps:
        outcomes = Counter(item.outcome for item in step.tries)
        rates = (
            f"{outcome} {count}/{len(step.tries)}" if len(step.tries) > 1 else outcome
            for outcome, count in outcomes.most_common()
        )
        _print(f"step {step.number}: {', '.join(rates)}", "green" if outcomes.keys() == {"same"} else "red")
        lines = [f"recorded:  {step.recorded}"] if outcomes.keys() - {"same", "error"} else []
        for item in step.tries:
            lines += [f"candidate: {item.answer}"] * (item.outcome not in ("same", "error")) + item.details
        for line in dict.fromkeys(lines):
            _print(line[:500], indent=2)


def gated(gate: "GateResult") -> None:
    for result in gate.results:
        if result.status != "passed":
            _print(
                f"{result.status}: {result.case.trace_id} {result.case.name}",
                "green" if result.status == "fixed" else "red",
            )
            for reason in result.reasons:
                _print(reason, indent=2)
    counts = ", ".join(
        f"{count} {status}" for status, count in Counter(result.status for result in gate.results).items()
    )
    verdict = "ERROR" if gate.count("error") else "PASSED" if gate.passed else "FAILED"
    _print(f"{verdict}: {counts}. Pass rate {f.rate(gate.pass_rate)}, needs {f.rate(gate.min_pass_rate)}.", "bold")


def judged(result: "JudgeResult") -> None:
    for error in result.errors:
        _print(f"error: {error}", "red")
    _print(
        f"Scored {result.scored} runs, {result.failing} of them failing. Left out: {result.already_scored} already "
        f"scored, {result.without_content} without content, {result.over_budget} over the budget."
    )


def datasets(rows: list[Row]) -> None:
    cells = [
        (row["name"], row["cases"], " ".join(f"{key}={value}" for key, value in (row["filter"] or {}).items()))
        for row in rows
    ]
    console().print(table(("Dataset", "Cases", "Collects"), cells, ["Cases"]) if rows else "There are no datasets.")
