"""Reaching the data: through a running `serve`, or by opening it."""

import getpass
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from spansieve.base import datadir
from spansieve.base.errors import UserError
from spansieve.config import Config
from spansieve.service.control import ControlClient
from spansieve.service.service import Service

_WAIT_SECONDS = 60


def who() -> str:
    """The person at the terminal, for the audit log."""
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()}"


@contextmanager
def connect(config: Config, writes: bool = False) -> Iterator[Service]:
    """`writes` starts the pipeline too, where there is no `serve`."""
    if not writes and config.clickhouse.url is None and not config.data_dir.exists():
        raise UserError(
            f"there is no data in {config.data_dir}: run 'spansieve serve' or 'spansieve ingest', or pass -c"
        )
    deadline = time.monotonic() + _WAIT_SECONDS
    with ExitStack() as stack:
        while not (connection := datadir.call(config.data_dir)):
            try:
                stack.enter_context(datadir.owned(config.data_dir, wait=0.2))
                break
            except datadir.InUseError:
                if time.monotonic() > deadline:
                    raise
        if connection:
            yield Service(stack.enter_context(closing(ControlClient(connection))))
            return
        from spansieve.pipeline.engine import Engine
        from spansieve.service.rooms import Rooms

        engine = stack.enter_context(Engine(config))
        if writes:
            engine.start()
        yield Service(Rooms(engine))
