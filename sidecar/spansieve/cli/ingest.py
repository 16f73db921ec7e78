"""`spansieve ingest`."""

import sys
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from spansieve.base.errors import RefusedError, UnavailableError, UserError
from spansieve.config import Config
from spansieve.otlp.decode import Payload
from spansieve.otlp.files import read_requests
from spansieve.otlp.ids import INVALID_SPAN
from spansieve.service.connect import connect
from spansieve.service.service import Service

if TYPE_CHECKING:
    from spansieve.pipeline.intake import Ingested

_PATIENCE_SECONDS = 300


def ingest(config: Config, paths: Sequence[Path]) -> bool:
    """Returns whether everything was taken. A bad request is reported, and the rest goes on."""
    if missing := [path for path in paths if not path.exists() or path.is_dir()]:
        raise UserError(f"{missing[0]} is not a file")
    records: Counter[str] = Counter()
    redactions: Counter[str] = Counter()
    keys: set[bytes] = set()
    is_whole = True
    with connect(config, writes=True) as service:
        for place, signal, outcome in _sent(service, paths, config.workers + 1):
            try:
                if rejected := outcome.result()["rejected"]:
                    raise RefusedError(f"{rejected} left out: {INVALID_SPAN}")
            except UnavailableError:
                raise
            except RefusedError as error:
                print(f"{place}: {error}", file=sys.stderr)
                is_whole = False
                if outcome.exception():
                    continue
            records[signal] += (taken := outcome.result())["accepted"]
            redactions.update(taken["redactions"])
            keys.update(taken["traces"])
        reasons = Counter(service.flush(list(keys)))
    dropped = reasons.pop("", 0)
    print(f"Read {records['traces']} spans and {records['logs']} log records.")
    print(f"Redacted {redactions.total()} values{_listed(redactions)}.")
    print(f"Kept {reasons.total()} of {reasons.total() + dropped} traces{_listed(reasons)}.")
    return is_whole


def _listed(counts: Counter[str]) -> str:
    return ": " + ", ".join(f"{count} {name}" for name, count in counts.most_common()) if counts else ""


def _sent(service: Service, paths: Sequence[Path], ahead: int) -> Iterator[tuple[str, str, "Future[Ingested]"]]:
    def send(request: Payload | RefusedError) -> "Ingested":
        if isinstance(request, RefusedError):
            raise request
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return service.ingest(request.signal.name, request.data, request.is_json)
            except UnavailableError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    waiting: deque[tuple[str, str, Future[Ingested]]] = deque()
    with ThreadPoolExecutor(ahead) as threads:
        for path in paths:
            for place, request in read_requests(path):
                signal = request.signal.name if isinstance(request, Payload) else ""
                waiting.append((place, signal, threads.submit(send, request)))
                if len(waiting) > ahead:
                    yield waiting.popleft()
        yield from waiting
