"""Reading values whose type and shape the sender did not promise."""

from typing import Any

import msgspec

_DECODE = msgspec.json.Decoder().decode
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
