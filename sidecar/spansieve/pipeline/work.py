"""What passes between the main process and a worker."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import msgspec

from spansieve.spool.pieces import Piece


class Reply(Enum):
    """What the caller wants back."""

    NONE = 0
    ALL = 1
    STRUCTURE = 2


class Share(NamedTuple):
    """A request can be shared out by trace. This is one worker's part."""

    place: int
    of: int


WHOLE = Share(0, 1)


class Cleaned(msgspec.Struct, array_like=True):
    pieces: list[Piece]
    reply: bytes
    accepted: int
    rejected: int
    redactions: dict[str, int]
    malformed: dict[str, int]


def joined(shares: Sequence[Cleaned]) -> Cleaned:
    """Serialised OTLP requests, put end to end, are one request."""
    return Cleaned(
        pieces=[piece for share in shares for piece in share.pieces],
        reply=b"".join(share.reply for share in shares),
        accepted=sum(share.accepted for share in shares),
        rejected=sum(share.rejected for share in shares),
        redactions=sum((Counter(share.redactions) for share in shares), Counter()),
        malformed=sum((Counter(share.malformed) for share in shares), Counter()),
    )
