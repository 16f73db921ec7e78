"""One entry of the `forward` list."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, SecretStr, field_validator

from spansieve.base.settings import AnyCase, ExistingFile, Seconds, Section


class ForwardConfig(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    # The spool files what is waiting under this name.
    name: str = Field(pattern=r"^[\w.-]+$")
    endpoint: str
    protocol: Annotated[Literal["http", "grpc"], AnyCase] = "http"
    headers: dict[str, SecretStr] = {}
    content: bool = True
    logs: bool = False
    ca_file: ExistingFile | None = None
    timeout: Seconds = Field(30, gt=0)

    @field_validator("endpoint")
    @classmethod
    def _url(cls, endpoint: str) -> str:
        url = urlsplit(endpoint)
        if url.scheme not in ("http", "https") or not url.hostname or url.query or url.username:
            raise ValueError("write http(s)://host:port/path, and put credentials in headers")
        return endpoint.rstrip("/").removesuffix("/v1/traces")

    @field_validator("headers")
    @classmethod
    def _one_line(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name) or not re.fullmatch(
                r"[!-~]([ -~]*[!-~])?", value.get_secret_value()
            ):
                raise ValueError(f"the header {name!r} must be one line of printable ASCII")
        return headers
