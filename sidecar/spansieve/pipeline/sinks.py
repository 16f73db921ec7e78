"""Feeds one sink from its outbox, so that a slow sink holds up no other."""

import logging
import threading
import time
from typing import Protocol

from spansieve.errors import UnavailableError, UserError, describe
from spansieve.pipeline.metrics import Metrics
from spansieve.spool.outbox import Batch, Outbox, Refused

log = logging.getLogger(__name__)

# ClickHouse prefers few large inserts to many small ones.
_GATHER_SECONDS = 1.0
_MAX_BACKOFF = 10.0
_MAX_RETRY_AFTER = 300.0


class Sink(Protocol):
    name: str
    batch_bytes: int

    def write(self, batch: Batch) -> Refused:
        """Returns what it will never accept. Raises UnavailableError to get the batch again later."""

    def close(self) -> None: ...


class Feeder:
    def __init__(self, sink: Sink, outbox: Outbox, metrics: Metrics) -> None:
        self.sink = sink
        self._outbox = outbox
        self._metrics = metrics
        self.lock = threading.Lock()
        self._problem = ""
        metrics.sink_lag.labels(sink.name).set_function(lambda: max(time.time() - (outbox.oldest() or time.time()), 0))

    def run(self, stop: threading.Event) -> None:
        pause = _GATHER_SECONDS
        while not stop.wait(pause):
            try:
                pause = 0 if self._step() else _GATHER_SECONDS
            except UnavailableError as error:
                pause = max(
                    min(max(2 * pause, _GATHER_SECONDS), _MAX_BACKOFF), min(error.retry_after, _MAX_RETRY_AFTER)
                )

    def drain(self) -> None:
        """Write all that is in the outbox now. Raises UnavailableError if the sink does not take it."""
        last = self._outbox.last_id()
        while self._outbox.holds_up_to(last):
            self._step()

    def _step(self) -> bool:
        """Returns whether more is waiting."""
        with self.lock:
            try:
                if (batch := self._outbox.take()) is None:
                    return False
                refused = self.sink.write(batch)
                self._outbox.finish(batch, refused, time.time())
            except Exception as error:
                problem = str(error) if isinstance(error, UnavailableError | UserError) else describe(error)
                self._metrics.sink_failures.labels(self.sink.name).inc()
                if problem != self._problem:
                    log.warning("cannot write to %s, and the spool holds on to it: %s", self.sink.name, problem)
                self._problem = problem
                raise UnavailableError(
                    f"cannot write to {self.sink.name}: {problem}", getattr(error, "retry_after", 0)
                ) from None
            if self._problem:
                log.info("writing to %s again", self.sink.name)
                self._problem = ""
            if refused:
                self._metrics.set_aside.labels(self.sink.name).inc(len(refused))
                log.warning("%s refused %d rows, now set aside: %s", self.sink.name, len(refused), refused[0][1])
            return batch.is_full
