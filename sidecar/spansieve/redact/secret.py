"""The key behind the pseudonyms."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from spansieve.base.errors import UserError

KEY_NAME = "pseudonym.key"
_LEAST_BYTES = 16


def load_key(key_file: Path | None, data_dir: Path, makes_key: bool = True) -> bytes:
    """Read the user's key, or the one in `data_dir`, which is made on first use."""
    path = key_file or data_dir / KEY_NAME
    try:
        if key_file is None and not path.exists():
            if not makes_key:
                return secrets.token_bytes(32)
            _create(path)
        # An editor's byte order mark or line end must not change every pseudonym.
        key = path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
    except OSError as error:
        raise UserError(f"cannot use the pseudonym key {path}: {error.strerror}") from None
    if len(key) < _LEAST_BYTES:
        raise UserError(f"the pseudonym key {path} is too short: make one with 'openssl rand -hex 32'")
    return key


def new_key() -> bytes:
    return secrets.token_hex(32).encode() + b"\n"


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("wb", dir=path.parent) as draft:
        draft.write(new_key())
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):  # another process was first, and its key stands
            os.link(draft.name, path)
