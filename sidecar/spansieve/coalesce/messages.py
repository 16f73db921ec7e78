"""Whole messages, from any shape to `{"role", "parts"}`."""

from functools import partial
from sys import getsizeof
from typing import Any

import msgspec

from spansieve.base.cache import Cache
from spansieve.base.json_values import History, MalformedError, as_history, as_list, dumps, structure, take
from spansieve.coalesce import parts as part_shapes
from spansieve.coalesce.parts import is_part, to_part, to_parts

Message = dict[str, Any]

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "aichunk": "assistant",
    "model": "assistant",
    "function": "tool",
}
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
MESSAGE_EVENTS = _EVENT_ROLES | {"gen_ai.choice": "assistant"}
_FINISH_REASONS = {
    "stop": "stop end_turn stop_sequence complete completed eos",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "tool_call": "tool_call tool_calls tool_use function_call",
    "content_filter": "content_filter content_filtered safety refusal recitation blocklist "
    "prohibited_content spii guardrail_intervened",
}
_FINISH_REASON = {word: reason for reason, words in _FINISH_REASONS.items() for word in words.split()}
# Where a request or a response keeps its messages.
_CONTAINERS = ("messages", "contents", "choices", "candidates", "generations", "output", "input")

_MESSAGE_KEYS = ("role", "parts", "content", "message", "data", "kwargs", "tool_calls", "function_call", "event.name")
_CACHE_BYTES = 8 << 20


def finish_reason(value: Any) -> str:
    word = str(value).lower().replace("-", "_").removeprefix("finishreason.")
    return _FINISH_REASON.get(word, word)


def _unwrap(item: dict[str, Any]) -> dict[str, Any]:
    """A choice, a candidate and LangChain's serialised forms each hold the message one level down."""
    if item.get("lc") and isinstance(item.get("kwargs"), dict):
        role = str(as_list(item.get("id") or "")[-1]).lower().replace("message", "")
        return _unwrap({"type": role} | item["kwargs"])
    for key in ("message", "data", "content"):
        inner = item.get(key)
        if isinstance(inner, dict) and (key != "content" or "parts" in inner):
            item = {name: value for name, value in item.items() if name not in (key, "index", "text")}
            return item | _unwrap(inner)
    return dict(item)


def to_message(value: Any, default_role: str) -> Message:
    if isinstance(value, list) and len(value) == 2 and isinstance(value[0], str):
        value = {"role": value[0], "content": value[1]}
    if not isinstance(value, dict) or (is_part(value) and "message" not in value and "finish_reason" not in value):
        part = to_part(value)
        made_by = {"tool_call": "assistant", "reasoning": "assistant", "tool_call_response": "tool"}
        return {"role": made_by.get(part["type"], default_role), "parts": [part]}
    item = _unwrap(value)
    event = MESSAGE_EVENTS.get(str(item.pop("event.name", None)))
    role = str(take(item, "role") or event or take(item, "type") or default_role).lower()
    role = {"message": default_role, **_ROLES}.get(role, role)
    if item.get("type") in ("message", role):
        del item["type"]
    parts = [to_part(part) for part in as_list(item.pop("parts", None))]
    content = take(item, "content", "contents", "message", "text")
    if content is None and not parts and value.keys().isdisjoint(_MESSAGE_KEYS):
        return {"role": role, "parts": [to_part(dumps(value))]}
    blocks = to_parts(content) + to_parts(item.pop("contents", None))
    if role == "tool" and not any(part["type"] == "tool_call_response" for part in parts + blocks):
        own: Message = {key: item.pop(key) for key in ("tool_call_id", "status", "is_error") if key in item}
        own.setdefault("id", None if "tool_call_id" in own else item.pop("id", None))
        parts = [part_shapes.tool_response(own | {"response": parts + blocks if parts or content is None else content})]
    else:
        parts += blocks
    # One call can be written twice: among the content, and beside it.
    made = {part.get("id") for part in parts if part["type"] == "tool_call" and isinstance(part.get("id"), str)}
    for call in as_list(structure(take(item, "tool_calls", "toolCalls", "function_call"))):
        part = part_shapes.tool_call(dict(call)) if isinstance(call, dict) else to_part(call)
        if str(part.get("id")) not in made:
            parts.append(part)
    if parts and all(part["type"] == "tool_call_response" for part in parts):
        role = "tool"
    if reason := take(item, "finish_reason", "finishReason", "stop_reason"):
        item["finish_reason"] = finish_reason(reason)
    return {"role": role, "parts": parts} | {key: value for key, value in item.items() if value not in (None, {}, [])}


def to_messages(value: Any, default_role: str) -> list[Message]:
    """From a list of messages, one message, plain text, or a whole request or response."""
    value = structure(value)
    while isinstance(value, dict) and "role" not in value:
        key = next((key for key in _CONTAINERS if isinstance(value.get(key), list | dict | str)), None)
        if key is None:
            break
        value = value[key]
    if (
        isinstance(value, list)
        and len(value) == 1
        and isinstance(value[0], list)
        and not isinstance((value[0] or [""])[0], str)
    ):
        value = value[0]  # LangChain's batch of one
    messages: list[Message] = []
    was_bare = False
    for item in as_list(value):
        message, is_bare = to_message(item, default_role), is_part(item) and "finish_reason" not in item
        # The Responses API lists a turn's reasoning, text and calls as separate items.
        if messages and (is_bare or was_bare) and messages[-1]["role"] == message["role"] != "tool":
            messages[-1] |= message | {"parts": messages[-1]["parts"] + message["parts"]}
        else:
            messages.append(message)
        was_bare = is_bare
    return messages


def is_bare_list(value: Any) -> bool:
    """Whether converting the value keeps all of it, as opposed to picking the messages out of a request."""
    decoded = structure(value)
    return not isinstance(decoded, dict) or "role" in decoded or len(decoded) == 1


def _without_nulls(message: Any) -> Any:
    if not isinstance(message, dict):
        return message
    lean = {key: value for key, value in message.items() if value is not None and key != "finish_reason"}
    if isinstance(lean.get("parts"), list):
        lean["parts"] = [_without_nulls(part) for part in lean["parts"]]
    return lean


def is_same(before: Any, after: Message) -> bool:
    """A null field, or a provider's word for the finish reason, is no reason to rewrite a message."""
    return bool(before == after or _without_nulls(before) == _without_nulls(after))


def _convert(default_role: str, text: str) -> str:
    before = msgspec.json.decode(text)
    after = to_message(before, default_role)
    return "" if is_same(before, after) else dumps(after)


# Each turn resends the history, so each message is converted once. An empty result means "as it is".
_CONVERTED = {
    role: Cache(partial(_convert, role), _CACHE_BYTES, lambda old, new: getsizeof(old) + getsizeof(new)).__getitem__
    for role in ("user", "assistant")
}


def to_json(value: Any, default_role: str) -> str:
    """The messages as JSON. Text that is already in the current shape comes back unchanged."""
    text = value if isinstance(value, str) else dumps(value)
    if before := as_history(text):
        after = list(map(_CONVERTED[default_role], before.messages))
        if text[0] == "[" and not any(after):
            return before
        return History.of([new or old for new, old in zip(after, before.messages, strict=True)])
    decoded = structure(value)
    if decoded is value and text.lstrip()[:1] in ("[", "{") and '"role"' in text[:20_000] and text is value:
        raise MalformedError  # JSON that was cut off, and not someone's words
    return dumps(to_messages(decoded, default_role))
