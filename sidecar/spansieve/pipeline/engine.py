"""Everything behind the listeners, in the one process that owns the data directory."""

import gc
import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from spansieve.config import Config
from spansieve.errors import RefusedError, UnavailableError, describe
from spansieve.forward.forwarder import Forwarder
from spansieve.otlp.decode import Payload, check_size
from spansieve.otlp.signals import LOGS
from spansieve.pipeline import forking
from spansieve.pipeline.decider import Decider
from spansieve.pipeline.metrics import Metrics
from spansieve.pipeline.sinks import Feeder, Sink
from spansieve.pipeline.work import Cleaned, Reply
from spansieve.pipeline.workers import Workers
from spansieve.redact.setup import RedactorSetup
from spansieve.sample.config import SamplingConfig
from spansieve.sample.sampler import Sampler
from spansieve.spool.database import Database
from spansieve.spool.outbox import Outbox
from spansieve.spool.spool import Spool
from spansieve.store.store import Store

log = logging.getLogger(__name__)

MAX_REQUESTS = 200
_TICK = 0.2
_EXPIRE_EVERY = 1.0


class Engine:
    """Use it as a context manager, with the data directory locked. It takes requests after `start`."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.metrics = metrics = Metrics()
        self.is_ready = False
        self._workers: Workers | None = None
        self._stop = threading.Event()
        self._admission = threading.Lock()
        self._deciding = threading.Lock()
        self._requests = self._request_bytes = 0
        self._cleanup = ExitStack()
        self.database = database = Database(config.data_dir / "spool.sqlite")
        self._cleanup.callback(database.close)
        self.spool = spool = Spool(database, config.limits.spool, config.sampling.decision_wait, metrics.evicted.inc)
        self.store = (
            Store(config.clickhouse, config.retention, config.data_dir, spool.adopt)
            if config.clickhouse.enabled
            else None
        )
        sinks: list[Sink] = [*([self.store] if self.store else []), *map(Forwarder, config.forward)]
        for sink in sinks:
            self._cleanup.callback(sink.close)
        self._feeders = [Feeder(sink, Outbox(database, spool, sink.name, sink.batch_bytes), metrics) for sink in sinks]
        names = [sink.name for sink in sinks]
        self._decider = Decider(
            spool, Sampler(config.sampling.policies), names, Store.name if self.store else None, metrics
        )
        metrics.received.inc(spool.pending_records())
        metrics.pending.set_function(spool.pending_records)
        metrics.spool_limit.set(config.limits.spool)
        metrics.spool_bytes.set_function(lambda: database.used_and_free_bytes()[0])
        metrics.rescue_window.set_function(lambda: spool.rescue_window_left(config.sampling.rescue_window, time.time()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.is_ready = False
        self._stop.set()
        self._cleanup.close()

    def start(self) -> None:
        setup = RedactorSetup.prepare(self.config.redaction, self.config.data_dir)
        forking.warm_up()
        try:
            if self.store:
                self.store.open()
        except UnavailableError as error:
            log.warning("%s. Spans wait in the spool until it answers", error)
        for sink in self.spool.note_sinks([feeder.sink.name for feeder in self._feeders]):
            log.warning("%s is no longer configured. What waits for it goes when the spool needs the room", sink)
        self._workers = Workers(self.config, setup, self.metrics.worker_restarts.inc)
        self._cleanup.callback(self._workers.stop)
        self._workers.await_ready()
        gc.freeze()
        gc.set_threshold(50_000)
        threads = [threading.Thread(target=self._keep_deciding, name="decider")]
        threads += (
            threading.Thread(target=feeder.run, args=(self._stop,), name=feeder.sink.name) for feeder in self._feeders
        )
        for thread in threads:
            thread.start()
            self._cleanup.callback(thread.join)
        self.is_ready = True

    def accept(self, payload: Payload, reply: Reply = Reply.NONE) -> Cleaned:
        """Returns once the clean records are on disk. Every failure is a RefusedError that is safe to pass on."""
        try:
            check_size(len(payload.data))
            if not self.is_ready or self._workers is None:
                raise UnavailableError("the sidecar is starting or stopping")
            with self._admitted(len(payload.data)), self.metrics.request_seconds.time():
                cleaned = self._workers.clean(payload, reply)
                self.spool.append(cleaned.pieces, time.time())
        except RefusedError:
            raise
        except Exception as error:
            log.error("could not take a request: %s", describe(error))
            raise UnavailableError("the request could not be taken: see the sidecar's log") from None
        self.metrics.received.inc(cleaned.accepted + cleaned.rejected)
        self.metrics.rejected.inc(cleaned.rejected)
        for counter, counts in (
            (self.metrics.redactions, cleaned.redactions),
            (self.metrics.malformed, cleaned.malformed),
        ):
            for label, count in counts.items():
                counter.labels(label).inc(count)
        return cleaned

    def redact(self, text: str) -> str:
        """Stores nothing."""
        if self._workers is None:
            raise UnavailableError("the sidecar is starting")
        request: Any = LOGS.request()
        request.resource_logs.add().scope_logs.add().log_records.add(body={"string_value": text})
        reply = self._workers.clean(Payload(LOGS, request.SerializeToString()), Reply.ALL).reply
        return str(next(LOGS.walk(LOGS.request.FromString(reply))).body.string_value)

    def count_refusal(self, error: RefusedError) -> None:
        self.metrics.refused.labels(error.cause).inc()

    @contextmanager
    def _admitted(self, size: int) -> Iterator[None]:
        with self._admission:
            if self._requests >= MAX_REQUESTS or (
                self._requests and self._request_bytes + size > self.config.limits.in_flight
            ):
                raise UnavailableError("the workers are behind")
            self._requests += 1
            self._request_bytes += size
        try:
            yield
        finally:
            with self._admission:
                self._requests -= 1
                self._request_bytes -= size

    def flush(self, keys: Iterable[bytes] | None = None, forwards: bool = True) -> None:
        """Decide these traces, or all, without waiting, and write them. Raises UnavailableError for a sink."""
        self.spool.hurry(keys)
        problems: list[str] = []
        # Writing can show that the store already keeps a trace, which is then due again. The decider's own
        # thread may be the one that takes it, so the second round writes whether or not it finds anything due.
        for _ in range(2):
            self._decide(time.time())
            for feeder in (feeder for feeder in self._feeders if forwards or feeder.sink is self.store):
                try:
                    feeder.drain()
                except UnavailableError as error:
                    problems.append(str(error))
            if problems:
                raise UnavailableError("; ".join(problems))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Nothing is decided or written meanwhile. Requests are still taken."""
        with ExitStack() as locks:
            for lock in (self._deciding, *(feeder.lock for feeder in self._feeders)):
                locks.enter_context(lock)
            yield

    def set_policies(self, sampling: SamplingConfig) -> None:
        self._decider.sampler = Sampler(sampling.policies)

    def _decide(self, now: float) -> None:
        with self._deciding:
            while self._decider.step(now):
                pass

    def _keep_deciding(self) -> None:
        expired_at, problem = 0.0, ""
        while not self._stop.wait(_TICK):
            try:
                self._decide(now := time.time())
                if abs(now - expired_at) >= _EXPIRE_EVERY:
                    expired_at = now
                    content = self.config.retention.content
                    self.spool.expire(now - min(self.config.sampling.rescue_window, content), now - content)
            except Exception as error:
                if problem != (problem := describe(error)):
                    log.error("cannot decide traces, and will keep trying: %s", problem)
