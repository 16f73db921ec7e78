"""The rows without content: one for a run, one for each of its steps and one for each score."""

from collections.abc import Iterator

import msgspec

from spansieve.runs.counting import Entry
from spansieve.runs.diagnosis import diagnose
from spansieve.runs.facts import Fact, Usage
from spansieve.runs.run import Run, as_number, is_failing
from spansieve.runs.tools import ToolUse
from spansieve.sample.verdict import Verdict
from spansieve.spool.pieces import is_trace_id
from spansieve.store.content_rows import Row


class Ledger(msgspec.Struct, array_like=True):
    """Stored with a run, so that a late arrival can recompute it after it has left the spool."""

    verdict: Verdict
    arrived: float
    facts: list[Fact]


unpack_ledger = msgspec.json.Decoder(Ledger).decode
_NO_USAGE = Usage()
OUTCOMES = {
    "TaskSuccess": "task_success",
    "HumanTakeover": "human_takeover",
    "HumanEdit": "human_edit",
    "Abandoned": "abandoned",
}


def _usage(usage: Usage) -> Row:
    return {
        "InputTokens": usage.input,
        "OutputTokens": usage.output,
        "CacheReadTokens": usage.cache_read,
        "CacheWriteTokens": usage.cache_write,
        "ReasoningTokens": usage.reasoning,
        "CostUsd": usage.cost,
    }


def step_row(run: Run, entry: Entry, arrived: float) -> Row:
    fact, step = entry.fact, entry.step
    return {
        "Timestamp": fact.start or int(arrived * 1e9),
        "TraceId": run.trace_id.hex(),
        "SpanId": fact.id.hex(),
        "ParentSpanId": fact.parent.hex(),
        "ServiceName": fact.service,
        "SpanName": fact.name,
        "Duration": fact.end - fact.start if fact.start else 0,
        "Operation": step.operation,
        "Provider": step.provider,
        "Model": entry.model or step.response_model,
        "ResponseModel": step.response_model,
        "ResponseId": step.response_id,
        "ConversationId": step.conversation_id or run.conversation_id,
        "UserId": step.user_id or run.user_id,
        "AgentName": step.agent_name,
        "ToolName": step.tool_name,
        "ToolCallId": step.tool_call_id,
        "Version": step.version or run.version,
        "Cohort": step.cohort or run.cohort,
        "IsModelCall": entry.is_model_call,
        "IsToolCall": entry.is_tool_call,
        **_usage(entry.usage or _NO_USAGE),
        "FinishReasons": step.finish_reasons,
        "Documents": step.documents,
        "HasError": bool(entry.error),
        "ErrorType": entry.error,
        "ReceivedAt": int(arrived),
        "IsEcho": entry.is_echo,
    }


def run_row(run: Run, verdict: Verdict, arrived: float) -> Row:
    models = (entry.model or entry.step.response_model for entry in run.entries if entry.is_model_call)
    facts = [_without_explanations(fact) if fact.scores else fact for fact in run.facts.values()]
    return {
        "Timestamp": run.start or int(arrived * 1e9),
        "TraceId": run.trace_id.hex(),
        "ServiceName": run.entries[0].fact.service,
        "Name": run.head.name,
        "Duration": run.duration,
        "ConversationId": run.conversation_id,
        "UserId": run.user_id,
        "AgentName": run.label("agent_name"),
        "Version": run.version,
        "Cohort": run.cohort,
        "Models": [model for model in dict.fromkeys(models) if model],
        "Spans": len(run.spans),
        "ModelCalls": sum(entry.is_model_call for entry in run.entries),
        "ToolCalls": sum(entry.is_tool_call for entry in run.entries),
        "ToolErrors": run.tool_errors,
        **_usage(run.usage),
        "PricedCostUsd": run.priced_cost,
        "UnpricedCalls": run.unpriced_calls,
        "HasError": run.has_error,
        **_analysis(run),
        "Kept": verdict.kept,
        "KeepReason": verdict.reason if verdict.kept else "",
        "Weight": verdict.weigh(run.head.trace_state)[0] if verdict.kept else 0.0,
        "Partial": verdict.partial,
        "ReceivedAt": int(arrived),
        "Ledger": msgspec.json.encode(Ledger(verdict, arrived, facts)).decode(),
    }


def _analysis(run: Run) -> Row:
    """What the dashboard needs of the steps and scores, so that it reads one table."""
    tools: dict[str, list[ToolUse]] = {}
    for use in run.tool_uses:
        tools.setdefault(use.name, []).append(use)
    found = [entry.step.documents for entry in run.entries if entry.step.documents is not None]
    scores = run.latest_scores
    row: Row = {
        "Tools.Name": list(tools),
        "Tools.Calls": [len(uses) for uses in tools.values()],
        "Tools.Errors": [sum(use.failed for use in uses) for uses in tools.values()],
        "Tools.BadArguments": [sum(use.has_bad_arguments for use in uses) for uses in tools.values()],
        "Tools.Retries": [sum(use.is_retry for use in uses) for uses in tools.values()],
        "ToolDuration": run.tool_duration,
        "Retrievals": len(found),
        "RetrievalHits": sum(map(bool, found)),
        "TimedOut": run.timed_out,
        "Cause": next((cause.name for cause in diagnose(run)), ""),
        "Scores": {name: as_number(score) for name, score in scores.items()},
        "HasFailingScore": any(map(is_failing, scores.values())),
    }
    for column, name in OUTCOMES.items():
        score = scores.get(name)
        row |= {
            column: score and min(max(as_number(score), 0.0), 1.0),
            f"{column}Weight": score.weight if score else 0.0,
        }
    return row


def _without_explanations(fact: Fact) -> Fact:
    return msgspec.structs.replace(fact, scores=[msgspec.structs.replace(s, explanation="") for s in fact.scores])


def score_rows(run: Run, scored: list[Fact], now: float) -> Iterator[Row]:
    """A score can reach two traces: its sender's, and that of the response it names. The second wins."""
    responses = {entry.step.response_id: entry.fact for entry in run.entries if entry.step.response_id}
    has_trace = is_trace_id(run.trace_id)
    for fact in scored:
        for score in fact.scores:
            target = responses.get(score.response_id)
            about = target or fact
            yield {
                "Timestamp": score.time or int(now * 1e9),
                "ScoreId": score.id.hex(),
                "TraceId": run.trace_id.hex() if has_trace else "",
                "SpanId": (about.parent if about.is_log else about.id).hex(),
                "ResponseId": score.response_id,
                "ConversationId": score.conversation_id,
                "Name": score.name,
                "Value": score.value,
                "Label": score.label,
                "Explanation": score.explanation,
                "IsFailing": is_failing(score),
                "Weight": score.weight,
                "ReceivedAt": int(now),
                "Revision": has_trace + (target is not None),
            }
