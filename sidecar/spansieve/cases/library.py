"""The owner's side of replay: freezing runs into datasets, and picking runs for a judge."""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

import msgspec

from spansieve.cases.case import Expect, NoContentError, case_of
from spansieve.cases.datasets import Datasets, SavedFilter, as_lines
from spansieve.errors import NotFoundError, explain
from spansieve.explore import listing
from spansieve.explore.detail import run_detail
from spansieve.explore.explorer import Explorer, Values
from spansieve.explore.filters import RunFilter, parse
from spansieve.pipeline.engine import Engine

log = logging.getLogger(__name__)

_COLLECT_SECONDS = 30
_COLLECTED_AT_ONCE = 1000


class Library(Explorer):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._datasets = Datasets(engine.config.data_dir)
        # So that a saved filter does not read these again each time.
        self._without_content: deque[str] = deque(maxlen=10 * _COLLECTED_AT_ONCE)

    def dataset_add(
        self, name: str, trace_ids: Sequence[str], values: Values, expect: Values, who: str, limit: int, saves: bool
    ) -> tuple[int, list[str]]:
        """By id, or else by filter. Returns the dataset's size, and why any run was left out."""
        self._datasets.path(name)
        wanted, expected = self._filter(values, who), msgspec.convert(expect, Expect)
        with self._datasets.lock:
            found = trace_ids or [
                row["trace_id"] for row in listing.runs(self._reader, wanted, limit=limit, also="Kept")
            ]
            result = self._freeze(name, found, expected, who)
            if saves:
                self._datasets.save_filter(name, SavedFilter(wanted.model_dump(exclude_none=True), expected))
        return result

    def _freeze(self, name: str, trace_ids: Sequence[str], expect: Expect, who: str) -> tuple[int, list[str]]:
        cases, left_out = [], []
        for trace_id in trace_ids:
            try:
                cases.append(case_of(run_detail(self._reader, trace_id), expect))
            except (NoContentError, NotFoundError) as error:
                self._without_content.append(trace_id)
                left_out.append(str(error))
        if cases:
            self._store.audit(who, "export", [case.trace_id for case in cases])
        return self._datasets.add(name, cases), left_out

    def collect(self) -> None:
        """Add the runs that have come to match a saved filter."""
        for name in self._datasets.names():
            with self._datasets.lock:
                if saved := self._datasets.saved_filter(name):
                    found = listing.runs(
                        self._reader, parse(RunFilter, saved.filters), limit=_COLLECTED_AT_ONCE, also="Kept"
                    )
                    ids = {row["trace_id"] for row in found}
                    if new := ids - {case.trace_id for case in self._datasets.cases(name)} - set(self._without_content):
                        self._freeze(name, sorted(new), saved.expect, f"the saved filter of {name}")

    def keep_collecting(self, stop: threading.Event) -> None:
        while not stop.wait(_COLLECT_SECONDS):
            try:
                self.collect()
            except Exception as error:
                log.warning("cannot collect runs for a dataset: %s", explain(error))

    def dataset_list(self) -> list[dict[str, Any]]:
        self.collect()
        return [
            {
                "name": name,
                "cases": len(self._datasets.cases(name)),
                "filter": (saved := self._datasets.saved_filter(name)) and saved.filters,
            }
            for name in self._datasets.names()
        ]

    def dataset_export(self, name: str, who: str) -> bytes:
        self.collect()
        cases = self._datasets.cases(name)
        self._store.audit(who, "export", [case.trace_id for case in cases])
        return as_lines(cases)

    def judge_sample(
        self, values: Values, who: str, name: str, share: float, needs_content: bool
    ) -> list[dict[str, Any]]:
        """Every failure and a share of the rest, the same runs each time, with the weight of any score so named."""
        where, parameters = self._filter(values, who).where()
        # A run that this very score failed must not move to the failures, where it would weigh less.
        failure = "HasError OR (HasFailingScore AND fails_another)"
        return self._reader.rows(
            f"""SELECT TraceId AS trace_id, toBool({failure}) AS is_failure, Cause AS cause, scored,
                {"Weight" if needs_content else "1"} / if(is_failure, 1, {{share:Float64}}) AS weight
            FROM genai_runs LEFT JOIN (
                SELECT TraceId, maxIf(Weight, Name = {{name:String}}) AS scored,
                    max(IsFailing AND Name != {{name:String}}) AS fails_another
                FROM genai_scores GROUP BY TraceId
            ) AS earlier USING TraceId
            WHERE {where} AND {"Kept" if needs_content else "1"}
                AND (is_failure OR cityHash64(TraceId, {{name:String}}) % 1000000 < {{share:Float64}} * 1000000)
            ORDER BY is_failure DESC, cityHash64(TraceId)""",
            parameters | {"name": name, "share": share},
        )
