"""The owner-only socket through which commands reach a running `serve`."""

import logging
import socket
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import msgspec

from spansieve.errors import (
    NotFoundError,
    RefusedError,
    TooLargeError,
    UnavailableError,
    UndecodableError,
    UserError,
    describe,
)

log = logging.getLogger(__name__)

_ERRORS = {
    error.__name__: error for error in (UserError, NotFoundError, UndecodableError, TooLargeError, UnavailableError)
}


class ControlListener:
    """Each message names a method of `operations` and holds its arguments, in MessagePack."""

    def __init__(self, operations: object, listener: socket.socket) -> None:
        self._operations = operations
        self._listener = listener
        threading.Thread(target=self._accept, daemon=True).start()

    def stop(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection = Connection(self._listener.accept()[0].detach())
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        with connection, suppress(EOFError, OSError):
            while True:
                request = connection.recv_bytes()
                try:
                    name, arguments = msgspec.msgpack.decode(request)
                    answer = "", getattr(self._operations, name.lstrip("_"))(*arguments)
                except (UserError, RefusedError) as error:
                    answer = type(error).__name__, str(error)
                except Exception as error:
                    log.error("a command failed: %s", describe(error))
                    answer = UserError.__name__, f"the running sidecar failed: {describe(error)}"
                connection.send_bytes(msgspec.msgpack.encode(answer))


class ControlClient:
    """Stands in for `Operations`."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = Connection(connection.detach())
        self._lock = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any) -> Any:
            try:
                with self._lock:
                    self._connection.send_bytes(msgspec.msgpack.encode((name, arguments)))
                    error, result = msgspec.msgpack.decode(self._connection.recv_bytes())
            except (EOFError, OSError):
                raise UserError("the running sidecar stopped before it answered: run the command again") from None
            if error:
                raise _ERRORS.get(error, UserError)(result)
            return result

        return call

    def close(self) -> None:
        self._connection.close()
