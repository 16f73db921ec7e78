"""What passes between the main process and a worker."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import msgspec

from spansieve.spool.pieces import Origin, Piece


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


class Task(NamedTuple):
    """It goes ahead of the request's bytes."""

    signal: str
    is_json: bool
    reply: Reply
    share: Share


class Cleaned(msgspec.Struct, array_like=True):
    pieces: list[Piece]
    shared: dict[bytes, Origin]
    reply: bytes
    accepted: int
    rejected: int
    # By type and rule.
    redactions: dict[tuple[str, str], int]
    malformed: dict[str, int]


def joined(shares: Sequence[Cleaned]) -> Cleaned:
    """Serialised OTLP requests, put end to end, are one request."""
    return Cleaned(
        pieces=[piece for share in shares for piece in share.pieces],
        shared={digest: origin for share in shares for digest, origin in share.shared.items()},
        reply=b"".join(share.reply for share in shares),
        accepted=sum(share.accepted for share in shares),
        rejected=sum(share.rejected for share in shares),
        redactions=sum((Counter(share.redactions) for share in shares), Counter()),
        malformed=sum((Counter(share.malformed) for share in shares), Counter()),
    )
