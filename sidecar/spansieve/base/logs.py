"""The sidecar's own log: plain lines on a terminal, and JSON lines everywhere else."""

import json
import logging
import sys
from datetime import UTC, datetime

from spansieve.base.errors import describe


class _Formatter(logging.Formatter):
    """Never prints an exception's message, which could quote raw text."""

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage().strip()
        if record.exc_info and record.exc_info[1]:
            message += f": {describe(record.exc_info[1])}"
        time = datetime.fromtimestamp(record.created, UTC)
        if sys.stderr.isatty():
            return f"{time:%H:%M:%S} {record.levelname.lower():7} {message}"
        fields = {"time": time.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
        return json.dumps(fields | {"logger": record.name, "message": message})


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("spansieve").setLevel(level)
