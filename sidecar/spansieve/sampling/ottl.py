"""The part of OTTL that sampling conditions use: comparisons, `IsMatch`, `and`, `or` and `not`."""

import json
import operator
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from spansieve.base.json_values import dumps
from spansieve.otlp.attributes import Attributes

_GRAMMAR = r"""
?any: all ("or" all)*
?all: test ("and" test)*
?test: "not" test -> negation
     | "(" any ")"
     | value COMPARE value -> comparison
     | "IsMatch" "(" value "," STRING ")" -> is_match
     | value -> truth
value: STRING | NUMBER | NAME ("[" STRING "]")?
COMPARE: "==" | "!=" | "<=" | ">=" | "<" | ">"
NAME: /[A-Za-z_][\w.]*/
%import common.ESCAPED_STRING -> STRING
%import common.SIGNED_NUMBER -> NUMBER
%import common.WS
%ignore WS
"""
_SUPPORTED = "comparisons, IsMatch, and, or and not, over attributes, name, kind and status"


class OttlContext(NamedTuple):
    resource: Attributes
    span: Span
    attributes: Attributes
    event: Any = None


Getter = Callable[[OttlContext], Any]

_CONSTANTS = {
    "true": True,
    "false": False,
    "nil": None,
    **dict(Status.StatusCode.items()),
    **dict(Span.SpanKind.items()),
}
_FIELDS: dict[str, Getter] = {
    "span.name": lambda subject: subject.span.name,
    "span.kind": lambda subject: subject.span.kind,
    "span.status.code": lambda subject: subject.span.status.code,
    "span.status.message": lambda subject: subject.span.status.message,
    "spanevent.name": lambda subject: subject.event.name,
}
_MAPS: dict[str, Getter] = {
    "resource.attributes": lambda subject: subject.resource,
    "span.attributes": lambda subject: subject.attributes,
    "spanevent.attributes": lambda subject: Attributes(subject.event.attributes),
}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any", parser="lalr")


def compile_condition(condition: str, context: str) -> Getter:
    """Raises ValueError, with what is supported, for anything else."""
    try:
        return _compile(_parser().parse(condition), context)
    except UnexpectedInput as error:
        problem = f"cannot read it from column {error.column}"
    except (ValueError, re.error) as error:
        problem = str(error)
    raise ValueError(f"the OTTL condition `{condition}`: {problem}. Supported are {_SUPPORTED}")


def _compile(node: Any, context: str) -> Getter:
    if node.data == "value":
        return _value(node.children, context)
    parts = [_compile(child, context) for child in node.children if isinstance(child, Tree)]
    match node.data:
        case "any":
            return lambda subject: any(part(subject) for part in parts)
        case "all":
            return lambda subject: all(part(subject) for part in parts)
        case "negation":
            return lambda subject: not parts[0](subject)
        case "comparison":
            sign = str(node.children[1])
            return lambda subject: _compare(parts[0](subject), sign, parts[1](subject))
        case "is_match":
            pattern = re.compile(json.loads(node.children[1]))
            return lambda subject: _is_match(parts[0](subject), pattern)
    return lambda subject: parts[0](subject) is True


def _value(tokens: list[Token], context: str) -> Getter:
    name = str(tokens[0])
    if tokens[0].type != "NAME" or name in _CONSTANTS:
        constant = _CONSTANTS[name] if name in _CONSTANTS else json.loads(name.lstrip("+"))
        return lambda subject: constant
    table = _MAPS if len(tokens) == 2 else _FIELDS
    path = f"{context}.{name}" if f"{context}.{name}" in table else name
    if path not in table or (path.startswith("spanevent.") and context != "spanevent"):
        raise ValueError(f"{name} is not supported")
    if len(tokens) == 1:
        return table[path]
    key = json.loads(tokens[1])
    return lambda subject: table[path](subject).get(key)


def _compare(left: Any, sign: str, right: Any) -> bool:
    """Values of different kinds are unequal and have no order. Integers and floats are one kind."""
    if type(left) is not type(right) and {type(left), type(right)} != {int, float}:
        return sign == "!="
    if sign in ("==", "!="):
        return bool(left == right) == (sign == "==")
    if left is None:
        return "=" in sign
    return not isinstance(left, list | dict) and bool(_ORDERINGS[sign](left, right))


def _is_match(value: Any, pattern: re.Pattern[str]) -> bool:
    return value is not None and pattern.search(value if isinstance(value, str) else dumps(value)) is not None
