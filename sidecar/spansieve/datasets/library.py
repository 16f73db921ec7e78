"""Freezes stored runs into datasets, by id or as they come to match a saved filter."""

import logging
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import msgspec

from spansieve.base.errors import NotFoundError, explain
from spansieve.datasets.case import Expect, NoContentError, case_of
from spansieve.datasets.files import Datasets, SavedFilter, as_lines

log = logging.getLogger(__name__)

Values = Mapping[str, Any]

_COLLECT_SECONDS = 30
_COLLECTED_AT_ONCE = 1000


class StoredRuns(Protocol):
    def kept(self, values: Values, who: str, limit: int) -> tuple[list[str], dict[str, Any]]: ...

    def kept_by_saved(self, saved: Values, limit: int) -> list[str]: ...

    def detail(self, trace_id: str) -> dict[str, Any]: ...

    def audit(self, who: str, action: str, trace_ids: Sequence[str]) -> None: ...


class Library:
    def __init__(self, datasets: Datasets, runs: StoredRuns) -> None:
        self._datasets = datasets
        self._runs = runs
        # So that a saved filter does not read these again each time.
        self._without_content: deque[str] = deque(maxlen=10 * _COLLECTED_AT_ONCE)

    def add(
        self, name: str, trace_ids: Sequence[str], values: Values, expect: Values, who: str, limit: int, saves: bool
    ) -> tuple[int, list[str]]:
        """By id, or else by filter. Returns the dataset's size, and why any run was left out."""
        self._datasets.path(name)
        expected = msgspec.convert(expect, Expect)
        with self._datasets.lock:
            found, redacted = (trace_ids, {}) if trace_ids else self._runs.kept(values, who, limit)
            result = self._freeze(name, found, expected, who)
            if saves:
                self._datasets.save_filter(name, SavedFilter(redacted, expected))
        return result

    def _freeze(self, name: str, trace_ids: Sequence[str], expect: Expect, who: str) -> tuple[int, list[str]]:
        cases, left_out = [], []
        for trace_id in trace_ids:
            try:
                cases.append(case_of(self._runs.detail(trace_id), expect))
            except (NoContentError, NotFoundError) as error:
                self._without_content.append(trace_id)
                left_out.append(str(error))
        if cases:
            self._runs.audit(who, "export", [case.trace_id for case in cases])
        return self._datasets.add(name, cases), left_out

    def _collect(self, *names: str) -> None:
        """Add the runs that have come to match their saved filters."""
        for name in names:
            with self._datasets.lock:
                if saved := self._datasets.saved_filter(name):
                    ids = set(self._runs.kept_by_saved(saved.filters, _COLLECTED_AT_ONCE))
                    if new := ids - {case.trace_id for case in self._datasets.cases(name)} - set(self._without_content):
                        self._freeze(name, sorted(new), saved.expect, f"the saved filter of {name}")

    def keep_collecting(self, stop: threading.Event) -> None:
        while not stop.wait(_COLLECT_SECONDS):
            try:
                self._collect(*self._datasets.names())
            except Exception as error:
                log.warning("cannot collect runs for a dataset: %s", explain(error))

    def overview(self) -> list[dict[str, Any]]:
        self._collect(*self._datasets.names())
        return [
            {
                "name": name,
                "cases": len(self._datasets.cases(name)),
                "filter": (saved := self._datasets.saved_filter(name)) and saved.filters,
            }
            for name in self._datasets.names()
        ]

    def export(self, name: str, who: str) -> bytes:
        self._collect(name)
        cases = self._datasets.cases(name)
        self._runs.audit(who, "export", [case.trace_id for case in cases])
        return as_lines(cases)
