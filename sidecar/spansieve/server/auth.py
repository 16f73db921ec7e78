"""Who may use a listener."""

import base64
import binascii
import hmac

from spansieve.base.errors import ForbiddenError, UnauthenticatedError
from spansieve.base.listening import Access
from spansieve.config import Config

ANYONE = "anonymous"


class AccessCheck:
    """Guards one kind of access on one listener."""

    def __init__(self, config: Config, address: str, access: Access) -> None:
        self._tokens = config.auth.tokens
        self._access = access
        self.is_open = config.is_protected_without_token(address) and all(t.access != access for t in self._tokens)

    def admit(self, authorization: str) -> str:
        """The name of the caller's token. Browsers send it as the password of Basic authentication."""
        if self.is_open:
            return ANYONE
        scheme, _, value = authorization.strip().partition(" ")
        try:
            offered = (
                base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.strip().encode()
            )
        except (binascii.Error, ValueError):
            offered = b""
        for token in self._tokens:
            if hmac.compare_digest(offered, token.token.get_secret_value().encode()):
                if token.access != self._access:
                    raise ForbiddenError(f"this token may {token.access}, not {self._access}")
                return token.name
        raise UnauthenticatedError("send a valid token as 'Authorization: Bearer TOKEN'")
