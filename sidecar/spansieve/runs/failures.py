"""What counts as a failure."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from opentelemetry.proto.logs.v1.logs_pb2 import SEVERITY_NUMBER_ERROR

from spansieve.base.json_values import History, as_list, dumps, unwrapped
from spansieve.coalesce.source import Source
from spansieve.otlp import semconv as sc
from spansieve.runs.facts import ARGUMENTS, CONTEXT, OUTAGE, TIMEOUT, FailedResult

Expected = Callable[..., bool]

UNKNOWN = sc.OTHER_ERROR
TOOL_ERROR = "tool_error"

# How frameworks hand an exception to the model. The word "error" further into a text says nothing.
_RAISED = re.compile(
    r"\s*(?:(?:[\w.]*(?:Error|Exception)|ERROR)(?::\s|\(['\"])|Traceback \(most recent call last\)|<tool_use_error>"
    r"|Error (?:executing|running|calling|invoking) tool|An error occurred while running the tool)"
)
_CAUSES = [
    (cause, re.compile(words, re.IGNORECASE))
    for cause, words in (
        (CONTEXT, r"context.?(?:length|window)|(?:prompt|input) is too long|too many (?:input )?tokens"),
        (TIMEOUT, r"time.?out|timed out|deadline|超时"),
        (
            OUTAGE,
            r"connect|unavailable|internal.?(?:server|err)|\b(?:5\d\d|429)\b|rate.?limit|unauthori",
        ),
        (
            ARGUMENTS,
            r"validation|ValueError|JSONDecode|RetryError|ModelRetry|invalid|\brequired|missing|must be"
            r"|unexpected keyword|unknown (?:tool|argument|parameter)|-32602|\b4(?:00|22)\b|参数|必填",
        ),
    )
]
_ERROR_SEVERITIES = frozenset({"ERROR", "FATAL", "CRITICAL", "SEVERE", "PANIC", "EMERGENCY", "ALERT"})
_SPLIT = msgspec.json.Decoder(list[msgspec.Raw]).decode
# A result without any of these need not be decoded.
_MARKS = ("rror", "RROR", "Exception", "Traceback")


def cause_of(description: str) -> str:
    return next((cause for cause, words in _CAUSES if words.search(description[:2000])), "")


def is_failed_result(result: Any) -> bool:
    if isinstance(result, str) and not any(map(result.__contains__, _MARKS)):
        return False
    result = unwrapped(result)
    if isinstance(result, str):
        return _RAISED.match(result) is not None
    if not isinstance(result, dict):
        return False
    for key in ("data", "kwargs"):  # LangChain's ToolMessage, in its two serialised forms
        if isinstance(inner := result.get(key), dict) and "tool_call_id" in inner:
            result = inner
    return bool(
        result.get("is_error") is True
        or result.get("isError") is True
        or result.get("type") in ("error-text", "error-json")
        or str(result.get("status")).lower() == "error"
        or (result.get("error") and result["error"] not in ("null", "None", "none", "false"))
        or (result.keys() == {"result"} and is_failed_result(result["result"]))
    )


def span_error(span: Source, has_error_status: bool) -> str:
    """The kind of the span's failure, or an empty string."""
    attributes = span.attributes
    kind = str(attributes.get(sc.ERROR_TYPE) or "")
    for name, values in span.events:
        if name.endswith("exception") and kind in ("", UNKNOWN):
            kind = raised if isinstance(raised := values.get("exception.type"), str) and raised else UNKNOWN
    if kind or has_error_status:
        return kind or UNKNOWN
    is_tool = attributes.text(sc.OPERATION) == sc.EXECUTE_TOOL
    return TOOL_ERROR if is_tool and is_failed_result(attributes.get(sc.TOOL_RESULT)) else ""


def log_error(source: Source) -> str:
    record, name, attributes = source.record, source.name, source.attributes
    if kind := attributes.get(sc.ERROR_TYPE) or attributes.get("exception.type"):
        return str(kind)
    is_severe = record.severity_number >= SEVERITY_NUMBER_ERROR or record.severity_text.upper() in _ERROR_SEVERITIES
    return UNKNOWN if is_severe or name.endswith("exception") or "exception.message" in attributes else ""


def newest_first(messages: Any) -> Iterator[dict[str, Any]]:
    """Decodes one message at a time, because callers rarely need more than the last few."""
    try:
        if isinstance(messages, History):
            elements: Iterable[Any] = map(msgspec.json.decode, reversed(messages.messages))
        elif isinstance(messages, str):
            elements = map(msgspec.json.decode, reversed(_SPLIT(messages)))
        else:
            elements = reversed(as_list(messages))
        yield from (message for message in elements if isinstance(message, dict))
    except (msgspec.DecodeError, RecursionError):
        return


def parts_of(message: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    return [part for part in as_list(message.get("parts")) if isinstance(part, dict) and part.get("type") == kind]


def failed_results(newest: Iterable[dict[str, Any]], is_prompt: bool, expected: Expected) -> list[FailedResult]:
    """In a prompt, the results before the model's last turn are history that an earlier call reported."""
    failed = []
    calls: dict[str, dict[str, Any]] = {}
    for message in newest:
        failed += [
            part
            for part in parts_of(message, "tool_call_response")
            if part.get("is_error") is True or is_failed_result(part.get("response"))
        ]
        if failed:
            calls |= {str(call.get("id")): call for call in parts_of(message, "tool_call")}
        if is_prompt and message.get("role") == "assistant":
            break
    results = []
    for part in failed:
        call = calls.get(str(part.get("id")), {})
        tool = str(part.get("name") or call.get("name") or "")
        routine = expected(
            tool=tool, error_type=TOOL_ERROR, arguments=call.get("arguments"), message=part.get("response")
        )
        call_id = str(part.get("id") or f"#{zlib.crc32(dumps(part.get('response')).encode()):x}")
        results.append(FailedResult(call_id[:128], tool[:128], routine, cause_of(str(part.get("response")))))
    return results
