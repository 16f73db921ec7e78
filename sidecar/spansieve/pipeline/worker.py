"""Inside a worker. Only the process that forks workers imports this."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

import genai_prices.data  # noqa: F401 (slow to import, so done once for all workers)
import msgspec

from spansieve.config import Config
from spansieve.errors import RefusedError, UnavailableError, UserError, describe
from spansieve.logs import start_logging
from spansieve.otlp.decode import Payload
from spansieve.otlp.signals import SIGNALS
from spansieve.pipeline.cleaner import Cleaner
from spansieve.redact.setup import RedactorSetup

log = logging.getLogger(__name__)

# A signal to the whole process group must not cut the shutdown short. The pipe's end stops a worker.
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_IGN)


def work(pipe: Connection, config: Config, setup: RedactorSetup) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    start_logging()
    with suppress(EOFError, OSError):
        try:
            cleaner = Cleaner(config, setup.build())
        except UserError as error:
            pipe.send(error)
            return
        # What is loaded now stays for good, so the collector of cycles need not look at it again.
        gc.freeze()
        gc.set_threshold(50_000)
        pipe.send(None)
        while True:
            name, is_json, reply, share = pipe.recv()
            payload = Payload(SIGNALS[name], pipe.recv_bytes(), is_json)
            try:
                result: bytes | RefusedError = msgspec.msgpack.encode(cleaner.clean(payload, reply, share))
            except RefusedError as error:
                result = error
            except Exception as error:
                log.error("could not clean a request: %s", describe(error))
                result = UnavailableError("the request could not be cleaned: see the sidecar's log")
            pipe.send(result)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
