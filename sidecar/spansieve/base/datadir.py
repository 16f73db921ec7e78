"""The data directory: private to its user, and owned by one process at a time."""

import os
import socket
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from spansieve.base.errors import UserError

_SOCKET = "control.sock"


class InUseError(UserError):
    pass


@contextmanager
def owned(data_dir: Path, wait: float) -> Iterator[None]:
    # ClickHouse and SQLite create their own files, and take the mode from here.
    previous = os.umask(0o077)
    try:
        lock = FileLock(data_dir / "lock", timeout=wait, mode=0o600)
        try:
            data_dir.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InUseError(f"another spansieve is using {data_dir}: stop it, or set data_dir to another") from None
        except OSError as error:
            raise UserError(f"cannot use {data_dir} as data_dir: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()
    finally:
        os.umask(previous)


def listen(data_dir: Path) -> socket.socket:
    """For the owner. A socket's path may have only about 100 bytes, so both ends name it from inside."""
    (data_dir / _SOCKET).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with chdir(data_dir):
        listener.bind(_SOCKET)
    (data_dir / _SOCKET).chmod(0o600)
    listener.listen(128)
    return listener


def call(data_dir: Path) -> socket.socket | None:
    """A connection to the owner, if it listens."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        with chdir(data_dir):
            connection.connect(_SOCKET)
    except PermissionError:
        connection.close()
        raise UserError(f"{data_dir} belongs to another user: run the command as that user") from None
    except OSError:
        connection.close()
        return None
    return connection
