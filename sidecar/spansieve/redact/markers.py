"""What replaces a value by default, and how such a marker is known again."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

import phonenumbers

from spansieve.redact import findings as types
from spansieve.redact.media_types import MEDIA_TYPES

# Sixteen hex digits could also be a card number. A pseudonym never has a run of digits that long,
# so text that only poses as a marker is scanned like any other.
_LONG_NUMBER = r"\d{7}"
_DIGEST = rf"(?![0-9a-f]{{0,9}}{_LONG_NUMBER})[0-9a-f]{{16}}"


def marker_pattern(kinds: Iterable[str]) -> re.Pattern[str]:
    kinds = list(kinds)
    keyed = "|".join(kind for kind in kinds if kind not in types.BARE_TYPES)
    media = rf"MEDIA:(?:{'|'.join(map(re.escape, MEDIA_TYPES))}):\d{{1,8}}"
    return re.compile(rf"(<(?:(?:{keyed}|{media}):{_DIGEST}|{'|'.join(kinds)})>)")


def _canonical(kind: str, value: str) -> str:
    """One spelling for all the ways to write a value."""
    value = unicodedata.normalize("NFKC", value).casefold()
    if kind in (types.EMAIL_ADDRESS, types.IP_ADDRESS, types.USERNAME):
        return "".join(value.split())
    if kind == types.PHONE_NUMBER:
        # Without the country code and the trunk prefix, as people write it at home.
        value = re.sub(r"^\(?(?:00(?=[1-9])|(?=86[ -]?1\d\d|1[ .(-]))", "+", value)
        try:
            return str(phonenumbers.parse(value).national_number)
        except phonenumbers.NumberParseException:
            return re.sub(r"\D", "", re.split("x|ext", value)[0]).lstrip("0")
    return re.sub(r"[\W_]", "", value)


class Markers:
    def __init__(self, key: bytes) -> None:
        self._key = hashlib.sha256(key).digest()

    def digest(self, data: bytes) -> str:
        while True:
            data = hashlib.blake2b(data, key=self._key).digest()
            if not re.search(_LONG_NUMBER, digest := data[:8].hex()):
                return digest

    def of_value(self, kind: str, value: str) -> str:
        if kind in types.BARE_TYPES:
            return f"<{kind}>"
        return f"<{kind}:{self.digest(_canonical(kind, value).encode())}>"

    def of_media(self, data: bytes, media_type: str) -> str:
        return f"<MEDIA:{media_type}:{len(data)}:{self.digest(data)}>"
