"""Listing, retrying and clearing what was set aside."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from spansieve.base.errors import NotFoundError
from spansieve.pipeline.feeder import Feeder
from spansieve.pipeline.shelver import Shelver
from spansieve.spool.shelf import ASIDE, Shelf


class SetAside:
    """Where a method takes a sink, an empty name means all, and a backend's name needs no `forward/`."""

    def __init__(self, shelf: Shelf, shelver: Shelver, feeders: Sequence[Feeder]) -> None:
        self._shelf = shelf
        self._shelver = shelver
        self._feeders = {feeder.sink.name: feeder for feeder in feeders}

    def stock(self, sink: str = "") -> list[dict[str, Any]]:
        self._shelver.settle()
        rows = [
            {
                "sink": queue.removeprefix(ASIDE),
                "cause": cause,
                "records": records,
                "since": f"{datetime.fromtimestamp(oldest, UTC):%FT%TZ}",
            }
            for queue, cause, records, oldest in sorted(self._shelf.stock())
            if queue.startswith(ASIDE)
        ]
        names = {sink, f"forward/{sink}"}
        if sink and names.isdisjoint([*self._feeders, *(row["sink"] for row in rows)]):
            raise NotFoundError(f"there is no sink named {sink}: see 'spansieve set-aside list'")
        return [row for row in rows if not sink or row["sink"] in names]

    def retry(self, sink: str) -> tuple[int, int]:
        """Returns how many records were taken, and how many are still set aside."""
        stock, taken = self.stock(sink), 0
        for name in {row["sink"] for row in stock} & self._feeders.keys():
            reached, end = 0, self._shelf.end(ASIDE + name)
            while reached < end:
                reached, offered, refused = self._feeders[name].send_from(ASIDE + name, end)
                taken += offered - refused
        return taken, max(sum(row["records"] for row in stock) - taken, 0)

    def clear(self, sink: str) -> int:
        stock = self.stock(sink)
        for name in {row["sink"] for row in stock}:
            self._shelf.remove(ASIDE + name, self._shelf.end(ASIDE + name))
        return sum(row["records"] for row in stock)
