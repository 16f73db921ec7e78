"""The facts of one coalesced, redacted record."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import msgspec
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from spansieve.base.json_values import MalformedError, structure, unwrapped
from spansieve.coalesce import fields
from spansieve.coalesce.coalescer import tokens
from spansieve.coalesce.messages import finish_reason, to_message
from spansieve.coalesce.source import Source
from spansieve.otlp import semconv as sc
from spansieve.otlp.pairs import Values
from spansieve.otlp.values import to_python
from spansieve.runs import failures
from spansieve.runs.expected import ExpectedError
from spansieve.runs.facts import Fact, Score, Step, Usage
from spansieve.runs.prices import Prices

TOOL_MESSAGE_EVENT = "gen_ai.tool.message"
# ClickHouse's last instant, in the year 2262.
MAX_TIME = 2**63 - 1
# Facts hold no content, whatever a sender puts in a name.
_MAX_LABEL = 256
_USAGE_KEYS = (
    sc.INPUT_TOKENS,
    sc.OUTPUT_TOKENS,
    sc.CACHE_READ_TOKENS,
    sc.CACHE_WRITE_TOKENS,
    sc.REASONING_TOKENS,
)
_CANONICAL = msgspec.json.Encoder(enc_hook=str, order="sorted").encode


class Extractor:
    def __init__(self, prices: Prices, expected_errors: Sequence[ExpectedError]) -> None:
        self._prices = prices
        self._expected_errors = expected_errors

    def outline(self, source: Source, record_id: bytes) -> Fact:
        """What can be said of any record, without reading its content."""
        record = source.record
        service = source.resource.text(sc.SERVICE_NAME)[:_MAX_LABEL]
        if not source.is_span:
            time = min(record.time_unix_nano or record.observed_time_unix_nano, MAX_TIME)
            return Fact(record_id, record.span_id, time, time, service, source.name[:_MAX_LABEL], is_log=True)
        start = min(record.start_time_unix_nano, MAX_TIME)
        end, name = max(start, min(record.end_time_unix_nano, MAX_TIME)), record.name[:_MAX_LABEL]
        fact = Fact(record_id, record.parent_span_id, start, end, service, name, trace_state=record.trace_state)
        if record.HasField("status") and record.status.code == Status.STATUS_CODE_ERROR:
            fact.error, fact.has_error_status = failures.UNKNOWN, True
        return fact

    def fill(self, fact: Fact, source: Source, is_genai: bool) -> bool:
        """Returns True. If it fails half way, the fact keeps what it has by then."""
        if source.is_span:
            self._fill_span(fact, source, is_genai)
        else:
            self._fill_log(fact, source)
        return True

    def _fill_span(self, fact: Fact, source: Source, is_genai: bool) -> None:
        span, attributes, start = source.record, source.attributes, fact.start
        fact.error = failures.span_error(source, fact.has_error_status)[:_MAX_LABEL]
        for place, (name, values) in enumerate(source.events):
            if name == sc.EVALUATION_EVENT:
                _add_score(fact, span.trace_id, Values(values), span.events[place].time_unix_nano or start)
        if is_genai:
            self._add_step(fact, source)
            _add_score(fact, span.trace_id, attributes, start)
        if fact.error:
            raised = (values.get("exception.message") for _, values in source.events)
            self._explain(fact, attributes, [span.status.message, *raised, attributes.get(sc.TOOL_RESULT)])

    def _fill_log(self, fact: Fact, source: Source) -> None:
        record, attributes, name = source.record, source.attributes, source.name
        fact.error = failures.log_error(source)[:_MAX_LABEL]
        if name == sc.DETAILS_EVENT:
            self._add_step(fact, source)
        elif name == sc.EVALUATION_EVENT:
            _add_score(fact, record.trace_id, attributes, fact.start)
        elif name == TOOL_MESSAGE_EVENT:
            body = structure(to_python(record.body))
            message = to_message((body if isinstance(body, dict) else {"content": body}) | {"role": "tool"}, "tool")
            fact.failed_results = failures.failed_results([message], True, self._expected(fact))
        if fact.error:
            self._explain(fact, attributes, [to_python(record.body), attributes.get("exception.message")])

    def _expected(self, fact: Fact) -> failures.Expected:
        return lambda **found: any(
            rule.matches(service=fact.service, span=fact.name, **found) for rule in self._expected_errors
        )

    def _explain(self, fact: Fact, attributes: Values, messages: list[Any]) -> None:
        is_tool = attributes.text(sc.OPERATION) == sc.EXECUTE_TOOL
        message = "\n".join(str(message) for message in messages if message)
        fact.cause = failures.cause_of(f"{fact.error} {message}")
        fact.is_expected = self._expected(fact)(
            tool=attributes.text(sc.TOOL_NAME) if is_tool else "",
            error_type=fact.error,
            arguments=attributes.get(sc.TOOL_ARGUMENTS) if is_tool else "",
            message=message,
        )

    def _add_step(self, fact: Fact, source: Source) -> None:
        attributes, values = source.attributes, source.attributes.values

        def label(key: str) -> str:
            if (value := values.get(key)) is None:
                return ""
            return (value if isinstance(value, str) else _read(attributes, key, fields.text) or "")[:_MAX_LABEL]

        reasons = _read(attributes, sc.FINISH_REASONS, fields.finish_reasons) or ()
        fact.step = step = Step(
            operation=label(sc.OPERATION) or (sc.CHAT if fact.is_log else ""),
            scope=source.scope[:_MAX_LABEL],
            provider=label(sc.PROVIDER),
            request_model=label(sc.REQUEST_MODEL),
            response_model=label(sc.RESPONSE_MODEL),
            response_id=label(sc.RESPONSE_ID),
            finish_reasons=[reason[:_MAX_LABEL] for reason in reasons],
            conversation_id=label(sc.CONVERSATION_ID),
            user_id=label(sc.USER_ID),
            agent_name=label(sc.AGENT_NAME),
            version=label(sc.VERSION) or source.resource.text("service.version")[:_MAX_LABEL],
            cohort=label(sc.COHORT),
        )
        usage = Usage(*(tokens(attributes, key) for key in _USAGE_KEYS))
        if usage.input or usage.output:
            usage.cost = self._prices.cost(step, usage, fact.start)
            step.usage = usage
        if step.operation == sc.EXECUTE_TOOL:
            step.tool_name, step.tool_call_id = label(sc.TOOL_NAME), label(sc.TOOL_CALL_ID)
            if sc.TOOL_ARGUMENTS in attributes:
                step.calls = [_call_hash(step.tool_name, attributes.get(sc.TOOL_ARGUMENTS))]
            return
        if isinstance(documents := structure(attributes.get(sc.RETRIEVAL_DOCUMENTS)), list):
            step.documents = len(documents)
        elif documents is None and sc.RETRIEVAL_QUERY in attributes and not fact.error:
            step.documents = 0  # a flattened list that is empty leaves no key
        self._read_messages(fact, step, attributes)

    def _read_messages(self, fact: Fact, step: Step, attributes: Values) -> None:
        answers = list(failures.newest_first(attributes.get(sc.OUTPUT_MESSAGES)))
        calls = [call for message in answers for call in failures.parts_of(message, "tool_call")]
        step.calls = [_call_hash(call.get("name"), call.get("arguments")) for call in calls]
        step.asked = [str(call.get("name") or "")[:_MAX_LABEL] for call in calls]
        messages = attributes.get(sc.INPUT_MESSAGES)
        step.is_cut_off = isinstance(messages, str) and messages[:1] == "[" and not messages.rstrip().endswith("]")
        if not step.finish_reasons:
            stated = (message.get("finish_reason") for message in answers)
            step.finish_reasons = [finish_reason(reason)[:_MAX_LABEL] for reason in stated if reason]
        if "error" in step.finish_reasons:
            fact.error = fact.error or failures.UNKNOWN
        expected = self._expected(fact)
        prompt = failures.newest_first(messages)
        fact.failed_results = failures.failed_results(prompt, True, expected)
        # An agent's output can repeat the history that it was given. Its own turns follow the user's last.
        own_turns = takewhile(lambda message: message.get("role") != "user", answers)
        fact.failed_results += failures.failed_results(own_turns, False, expected)


def forget_history(logs: list[Fact]) -> None:
    """Where each message is a log record, a tool's result before the model's last turn was reported earlier."""
    answered: set[bytes] = set()
    for fact in sorted(logs, key=lambda fact: fact.start)[::-1]:
        if fact.name == "gen_ai.assistant.message":
            answered.add(fact.parent)
        elif fact.name == TOOL_MESSAGE_EVENT and fact.parent in answered:
            fact.failed_results = []


def _read(attributes: Values, key: str, parse: Callable[[Any], Any]) -> Any:
    try:
        return parse(attributes.get(key)) if key in attributes else None
    except MalformedError:
        return None


def _call_hash(name: Any, arguments: Any) -> int:
    return int.from_bytes(hashlib.blake2b(_CANONICAL([name, unwrapped(arguments)]), digest_size=6).digest())


def _add_score(fact: Fact, trace_id: bytes, attributes: Values, time: int) -> None:
    if not (name := attributes.text(sc.EVALUATION_NAME)):
        return
    value = attributes.get(sc.EVALUATION_VALUE)
    score = Score(
        id=hashlib.blake2b(trace_id + fact.id + len(fact.scores).to_bytes(4), digest_size=16).digest(),
        name=name[:_MAX_LABEL],
        value=float(value) if isinstance(value, bool) else _read(attributes, sc.EVALUATION_VALUE, fields.number),
        label=attributes.text(sc.EVALUATION_LABEL)[:_MAX_LABEL],
        response_id=attributes.text(sc.RESPONSE_ID)[:_MAX_LABEL],
        time=min(time, MAX_TIME),
        weight=min(max(_read(attributes, sc.SCORE_WEIGHT, fields.number) or 1, 1), fields.MAX_COUNT),
        conversation_id=attributes.text(sc.CONVERSATION_ID)[:_MAX_LABEL],
        explanation=str(attributes.text(sc.EVALUATION_EXPLANATION)),
    )
    fact.scores.append(score)
