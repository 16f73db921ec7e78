"""What one model call saw and said, joined from its span and its log records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from spansieve.base.json_values import as_list, structure
from spansieve.coalesce.messages import MESSAGE_EVENTS, Message, to_message
from spansieve.coalesce.parts import Part
from spansieve.otlp import semconv as sc

_SYSTEM_ROLES = ("system", "developer")


@dataclass
class Exchange:
    system: list[Part] = field(default_factory=list)
    input: list[Message] = field(default_factory=list)
    output: list[Message] = field(default_factory=list)
    tools: list[Any] = field(default_factory=list)
    # The keys whose JSON a sender's length limit cut off, with what is left of it.
    cut_off: dict[str, str] = field(default_factory=dict)


def exchange(attributes: Mapping[str, Any], logs: Iterable[tuple[str, Any, Mapping[str, Any]]]) -> Exchange:
    """`logs` are the span's log records in order, each as event name, body and attributes."""
    result, merged = Exchange(), dict(attributes)
    prompt: list[Message] = []
    answer: list[Message] = []
    for name, body, values in logs:
        if name == sc.DETAILS_EVENT:
            merged = dict(values) | merged
        elif name in MESSAGE_EVENTS:
            fields = decoded if isinstance(decoded := structure(body), dict) else {"content": body}
            (answer if name == "gen_ai.choice" else prompt).append(to_message({"event.name": name} | fields, "user"))

    def read(key: str) -> list[Any]:
        value = structure(merged.get(key))
        if isinstance(value, str) and value:
            result.cut_off[key] = value
        return [item for item in as_list(value) if isinstance(item, dict)]

    result.system, result.tools = read(sc.SYSTEM_INSTRUCTIONS), read(sc.TOOL_DEFINITIONS)
    result.input = [to_message(message, "user") for message in read(sc.INPUT_MESSAGES)] or prompt
    result.output = [to_message(message, "assistant") for message in read(sc.OUTPUT_MESSAGES)] or answer
    # Libraries put the instructions apart, at the head of the messages, or in both places.
    while result.input and result.input[0]["role"] in _SYSTEM_ROLES:
        result.system += [part for part in result.input.pop(0)["parts"] if part not in result.system]
    return result
