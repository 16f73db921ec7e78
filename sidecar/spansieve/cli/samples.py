"""Invented runs of a shop's support agent, as an instrumented application would send them."""

import json
import random
from collections.abc import Callable, Iterator
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from spansieve.otlp import semconv as sc
from spansieve.otlp.attributes import Attributes

SERVICE = "demo-support-agent"
_SYSTEM = "You are the support agent of an online shop. Look an order up before you answer."
_TOOLS = [
    {
        "type": "function",
        "name": name,
        "description": description,
        "parameters": {"type": "object", "properties": {argument: {"type": "string"}}},
    }
    for name, description, argument in (
        ("lookup_order", "Find a customer's latest order.", "email"),
        ("issue_refund", "Refund an order in full.", "order_id"),
    )
]
# Name, email address, street address, and the question.
_CUSTOMERS = (
    (
        "Amara Lindqvist",
        "amara.lindqvist@example.org",
        "18 Harbour View Road, Portland, OR 97205",
        "Hi, I am {name} ({email}, +1 415 555 0187). Where is my order? I paid with 4242 4242 4242 4242.",
    ),
    (
        "陈美玲",
        "meiling.chen@example.cn",
        "杭州市西湖区文三路90号",
        "你好，我叫{name}，手机号13900001234，邮箱{email}。我的订单到哪了？",
    ),
    (
        "Tomás Ferreira",
        "t.ferreira@example.com",
        "902 Maple Court, Austin, TX 78701",
        "This is {name}. Order 77120 came broken. I log in as {email} and my password is blue-Otter-71.",
    ),
)


class _Run:
    def __init__(self, rng: random.Random, start: int, number: int) -> None:
        self.rng = rng
        self.version = "1.5.0" if number % 2 else "1.4.2"
        self.name, self.email, self.address, question = _CUSTOMERS[number % len(_CUSTOMERS)]
        self.question = question.format(name=self.name, email=self.email)
        self.history: list[dict[str, Any]] = [{"role": "user", "parts": [{"type": "text", "content": self.question}]}]
        self.request = ExportTraceServiceRequest()
        group = self.request.resource_spans.add()
        _set(group.resource, {sc.SERVICE_NAME: SERVICE, "service.version": self.version})
        self._spans = group.scope_spans.add(scope={"name": "spansieve.demo"}).spans
        self._clock = start
        self.trace_id = rng.randbytes(16)
        self.root = self._spans.add(
            trace_id=self.trace_id,
            span_id=rng.randbytes(8),
            name="invoke_agent support",
            start_time_unix_nano=start,
        )
        _set(
            self.root,
            {
                sc.OPERATION: sc.INVOKE_AGENT,
                sc.AGENT_NAME: "support",
                sc.CONVERSATION_ID: f"chat-{self.trace_id.hex()[:8]}" if number % 5 else "chat-returning",
                sc.COHORT: "premium" if number % 4 == 0 else "standard",
            },
        )

    def step(self, name: str, milliseconds: int, attributes: dict[str, Any]) -> Span:
        span = self._spans.add(trace_id=self.trace_id, span_id=self.rng.randbytes(8), parent_span_id=self.root.span_id)
        span.name, span.start_time_unix_nano = name, self._clock
        self._clock += int(milliseconds * self.rng.uniform(0.6, 1.6) * 1e6)
        span.end_time_unix_nano = self.root.end_time_unix_nano = self._clock
        _set(span, attributes)
        return span

    def chat(self, part: dict[str, Any], finish_reason: str) -> None:
        answer = {"role": "assistant", "parts": [part]}
        model = "gpt-4o" if self.version == "1.5.0" else "gpt-4o-mini"
        attributes = {
            sc.OPERATION: sc.CHAT,
            sc.REQUEST_MODEL: model,
            # Older keys on purpose: they are coalesced.
            "gen_ai.system": "openai",
            "gen_ai.usage.prompt_tokens": 150 * len(self.history) + self.rng.randrange(200),
            "gen_ai.usage.completion_tokens": self.rng.randrange(20, 90),
            sc.FINISH_REASONS: [finish_reason],
            sc.SYSTEM_INSTRUCTIONS: json.dumps([{"type": "text", "content": _SYSTEM}]),
            sc.TOOL_DEFINITIONS: json.dumps(_TOOLS),
            sc.INPUT_MESSAGES: json.dumps(self.history),
            sc.OUTPUT_MESSAGES: json.dumps([answer]),
        }
        self.step(f"chat {model}", 900, attributes)
        self.history.append(answer)

    def say(self, text: str, finish_reason: str = "stop") -> None:
        self.chat({"type": "text", "content": text}, finish_reason)

    def ask(self, tool: str, arguments: dict[str, str]) -> str:
        call_id = f"call_{self.rng.randbytes(4).hex()}"
        self.chat({"type": "tool_call", "id": call_id, "name": tool, "arguments": arguments}, "tool_call")
        return call_id

    def use(self, tool: str, arguments: dict[str, str], result: Any, raises: str = "") -> None:
        call_id = self.ask(tool, arguments)
        text = f"{raises}: {result}" if raises else json.dumps(result)
        attributes = {sc.OPERATION: sc.EXECUTE_TOOL, sc.TOOL_NAME: tool, sc.TOOL_CALL_ID: call_id}
        span = self.step(
            f"execute_tool {tool}",
            250,
            attributes | {sc.TOOL_ARGUMENTS: json.dumps(arguments), sc.TOOL_RESULT: text},
        )
        if raises:
            span.status.CopyFrom(Status(code=Status.STATUS_CODE_ERROR, message=result))
            _set(span, {sc.ERROR_TYPE: raises})
        self.history.append(
            {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": text}]}
        )

    def retrieve(self, documents: list[str]) -> None:
        found = [{"id": f"kb-{place}", "score": 0.82, "content": text} for place, text in enumerate(documents)]
        attributes = {sc.OPERATION: sc.RETRIEVAL, sc.RETRIEVAL_QUERY: "delivery times and returns"}
        self.step("retrieval policies", 80, attributes | {sc.RETRIEVAL_DOCUMENTS: json.dumps(found)})

    def look_up(self) -> None:
        order = {"order_id": "77120", "name": self.name, "address": self.address, "status": "shipped"}
        self.use("lookup_order", {"email": self.email}, order)

    def score(self, name: str, value: float, explanation: str = "") -> None:
        event = self.root.events.add(name=sc.EVALUATION_EVENT, time_unix_nano=self._clock)
        _set(
            event,
            {sc.EVALUATION_NAME: name, sc.EVALUATION_VALUE: value, sc.EVALUATION_EXPLANATION: explanation},
        )


def _set(holder: Any, values: dict[str, Any]) -> None:
    attributes = Attributes(holder.attributes)
    for key, value in values.items():
        attributes.set(key, value)


def _healthy(run: _Run) -> None:
    run.retrieve(["Parcels arrive within three working days.", "Broken goods are replaced for free."])
    run.look_up()
    run.say(f"Thanks, {run.name}. Order 77120 is on its way to {run.address}.")
    run.score("task_success", 1)


def _bad_arguments(run: _Run) -> None:
    run.use("lookup_order", {"email": ""}, f"email is required, as in {run.email}", raises="ValueError")
    _healthy(run)


def _broken_tool(run: _Run) -> None:
    run.use(
        "lookup_order",
        {"email": run.email},
        "the orders database did not answer in 5 s",
        raises="TimeoutError",
    )
    run.say("I cannot see your order right now. A colleague will take over.")
    run.score("task_success", 0, "The customer got no answer.")
    run.score("human_takeover", 1)
    run.score("human_edit", 1)


def _empty_retrieval(run: _Run) -> None:
    run.retrieve([])
    run.say("We do not accept returns.")
    run.score("task_success", 0, "The shop does accept returns.")


def _cut_off(run: _Run) -> None:
    run.look_up()
    run.say("Your order has shipped, and it should arri", "length")


def _loop(run: _Run) -> None:
    for _ in range(4):
        run.look_up()
    run.say("Your order has shipped.")


def _unanswered_call(run: _Run) -> None:
    run.ask("lookup_order", {"email": run.email})
    run.score("abandoned", 1, "The run ended while it waited for a tool.")


def _wrong_decision(run: _Run) -> None:
    run.look_up()
    run.use("issue_refund", {"order_id": "77120"}, {"refunded": 129.0})
    run.say("I have refunded your order.")
    run.score("task_success", 0, "Nobody asked for a refund.")


_FAILURES = (
    _bad_arguments,
    _broken_tool,
    _empty_retrieval,
    _cut_off,
    _loop,
    _unanswered_call,
    _wrong_decision,
)
_HEALTHY_RUNS = 93


def sample_runs(rng: random.Random, now_ns: int) -> Iterator[tuple[str, ExportTraceServiceRequest]]:
    """One run with each kind of failure, then healthy ones, over the last hours. Each with its raw question."""
    scripts: list[Callable[[_Run], None]] = [*_FAILURES, *[_healthy] * _HEALTHY_RUNS]
    for number, script in enumerate(scripts):
        run = _Run(rng, now_ns - (number + 1) * 200 * 10**9, number)
        script(run)
        yield run.question, run.request
