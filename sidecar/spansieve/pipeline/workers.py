"""The worker processes. Raw text reaches them through a pipe, and only clean text comes back."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

import msgspec

from spansieve.config import Config
from spansieve.errors import RefusedError, UnavailableError, UserError
from spansieve.otlp.decode import Payload
from spansieve.pipeline import forking
from spansieve.pipeline.work import Cleaned, Reply
from spansieve.redact.setup import RedactorSetup

log = logging.getLogger(__name__)

_UNPACK = msgspec.msgpack.Decoder(Cleaned).decode
_GONE = (EOFError, OSError)


def _work(pipe: Connection, config: Config, setup: RedactorSetup) -> None:
    from spansieve.pipeline.worker import work  # already imported where this runs

    work(pipe, config, setup)


class _Worker:
    def __init__(self, config: Config, setup: RedactorSetup) -> None:
        forking.warm_up()
        self.pipe, theirs = forking.CONTEXT.Pipe()
        self.process = forking.CONTEXT.Process(target=_work, args=(theirs, config, setup), name="spansieve-worker")
        self.process.start()
        theirs.close()

    def await_ready(self) -> None:
        try:
            problem = self.pipe.recv()
        except _GONE:
            problem = UserError("a worker died as it started: see its error above, and check the free memory")
        if problem:
            raise problem

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Workers:
    """Each request goes to an idle worker, or waits for one. A worker that dies is replaced."""

    def __init__(self, config: Config, setup: RedactorSetup, on_restart: Callable[[], None]) -> None:
        self._spawn = partial(_Worker, config, setup)
        self._all = [self._spawn() for _ in range(config.workers)]
        # The one that worked last is asked first: its cache holds the history that is being resent.
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._stopped = threading.Event()
        self._on_restart = on_restart

    def await_ready(self) -> None:
        for worker in self._all:
            worker.await_ready()
            self._idle.put(worker)

    def clean(self, payload: Payload, reply: Reply) -> Cleaned:
        worker = self._take()
        try:
            worker.pipe.send((payload.signal.name, payload.is_json, reply))
            worker.pipe.send_bytes(payload.data)
            result = worker.pipe.recv()
        except _GONE:
            self._replace(worker)
            raise UnavailableError("a worker stopped while it had the request") from None
        self._idle.put(worker)
        if isinstance(result, RefusedError):
            raise result
        return _UNPACK(result)

    def _take(self) -> _Worker:
        while not self._stopped.is_set():
            with suppress(queue.Empty):
                worker = self._idle.get(timeout=0.5)
                if worker.process.is_alive():
                    return worker
                self._replace(worker)
        raise UnavailableError("the sidecar is stopping")

    def _replace(self, dead: _Worker) -> None:
        def run() -> None:
            place = self._all.index(dead)
            while not self._stopped.is_set():
                self._all[place].stop()
                self._all[place] = worker = self._spawn()
                try:
                    worker.await_ready()
                    return self._idle.put(worker)
                except UserError as error:
                    if not self._stopped.wait(1):
                        log.error("%s", error)
            self._all[place].stop()

        if not self._stopped.is_set():
            self._on_restart()
            log.warning("a worker died, and another is starting")
            threading.Thread(target=run, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        for worker in self._all:
            worker.stop()
