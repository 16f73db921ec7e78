"""`spansieve serve`."""

import logging
import queue
import signal
from collections.abc import Callable

from spansieve.base.errors import UserError
from spansieve.config import Config
from spansieve.server.sidecar import Sidecar, running

log = logging.getLogger(__name__)


class Signals:
    """Collects signals from now on, so that one sent during the start is acted on after it."""

    def __init__(self) -> None:
        self._received: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._collect)

    def _collect(self, number: int, _frame: object) -> None:
        self._received.put(number)

    def wait_for_stop(self, sidecar: Sidecar, reload: Callable[[], Config]) -> None:
        signal.signal(signal.SIGINT, self._collect)
        while self._next() == signal.SIGHUP:
            try:
                sidecar.engine.set_policies(reload().sampling)
                log.info("reloaded sampling.policies. Other settings need a restart")
            except UserError as error:
                log.error("the old policies stay: %s", error)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        log.info("stopping: deciding and writing what is pending")

    def _next(self) -> int:
        # A signal that lands on another thread does not wake this one, so it looks up now and then.
        while True:
            try:
                return self._received.get(timeout=0.2)
            except queue.Empty:
                continue


def serve(load: Callable[[], Config]) -> None:
    signals = Signals()
    config = load()
    with running(config) as sidecar:
        log.info(
            "ready: OTLP/gRPC on %s, OTLP/HTTP on %s, the explorer at %s, data in %s",
            sidecar.grpc,
            sidecar.http,
            sidecar.explorer,
            config.data_dir,
        )
        signals.wait_for_stop(sidecar, load)
