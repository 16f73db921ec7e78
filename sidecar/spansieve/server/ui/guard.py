"""What every request to the explorer must pass, and the headers that every answer gets."""

from starlette.requests import Request

from spansieve.base.errors import ForbiddenError
from spansieve.base.listening import is_local, is_loopback
from spansieve.config import Config
from spansieve.server.auth import ANYONE, AccessCheck

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, config: Config) -> None:
        self._readers = AccessCheck(config, config.listen.ui, "read")
        self._writers = AccessCheck(config, config.listen.ui, "write")
        self._trusts_loopback = self._readers.is_open and is_local(config.listen.ui)

    def admit(self, request: Request) -> str:
        """Who is asking."""
        headers = request.headers
        # A web page can point its own name at 127.0.0.1, and would then be this origin.
        if self._trusts_loopback and not is_loopback(request.url.hostname or ""):
            raise ForbiddenError("open the explorer as localhost or 127.0.0.1, or set a read token")
        origin = headers.get("origin")
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        is_link = (
            request.method == "GET"
            and headers.get("sec-fetch-dest") == "document"
            and not request.url.path.startswith("/api")
        )
        if (origin and origin.partition("://")[2] != headers.get("host")) or (is_foreign and not is_link):
            raise ForbiddenError("other web origins may not use the explorer")
        authorization = headers.get("authorization", "")
        try:
            who = self._readers.admit(authorization)
        except ForbiddenError:
            if request.method != "POST":
                raise
            who = self._writers.admit(authorization)  # an application may send scores with its own token
        return f"{ANYONE}@{request.client.host}" if who == ANYONE and request.client else who
