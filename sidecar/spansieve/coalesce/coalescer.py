"""Applies the dialects' tables to one record, in place."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from spansieve.base.cache import Cache, bytes_of
from spansieve.base.json_values import History, MalformedError, dumps, structure
from spansieve.coalesce.config import CoalesceConfig
from spansieve.coalesce.dialect import EVENTS, Alias, Dialect, alias
from spansieve.coalesce.dialects import DIALECTS
from spansieve.coalesce.fields import FIELDS, RESHAPED, count, text
from spansieve.coalesce.messages import is_bare_list, is_same
from spansieve.coalesce.source import Source
from spansieve.otlp import semconv as sc
from spansieve.otlp.attributes import Attributes
from spansieve.otlp.pairs import Values

_TOTAL_TOKENS = ("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total")
# What reading a value of an unforeseen shape can raise.
_UNREADABLE = (ValueError, TypeError, KeyError, AttributeError, IndexError, RecursionError, SyntaxError, MemoryError)
_PLAN_BYTES = 16 << 10
_NAME_PREFIXES = tuple(prefix for dialect in DIALECTS for prefix in dialect.name_prefixes)


@dataclass(frozen=True)
class _Plan:
    """The part of the tables that can apply to records with one set of keys."""

    dialects: tuple[Dialect, ...]
    # Each current key with its aliases and its corrections.
    fields: tuple[tuple[str, tuple[Alias, ...], tuple[Alias, ...]], ...]


class Coalescer:
    """`malformed` counts, by current key, the values that were left as they came."""

    def __init__(self, config: CoalesceConfig) -> None:
        self._keep_originals = config.keep_originals
        own = {key: [_or_resource(alias(spec)) for spec in specs] for key, specs in config.aliases.items()}
        self._dialects = (Dialect("Configured", own), *DIALECTS)
        # An alias for a model or an operation also says that a record with that key is GenAI.
        self._own_marks = {
            spec.partition("#")[0]
            for key in (sc.OPERATION, sc.REQUEST_MODEL, sc.INPUT_TOKENS)
            for spec in config.aliases.get(key, ())
        }
        self._plans = Cache(self._make_plan, 8 << 20, lambda looks, _: bytes_of(looks) + _PLAN_BYTES)
        self.malformed: Counter[str] = Counter()

    def coalesce(self, source: Source) -> bool:
        """Returns whether the record is GenAI telemetry at all."""
        name = name if (name := source.name).startswith(_NAME_PREFIXES) else ""
        plan = self._plans[tuple(source.attributes.values), source.scope, name, bool(source.events)]
        if plan is None:
            return False
        spent: set[str] = set()
        for key, aliases, corrections in plan.fields:
            self._resolve(source, key, aliases, spent)
            for correction in corrections:
                if (value := self._read(source, key, correction)[1]) not in (None, source.attributes.get(key)):
                    overwrite(source.attributes, key, value)
        if not source.operation and _is_model_call(source):
            overwrite(source.attributes, sc.OPERATION, sc.CHAT)
        with suppress(*_UNREADABLE):
            self._include_cache(source, plan)
        if spent:
            prefixes = tuple(key[:-1] for key in spent if key.endswith(".*"))
            flattened = (key for key in source.attributes.values if key.startswith(prefixes))
            source.attributes.remove(spent | {key for key in flattened if _is_indexed(key, prefixes)})
        return True

    def _make_plan(self, looks: tuple[tuple[str, ...], str, str, bool]) -> _Plan | None:
        keys, scope, name, has_events = looks

        def is_marked(dialect: Dialect) -> bool:
            by_name = scope.startswith(dialect.scope_prefixes) or name.startswith(dialect.name_prefixes)
            return by_name or any(k.startswith(dialect.key_prefixes) for k in keys)

        def is_possible(key: str | None) -> bool:
            if key is None or key == EVENTS:
                return key is None or has_events
            return any(_is_indexed(k, (key[:-1],)) for k in keys) if key.endswith(".*") else key in keys

        if not any(map(is_marked, self._dialects)) and not any(
            key.startswith("gen_ai.") or key in self._own_marks for key in keys
        ):
            return None
        dialects = tuple(
            d for d in self._dialects if is_marked(d) or not (d.key_prefixes or d.scope_prefixes or d.name_prefixes)
        )
        fields = []
        for key in FIELDS:
            aliases = (alias(spec) for dialect in dialects for spec in dialect.aliases.get(key, ()))
            possible = tuple(item for item in aliases if is_possible(item.key))
            corrections = tuple(d.corrections[key] for d in dialects if key in d.corrections)
            if possible or key in keys:
                fields.append((key, possible, tuple(item for item in corrections if is_possible(item.key))))
        return _Plan(dialects, tuple(fields))

    def _resolve(self, source: Source, key: str, aliases: tuple[Alias, ...], spent: set[str]) -> None:
        """The first place with a usable value decides. Aliases are alternatives, never added up."""
        attributes = source.attributes
        current = attributes.get(key)
        if self._keep_originals and type(current) is str and FIELDS[key] is text and current:
            return
        result = self._parse(key, current)
        if result is not None and result != current:
            if key in RESHAPED:
                _reshape(attributes, key, current, result)
            elif type(result) is not type(current) and not isinstance(current, int | dict | list | History):
                self.malformed[key] += 1
        for item in aliases:
            if result is not None and (self._keep_originals or not item.is_whole):
                continue
            if item.operations and source.operation not in item.operations:
                continue
            found, value = self._read(source, key, item)
            if value is None:
                continue
            if result is None:
                overwrite(attributes, key, result := value)
            is_spent = not self._keep_originals and item.is_whole and value == result
            if is_spent and item.key and (key not in RESHAPED or is_bare_list(found)):
                spent.add(item.key)

    def _read(self, source: Source, key: str, item: Alias) -> tuple[Any, Any]:
        """What the alias holds, and that in the current form."""
        try:
            found = item.read(source)
        except _UNREADABLE:
            self.malformed[key] += 1
            return None, None
        return found, self._parse(key, found)

    def _parse(self, key: str, value: Any) -> Any:
        if value is None or value == "":
            return None
        try:
            return FIELDS[key](value)
        except _UNREADABLE:
            self.malformed[key] += 1
            return None

    def _include_cache(self, source: Source, plan: _Plan) -> None:
        """By the convention, input includes cached tokens. Anthropic's API and some libraries leave them out."""
        attributes = source.attributes
        cached = (tokens(attributes, sc.CACHE_READ_TOKENS) or 0) + (tokens(attributes, sc.CACHE_WRITE_TOKENS) or 0)
        if not cached or sc.ORIGINAL + sc.INPUT_TOKENS in attributes:
            return
        fresh = tokens(attributes, sc.INPUT_TOKENS)
        if fresh is None:
            return
        total = fresh + cached + (tokens(attributes, sc.OUTPUT_TOKENS) or 0)
        if (
            fresh < cached
            or any(tokens(attributes, key) == total for key in _TOTAL_TOKENS)
            or any(dialect.excludes_cache(source) for dialect in plan.dialects)
        ):
            overwrite(attributes, sc.INPUT_TOKENS, fresh + cached)


def _is_model_call(source: Source) -> bool:
    """Early spans have no operation. One that names a model and carries its answer or usage is a call."""
    keys = source.attributes.values
    is_answered = any(key.startswith(("gen_ai.usage.", "gen_ai.response.")) for key in keys)
    has_model = sc.REQUEST_MODEL in keys or sc.RESPONSE_MODEL in keys
    return is_answered and has_model and sc.AGENT_NAME not in keys and source.is_span


def tokens(attributes: Values | Attributes, key: str) -> int | None:
    if (value := attributes.get(key)) is None:
        return None
    try:
        return count(value)
    except MalformedError:
        return None


def overwrite(attributes: Values | Attributes, key: str, value: Any) -> None:
    """Set a key, and keep what it held under `spansieve.original.`."""
    if (before := attributes.get(key)) not in (None, "") and sc.ORIGINAL + key not in attributes:
        attributes.set(sc.ORIGINAL + key, before)
    attributes.set(key, value)


def _reshape(attributes: Values, key: str, current: Any, result: str) -> None:
    """Log records hold content as structured values, and spans as JSON. Each keeps its form."""
    if isinstance(current, str):
        overwrite(attributes, key, result)
        return
    before, after = structure(dumps(current)), structure(result)
    if len(before) != len(after) or not all(map(is_same, before, after)):
        overwrite(attributes, key, after)


def _is_indexed(key: str, prefixes: tuple[str, ...]) -> bool:
    return any(key.startswith(prefix) and key[len(prefix) : len(prefix) + 1].isdigit() for prefix in prefixes)


def _or_resource(item: Alias) -> Alias:
    """A release or a cohort is as often set on the resource as on each span."""
    if not item.is_whole or not item.key or item.key.endswith(".*"):
        return item
    key = item.key
    return Alias(item.label, None, lambda source: source.attributes.get(key) or source.resource.get(key))
