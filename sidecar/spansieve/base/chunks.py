"""Items in groups of a bounded size."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def in_chunks(items: Iterable[tuple[T, int]], max_size: int) -> Iterator[list[T]]:
    """Each item comes with its size. Only an item by itself can be over the limit."""
    chunk: list[T] = []
    room = max_size
    for item, size in items:
        if chunk and size > room:
            yield chunk
            chunk, room = [], max_size
        chunk.append(item)
        room -= size
    if chunk:
        yield chunk
