"""Errors whose messages are safe to show: none of them ever holds text from a span."""

import traceback
from pathlib import Path


class UserError(Exception):
    """Something the person at the terminal can fix. Shown without a traceback."""


class NotFoundError(UserError):
    pass


class RefusedError(Exception):
    """A request was not accepted, and nothing of it was kept."""

    cause = ""


class UndecodableError(RefusedError):
    """The request is not OTLP. Sending it again cannot help."""

    cause = "undecodable"


class TooLargeError(RefusedError):
    """The request is over the size limit. Sending it again cannot help."""

    cause = "too_large"


class UnavailableError(RefusedError):
    """The request can be accepted later."""

    cause = "unavailable"

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnauthenticatedError(RefusedError):
    cause = "unauthenticated"


class ForbiddenError(RefusedError):
    cause = "forbidden"


def explain(error: BaseException) -> str:
    """The message of an error of ours, which is safe, and else a description."""
    return str(error) if isinstance(error, UserError | RefusedError) else describe(error)


def describe(error: BaseException) -> str:
    """Name an unexpected error by its type and place, because its message may quote raw text."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(error).__name__} at {places}"
