"""A bounded memory of results by text. It lives in one worker's memory and is never written anywhere."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_ENTRY_CHARS = 200


class TextCache(Generic[T]):
    """Two generations: when the newer is full it becomes the older, and the oldest is let go.

    That is close to least-recently-used, at the price of one dictionary lookup for a hit.
    """

    def __init__(self, compute: Callable[[str], T], max_chars: int) -> None:
        self._compute = compute
        self._room = self._generation_chars = max_chars // 2
        self._newer: dict[str, T] = {}
        self._older: dict[str, T] = {}

    def __call__(self, text: str) -> T:
        result = self._newer.get(text)
        if result is not None:
            return result
        result = self._older.pop(text, None)
        if result is None:
            result = self._compute(text)
        size = len(text) + _ENTRY_CHARS
        if size <= self._generation_chars:
            if size > self._room:
                self._older, self._newer, self._room = self._newer, {}, self._generation_chars
            self._newer[text] = result
            self._room -= size
        return result
