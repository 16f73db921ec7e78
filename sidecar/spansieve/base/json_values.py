"""Reading values whose type and shape the sender did not promise."""

from typing import Any

import msgspec

_DECODE = msgspec.json.Decoder().decode
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw]).decode
_ENCODE = msgspec.json.Encoder().encode


class MalformedError(ValueError):
    """A value is not what its key calls for. It stays on the record as it came."""


def dumps(value: Any) -> str:
    return _ENCODE(value).decode()


def structure(value: Any) -> Any:
    """Decode a string that holds a JSON list or object, and leave everything else."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        try:
            return _DECODE(value)
        except (msgspec.DecodeError, RecursionError):
            pass
    return value


def split_history(text: str) -> list[str] | None:
    """The JSON of each message, if the text is a list of messages or a request with one. Faster than decoding."""
    try:
        if text[:1] == "{":
            members = _MEMBERS(text)
            elements = _ELEMENTS(members.get("messages") or members.get("contents") or members.get("input") or "[]")
        else:
            elements = _ELEMENTS(text) if text[:1] == "[" else []
    except (msgspec.DecodeError, RecursionError):
        return None
    messages = [str(element, "utf-8") for element in elements]
    return messages if messages and all(text[0] == "{" and '"role"' in text for text in messages) else None


def unwrapped(value: Any) -> Any:
    """Like `structure`, also for JSON that was encoded twice."""
    if isinstance(value, str) and value[:1] == '"':
        try:
            return structure(_DECODE(value))
        except msgspec.DecodeError:
            pass
    return structure(value)


def dig(value: Any, *path: str) -> Any:
    """Follow keys and list indexes, through JSON in strings too. None where the path ends early."""
    for step in path:
        value = structure(value)
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdigit() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def take(item: dict[str, Any], *keys: str) -> Any:
    """Remove and return the first of the keys that has a value."""
    for key in keys:
        if (value := item.pop(key, None)) is not None:
            return value
    return None


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
