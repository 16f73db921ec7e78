"""The questions, with plain values in and out, so that they can also cross the control socket."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from spansieve.base.errors import NotFoundError, UnavailableError, UserError
from spansieve.pipeline.engine import Engine
from spansieve.query import listing
from spansieve.query.compare import compare
from spansieve.query.dashboard import dashboard
from spansieve.query.detail import run_detail
from spansieve.query.filters import RunFilter, parse
from spansieve.query.judge_sample import judge_sample
from spansieve.query.listing import Rows
from spansieve.query.scoring import NewScore
from spansieve.sinks.clickhouse.reader import Reader
from spansieve.sinks.clickhouse.store import Store

Values = Mapping[str, Any]


class Explorer:
    """`who` names the caller in the audit log."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def _store(self) -> Store:
        if self._engine.store is None:
            raise UserError("clickhouse.enabled is false, so nothing is stored here")
        return self._engine.store

    @property
    def _reader(self) -> Reader:
        self._store.open()
        return self._store.reader

    def _filter(self, values: Values, who: str) -> RunFilter:
        wanted = parse(RunFilter, values)
        if not wanted.search:
            return wanted
        # Redacted, a name or an address finds its pseudonym, and no raw value reaches the store.
        self._store.audit(who, "search")
        return wanted.searching(*self._engine.spellings(wanted.search))

    def runs(self, values: Values, who: str, order: str = "newest", limit: int = 50, offset: int = 0) -> Rows:
        return listing.runs(self._reader, self._filter(values, who), order, limit, offset)

    def conversations(self, values: Values, who: str, limit: int = 50, offset: int = 0) -> Rows:
        return listing.conversations(self._reader, self._filter(values, who), limit, offset)

    def review_queue(self, values: Values, who: str, limit: int = 50, offset: int = 0) -> Rows:
        return listing.review_queue(self._reader, self._filter(values, who), limit, offset)

    def kept(self, values: Values, who: str, limit: int) -> tuple[list[str], dict[str, Any]]:
        """The ids of the newest kept runs, and the filter in a form that may be saved."""
        wanted = self._filter(values, who)
        return self._kept(wanted, limit), wanted.model_dump(exclude_none=True)

    def kept_by_saved(self, saved: Values, limit: int) -> list[str]:
        return self._kept(parse(RunFilter, saved), limit)

    def _kept(self, wanted: RunFilter, limit: int) -> list[str]:
        return [row["trace_id"] for row in listing.runs(self._reader, wanted, limit=limit, also="Kept")]

    def judge_sample(self, values: Values, who: str, name: str, share: float, needs_content: bool) -> Rows:
        return judge_sample(self._reader, self._filter(values, who), name, share, needs_content)

    def query(self, sql: str, output_format: str, who: str = "") -> Iterator[bytes]:
        """The audit log gets no SQL, which may hold a raw value."""
        if who:
            self._store.audit(who, "query")
        return self._store.reader.query(sql, output_format)

    def detail(self, trace_id: str) -> dict[str, Any]:
        """The caller audits it."""
        return run_detail(self._reader, trace_id)

    def choices(self) -> dict[str, list[str]]:
        return listing.choices(self._reader)

    def run(self, trace_id: str, who: str, action: str = "read") -> dict[str, Any]:
        detail = self.detail(trace_id)
        self._store.audit(who, action, [detail["trace_id"]])
        return detail

    def dashboard(self, values: Values, who: str, by: str = "") -> dict[str, Any]:
        return dashboard(self._reader, self._filter(values, who), by)

    def compare(self, first: Values, second: Values, who: str) -> dict[str, Any]:
        return compare(self._reader, self._filter(first, who), self._filter(second, who))

    def score(self, values: Values) -> dict[str, Any]:
        """A conversation's score goes to its latest run. A run may also be scored before it has arrived."""
        score = parse(NewScore, values)
        column, wanted = ("TraceId", score.trace_id) if score.trace_id else ("ConversationId", score.conversation_id)
        sql = f"SELECT TraceId FROM genai_runs WHERE {column} = {{id:String}} ORDER BY Timestamp DESC LIMIT 1"
        found = []
        with suppress(*([UnavailableError, UserError] if score.trace_id else [])):
            found = self._reader.rows(sql, {"id": wanted})
        trace_id = found[0]["TraceId"] if found else score.trace_id
        if trace_id is None:
            raise NotFoundError("no stored run has that conversation id")
        self._engine.accept(score.payload(trace_id))
        if found:
            with suppress(UnavailableError):  # it is safe in the spool
                self._engine.flush([bytes.fromhex(trace_id)], forwards=False)
        return {"trace_id": trace_id, "run_found": bool(found)}

    def audit(self, who: str, action: str, trace_ids: Sequence[str]) -> None:
        self._store.audit(who, action, trace_ids)

    def audit_log(self, limit: int = 100) -> Rows:
        columns = "formatDateTime(ReceivedAt, '%FT%TZ') AS time, Who AS who, Action AS action, TraceIds AS trace_ids"
        return self._reader.rows(
            f"SELECT {columns} FROM spansieve_audit ORDER BY ReceivedAt DESC LIMIT {{n:UInt32}}", {"n": limit}
        )
