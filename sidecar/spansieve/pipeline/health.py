"""Whether each stage behind the spool gets its work done."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spansieve.base.errors import explain

log = logging.getLogger(__name__)


class Progress:
    def __init__(self, name: str) -> None:
        self.name = name
        # Why the last attempt failed, if it did.
        self.problem = ""
        self._trying_since: float | None = None

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A failure is logged once, however often it repeats, and raised again."""
        self._trying_since = self._trying_since or time.monotonic()
        try:
            yield
        except Exception as error:
            if self.problem != (problem := explain(error)):
                log.warning("%s is held up, and its work waits: %s", self.name, problem)
            self.problem = problem
            raise
        if self.problem:
            log.info("%s is at work again", self.name)
        self.problem, self._trying_since = "", None

    def rest(self) -> None:
        """Nothing waits for it any more."""
        self.problem, self._trying_since = "", None

    def is_stuck(self, seconds: float) -> bool:
        """It has failed, or been at one attempt, for this long."""
        since = self._trying_since
        return since is not None and time.monotonic() - since >= seconds
