"""What a candidate gets and gives, in the terms of OpenAI's chat API."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from spansieve.base.json_values import dumps, structure
from spansieve.datasets.case import Call, Message

_PARAMETERS = {
    "temperature": float,
    "top_p": float,
    "frequency_penalty": float,
    "presence_penalty": float,
    "seed": int,
    "max_tokens": int,
}


class CandidateError(Exception):
    """The candidate gave no answer. That is neither a pass nor a regression."""


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Any = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.name}({dumps(self.arguments)})"


@dataclass(frozen=True)
class Answer:
    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    refused: bool = False

    def __str__(self) -> str:
        return ", ".join(map(str, self.tool_calls)) or self.text


@dataclass(frozen=True)
class Request:
    """All of its text is as it was stored, and so redacted."""

    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)


Candidate = Callable[[Request], Answer | str]


def ask(candidate: Candidate, request: Request) -> Answer:
    answer = candidate(request)
    return Answer(answer) if isinstance(answer, str) else answer


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else dumps(value)


def _text_of(parts: Sequence[Mapping[str, Any]]) -> str:
    """Media is there only as its marker, and a model's reasoning is not sent back to it."""
    shown = (part for part in parts if part.get("type") not in ("tool_call", "tool_call_response", "reasoning"))
    return "\n".join(as_text(part.get("content", part.get("uri", part))) for part in shown)


def tool_call_of(part: Mapping[str, Any]) -> ToolCall:
    return ToolCall(str(part.get("name") or ""), structure(part.get("arguments")) or {})


def answer_of(messages: Sequence[Message]) -> Answer:
    parts = [part for message in messages for part in message["parts"]]
    calls = [tool_call_of(part) for part in parts if part.get("type") == "tool_call"]
    return Answer(_text_of(parts), calls, any(message.get("finish_reason") == "content_filter" for message in messages))


def chat_messages(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """The API wants an id on each call and its result. Where the record has none, they pair up in order."""
    waiting: list[str] = []
    for place, message in enumerate(messages):
        calls: list[dict[str, Any]] = []
        for part in message["parts"]:
            if part.get("type") == "tool_call":
                waiting.append(call_id := str(part.get("id") or f"call_{place}_{len(calls)}"))
                call = tool_call_of(part)
                calls.append(
                    {
                        "id": call_id,
                        "type": "function",
                        "function": {"name": call.name, "arguments": as_text(call.arguments)},
                    }
                )
            elif part.get("type") == "tool_call_response":
                call_id = str(part.get("id") or next(iter(waiting), ""))
                waiting = [other for other in waiting if other != call_id]
                yield {"role": "tool", "tool_call_id": call_id, "content": as_text(part.get("response"))}
        text = _text_of(message["parts"])
        if calls:
            yield {"role": "assistant", "content": text or None, "tool_calls": calls}
        elif text:
            yield {
                "role": message["role"] if message["role"] in ("system", "developer", "assistant") else "user",
                "content": text,
            }


def _json_schema(schema: Any) -> Any:
    """Gemini writes its types in capitals."""
    if isinstance(schema, dict):
        return {
            key: value.lower() if key == "type" and isinstance(value, str) else _json_schema(value)
            for key, value in schema.items()
        }
    return list(map(_json_schema, schema)) if isinstance(schema, list) else schema


def request_of(
    call: Call, messages: Sequence[Message], system: str | None, tools: list[dict[str, Any]] | None
) -> Request:
    instructions = _text_of(call.system) if system is None else system
    functions = [
        {key: _json_schema(tool[key]) for key in ("name", "description", "parameters") if tool.get(key)}
        for tool in (call.tools if tools is None else tools)
        if tool.get("type", "function") == "function"
    ]
    parameters: dict[str, Any] = {}
    for name, convert in _PARAMETERS.items():
        with suppress(KeyError, ValueError):
            parameters[name] = convert(call.parameters[name])
    if parameters.get("max_tokens", 1) <= 0:  # how some libraries write "no limit"
        del parameters["max_tokens"]
    if isinstance(stop := structure(call.parameters.get("stop_sequences")), list) and stop:
        parameters["stop"] = stop
    head = [{"role": "system", "content": instructions}] if instructions else []
    return Request(
        [*head, *chat_messages(messages)], [{"type": "function", "function": f} for f in functions], parameters
    )
