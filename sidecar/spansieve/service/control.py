"""The owner-only socket through which commands reach a running `serve`."""

import logging
import socket
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import Any

import msgspec

from spansieve.base.cancelling import Scope
from spansieve.base.errors import (
    NotFoundError,
    RefusedError,
    TooLargeError,
    UnavailableError,
    UndecodableError,
    UserError,
    describe,
)
from spansieve.service.service import Owner

log = logging.getLogger(__name__)

_ERRORS = {
    error.__name__: error for error in (UserError, NotFoundError, UndecodableError, TooLargeError, UnavailableError)
}
# In place of an error's name: this is one part of a streamed result, or the end of one.
_PART, _END = "part", "end"
_STOP_SECONDS = 5


class ControlListener:
    """Each message names an operation and holds its arguments, in MessagePack."""

    def __init__(self, owner: Owner, listener: socket.socket) -> None:
        self._owner = owner
        self._listener = listener
        self._busy: set[threading.Thread] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def stop(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in list(self._busy):
            thread.join(max(deadline - time.monotonic(), 0))

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection = Connection(self._listener.accept()[0].detach())
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        """Another thread answers, so that this one notices when the caller goes."""
        scope, answering = Scope(), None
        with connection:
            with suppress(EOFError, OSError):
                while True:
                    arguments = connection, connection.recv_bytes(), scope
                    (answering := threading.Thread(target=self._answer, args=arguments, daemon=True)).start()
            scope.cancel()
            if answering:
                answering.join()

    def _answer(self, connection: Connection, request: bytes, scope: Scope) -> None:
        self._busy.add(threading.current_thread())
        with scope.entered(), closing(self._frames(request)) as frames, suppress(OSError):
            for frame in frames:
                connection.send_bytes(msgspec.msgpack.encode(frame))
        self._busy.remove(threading.current_thread())

    def _frames(self, request: bytes) -> Generator[tuple[str, object], None, None]:
        try:
            result = self._owner.perform(*msgspec.msgpack.decode(request))
            if isinstance(result, Generator):
                with closing(result):
                    yield from ((_PART, part) for part in result)
                yield _END, None
            else:
                yield "", result
        except (UserError, RefusedError) as error:
            yield type(error).__name__, str(error)
        except Exception as error:
            log.error("a command failed: %s", describe(error))
            yield UserError.__name__, f"the running sidecar failed: {describe(error)}"


class ControlClient:
    """Stands in for an owner in another process. A streamed result must be read to its end before the next call."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = Connection(connection.detach())
        self._lock = threading.Lock()

    def perform(self, name: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
        with self._lock:
            kind, result = self._receive(msgspec.msgpack.encode((name, arguments, options)))
        return self._parts(kind, result) if kind else result

    def _parts(self, kind: str, part: Any) -> Iterator[Any]:
        while kind == _PART:
            yield part
            kind, part = self._receive()

    def _receive(self, request: bytes = b"") -> tuple[str, Any]:
        try:
            if request:
                self._connection.send_bytes(request)
            kind, result = msgspec.msgpack.decode(self._connection.recv_bytes())
        except (EOFError, OSError):
            raise UserError("the running sidecar stopped before it answered: run the command again") from None
        if kind not in ("", _PART, _END):
            raise _ERRORS.get(kind, UserError)(result)
        return kind, result

    def close(self) -> None:
        self._connection.close()
