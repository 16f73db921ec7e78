"""Removes content and keeps structure: ids, times, names, models, counts and kinds of error."""

import re
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.base.cache import Cache
from spansieve.otlp.signals import Record

_STRUCTURE = re.compile(
    r"(?:gen_ai\.(?:operation|provider|agent|tool|workflow|evaluation)|event|db\.(?:operation|collection))\.name"
    r"|gen_ai\.(?:output\.type|response\.finish_reasons|evaluation\.score\.\w+)|.*\.model(?:_name)?"
    r"|spansieve\.keep_reason|(?:error|exception)\.type|http\.route|url\.(?:path|template)|code\.\w+(?:\.\w+)?|db\.query\.summary"
    r"|(?:gen_ai\.usage|llm\.token_count|ai\.usage|spansieve\.(?:original\.gen_ai\.usage|redacted))\..*"
)
_CONTENT = re.compile(
    r"content|message|prompt|completion|instruction|input|output|text|arg|result|response$|request$|quer"
    r"|statement|body|document|explanation|embedding|vector|answer|question|event|stacktrace|\bmsg|choices"
    r"|url|target|header|param",
    re.IGNORECASE,
)
# Under a key that says nothing either way, one short word is taken for an id or a label.
_LABEL = re.compile(r"[!#-&(-z]{0,64}")


def _judge_key(key: str) -> bool | None:
    return True if _STRUCTURE.fullmatch(key) else False if _CONTENT.search(key) else None


_is_structure = Cache(_judge_key, 2 << 20).__getitem__


def _stays(key: str, value: AnyValue) -> bool:
    kind = value.WhichOneof("value")
    if kind in ("int_value", "double_value", "bool_value") or _is_structure(key):
        return True
    if _is_structure(key) is False:
        return False
    if kind == "array_value":
        return all(_stays(key, item) for item in value.array_value.values)
    return kind == "string_value" and _LABEL.fullmatch(value.string_value) is not None


def _strip(pairs: Any) -> None:
    for index in reversed(range(len(pairs))):
        if not _stays(pairs[index].key, pairs[index].value):
            del pairs[index]


def strip_content(record: Record) -> None:
    _strip(record.attributes)
    if not isinstance(record, Span):
        record.ClearField("body")
        return
    if record.status.message:
        record.status.message = ""
    for event in record.events:
        _strip(event.attributes)
    for link in record.links:
        _strip(link.attributes)
