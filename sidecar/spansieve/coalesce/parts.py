"""One piece of a message, from any provider's or framework's shape to the current one.

Fields that a shape has beyond the known ones stay on the part, so nothing is lost.
"""

import re
from collections.abc import Callable
from typing import Any

from spansieve.base.json_values import as_list, dig, structure, take

Part = dict[str, Any]

_DATA_URL = re.compile(r"data:([\w.+/-]*)[^,]{0,100};base64,")
_CALL_ID = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")


def _part(kind: str, rest: Part, **fields: Any) -> Part:
    return {"type": kind, **{key: value for key, value in (fields | rest).items() if value is not None}}


def _text(item: Part) -> Part:
    return _part("text", item, content=take(item, "content", "text", "refusal") or "")


def _reasoning(item: Part) -> Part:
    content = take(item, "content", "thinking", "text", "summary")
    return _part("reasoning", item, content=plain(content) or "")


def tool_call(item: Part) -> Part:
    item.pop("type", None)
    for wrapper in ("tool_call", "function"):
        if isinstance(item.get(wrapper), dict):
            item |= item.pop(wrapper)
    return _part(
        "tool_call",
        item,
        id=take(item, *_CALL_ID),
        name=take(item, "name", "toolName"),
        arguments=structure(take(item, "arguments", "input", "args")),
    )


def tool_response(item: Part) -> Part:
    response = take(item, "response", "result", "content", "output")
    failed = bool(take(item, "is_error", "isError")) or item.get("status") == "error"
    if item.get("status") in ("success", "error"):
        del item["status"]
    # The Vercel AI SDK wraps the value with its kind.
    if isinstance(response, dict) and response.keys() == {"type", "value"}:
        failed = failed or str(response["type"]).startswith("error-")
        response = response["value"]
    part = _part("tool_call_response", item, id=take(item, *_CALL_ID), name=take(item, "name", "toolName"))
    return part | {"response": plain(response)} | ({"is_error": True} if failed else {})


def plain(value: Any) -> Any:
    """A list of nothing but text blocks is its text."""
    if not isinstance(value, list) or not value:
        return value
    if len(value) == 1 and isinstance(value[0], dict) and value[0].keys() == {"json"}:
        return value[0]["json"]
    texts = []
    for block in value:
        if not isinstance(block, dict) or not block.keys() <= {"type", "text", "content"}:
            return value
        text = block.get("text", block.get("content") if block.get("type") == "text" else None)
        if not isinstance(text, str):
            return value
        texts.append(text)
    return "\n".join(texts)


def _media(modality: str) -> Callable[[Part], Part]:
    def convert(item: Part) -> Part:
        place = take(item, "image_url", "input_audio", "source", "image", "file")
        while isinstance(place, dict):
            item |= {key: value for key, value in place.items() if key != "type"}
            place = take(item, "image")
        mime_type = take(item, "mime_type", "mimeType", "media_type", "mediaType")
        data = place or take(item, "url", "file_uri", "fileUri", "file_data", "data")
        kind = str(mime_type).partition("/")[0] if str(mime_type)[:5] in ("image", "audio", "video") else modality
        if not isinstance(data, str):
            return _part("file", item, modality=kind, mime_type=mime_type, data=data)
        if inline := _DATA_URL.match(data):
            return _part("blob", item, modality=kind, mime_type=inline[1], content=data[inline.end() :])
        if "://" in data[:20]:
            return _part("uri", item, modality=kind, mime_type=mime_type, uri=data)
        return _part("blob", item, modality=kind, mime_type=mime_type, content=data)

    return convert


BY_TYPE: dict[str, Callable[[Part], Part]] = {
    **dict.fromkeys(("text", "input_text", "output_text", "refusal"), _text),
    **dict.fromkeys(("reasoning", "thinking"), _reasoning),
    **dict.fromkeys(("tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call"), tool_call),
    **dict.fromkeys(
        (
            "tool_call_response",
            "tool-result",
            "tool_result",
            "function_call_output",
            "custom_tool_call_output",
        ),
        tool_response,
    ),
    **dict.fromkeys(("image", "image_url", "input_image"), _media("image")),
    "input_audio": _media("audio"),
    **dict.fromkeys(("document", "input_file"), _media("document")),
}
# Gemini and Bedrock name a part by its only key.
_BY_KEY: dict[str, Callable[[Part], Part]] = {
    **dict.fromkeys(("function_call", "functionCall", "toolUse", "tool_call"), tool_call),
    **dict.fromkeys(("function_response", "functionResponse", "toolResult"), tool_response),
    **dict.fromkeys(("inline_data", "inlineData", "file_data", "fileData"), _media("document")),
}


def is_part(item: Any) -> bool:
    if not isinstance(item, dict) or "role" in item:
        return False
    return str(item.get("type")) in BY_TYPE or "text" in item or not _BY_KEY.keys().isdisjoint(item)


def to_part(value: Any) -> Part:
    if not isinstance(value, dict):
        return {"type": "text", "content": value}
    item = dict(value)
    if isinstance(item.get("message_content"), dict):  # OpenInference
        item |= item.pop("message_content")
    kind = item.pop("type", None)
    for key in _BY_KEY.keys() & item.keys():
        if isinstance(item[key], dict):
            inner = item.pop(key)
            return _BY_KEY[key](item | inner)
    if convert := BY_TYPE.get(str(kind)):
        return convert(item)
    if kind is None and "text" in item:
        return _reasoning(item) if item.pop("thought", None) else _text(item)
    if (thought := dig(item, "reasoningContent", "reasoningText")) and isinstance(thought, dict):
        return _reasoning(dict(thought))
    return {"type": "unknown"} | value


def to_parts(content: Any) -> list[Part]:
    """Some libraries write a list of blocks as JSON where others write text."""
    decoded = structure(content)
    if isinstance(content, str) and not (isinstance(decoded, list) and decoded and all(map(is_part, decoded))):
        return [to_part(content)] if content else []
    return [to_part(item) for item in as_list(decoded)]
