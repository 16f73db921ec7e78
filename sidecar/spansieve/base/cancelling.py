"""Lets a listener stop the work of a caller who has gone, without each call in between passing that on."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from spansieve.base.errors import UnavailableError


class Scope:
    """The work for one caller. Threads that copy the context belong to it too."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self.stoppers: list[Callable[[], None]] = []

    @contextmanager
    def entered(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def cancel(self) -> None:
        """Returns at once."""
        self.is_cancelled = True
        for stop in list(self.stoppers):
            threading.Thread(target=stop, daemon=True).start()


_CURRENT: ContextVar[Scope] = ContextVar("scope")


@contextmanager
def on_cancel(stop: Callable[[], None]) -> Iterator[None]:
    """`stop` is called on another thread if the current scope is cancelled during the block."""
    scope = _CURRENT.get(None) or Scope()
    scope.stoppers.append(stop)
    try:
        if scope.is_cancelled:
            raise UnavailableError("the caller has gone")
        yield
    finally:
        scope.stoppers.remove(stop)
