"""A function's results, remembered within a budget of bytes. Nothing here is ever written anywhere."""

from collections.abc import Callable, Hashable
from sys import getsizeof
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_SLOT_BYTES = 100


def _bytes_of(item: object) -> int:
    if isinstance(item, tuple | list):
        return getsizeof(item) + sum(map(_bytes_of, item))
    if isinstance(item, dict):
        return getsizeof(item) + sum(map(_bytes_of, item)) + sum(map(_bytes_of, item.values()))
    return getsizeof(item)


class Cache(dict[K, V]):
    """`cache[key]` is `compute(key)`, and a hit runs no Python code.

    It has two generations: when the newer is full it becomes the older, and the oldest is let go. That is
    close to least-recently-used. `unseen_bytes` is what a result holds apart from strings and containers.
    """

    def __init__(self, compute: Callable[[K], V], max_bytes: int, unseen_bytes: int = 0) -> None:
        self._compute = compute
        self._entry_bytes = _SLOT_BYTES + unseen_bytes
        self._room = self._generation_bytes = max_bytes // 2
        self._older: dict[K, V] = {}

    def __missing__(self, key: K) -> V:
        older = self._older
        result = older[key] if key in older else self._compute(key)
        size = self._entry_bytes + _bytes_of(key) + _bytes_of(result)
        if size <= self._generation_bytes:
            older.pop(key, None)
            if size > self._room:
                self._older, self._room = dict(self), self._generation_bytes
                self.clear()
            self[key] = result
            self._room -= size
        return result
