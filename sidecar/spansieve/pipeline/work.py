"""What passes between the main process and a worker."""

from enum import Enum

import msgspec

from spansieve.spool.pieces import Piece


class Reply(Enum):
    """What the caller wants back."""

    NONE = 0
    ALL = 1
    STRUCTURE = 2


class Cleaned(msgspec.Struct, array_like=True):
    pieces: list[Piece]
    reply: bytes
    accepted: int
    rejected: int
    redactions: dict[str, int]
    malformed: dict[str, int]
