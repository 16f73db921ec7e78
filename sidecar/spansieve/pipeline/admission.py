"""Bounds the raw requests in memory, from their first byte until they are answered."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from spansieve.base.errors import UnavailableError

MAX_REQUESTS = 200
# A request must have arrived in full this long after it began.
UPLOAD_SECONDS = 30
# An upload that has taken this long gives way to a smaller request.
_SLOW_SECONDS = 1.0


@dataclass(eq=False)
class Hold:
    """One request's bytes."""

    size: int = 0
    since: float = field(default_factory=time.monotonic)
    # Set while the request is still arriving. It ends the upload, from any thread.
    evict: Callable[[], object] | None = None


class Admission:
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.size = 0
        self._lock = threading.Lock()
        self._holds: set[Hold] = set()
        self._turns = threading.Semaphore(MAX_REQUESTS)

    @contextmanager
    def hold(self) -> Iterator[Hold]:
        with self._lock:
            self._holds.add(hold := Hold())
        try:
            yield hold
        finally:
            with self._lock:
                self._release(hold)

    def resize(self, hold: Hold, size: int) -> None:
        """Raises UnavailableError if there is no room. A request that is alone always has room."""
        with self._lock:
            while hold in self._holds and self.size > hold.size and self.size - hold.size + size > self.max_bytes:
                begun = time.monotonic() - _SLOW_SECONDS
                slow = [other for other in self._holds if other.evict and other.since < begun and other.size > size]
                victim = max(slow, key=lambda other: other.size, default=hold)
                self._release(victim)
                if victim is not hold and (evict := victim.evict):
                    evict()
            if hold not in self._holds:
                raise UnavailableError("limits.in_flight is full")
            self.size += size - hold.size
            hold.size = size

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A place among the requests that wait for a worker."""
        if not self._turns.acquire(blocking=False):
            raise UnavailableError("the workers are behind")
        try:
            yield
        finally:
            self._turns.release()

    def _release(self, hold: Hold) -> None:
        if hold in self._holds:
            self._holds.remove(hold)
            self.size -= hold.size
