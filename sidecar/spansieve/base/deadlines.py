"""Bounds the CPU time that one value may take, so that no input can occupy a worker for good."""

import ctypes
import math
import signal
from collections.abc import Callable, Set
from typing import TypeVar

T = TypeVar("T")

# Ordinary text takes about a fiftieth of this, and text that is nothing but names a third.
_SECONDS = 3.0
_SECONDS_PER_BYTE = 50e-6
_TICK = 0.1


class OverdueError(Exception):
    """The work on a value passed its deadline, or has brought a worker down before."""


class Trail(ctypes.Structure):
    """What a worker is at. It lies in shared memory, and tells the main process of a crash or hang in native code."""

    mark: int
    ticks: int
    _fields_ = (("mark", ctypes.c_int64), ("ticks", ctypes.c_int64))


class Deadlines:
    """They hold after `enforce`. Work under an inner deadline does not count against the outer one."""

    def __init__(self, trail: Trail | None = None) -> None:
        self._trail = trail or Trail()
        self._left = math.inf
        # The marks of work that is not to be tried again.
        self.condemned: Set[int] = frozenset()

    def enforce(self) -> None:
        """For the main thread."""
        signal.signal(signal.SIGPROF, self._tick)
        signal.setitimer(signal.ITIMER_PROF, _TICK, _TICK)

    def run(self, mark: int, size: float, work: Callable[..., T], *arguments: object) -> T:
        """`mark` names the work alike in every worker, and `size` is its input in bytes."""
        if mark in self.condemned:
            raise OverdueError
        trail = self._trail
        outer = self._left, trail.mark
        try:
            self._left, trail.mark = _SECONDS + size * _SECONDS_PER_BYTE, mark
            return work(*arguments)
        finally:
            self._left, trail.mark = outer

    def _tick(self, _signal: int, _frame: object) -> None:
        self._trail.ticks += 1
        self._left -= _TICK
        if self._left < 0:
            self._left = _SECONDS
            raise OverdueError
