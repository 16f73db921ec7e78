"""The `clickhouse` and `retention` sections of the configuration."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from spansieve.base.settings import ExistingFile, Seconds, Section

# Beyond this, arrival plus retention would pass the end of ClickHouse's DateTime and wrap around.
MAX_RETENTION = 50 * 365 * 86_400


class ClickHouseConfig(Section):
    enabled: bool = True
    url: SecretStr | None = None
    database: str = Field("spansieve", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    password: SecretStr | None = None
    ca_file: ExistingFile | None = None
    cluster: str | None = Field(None, pattern=r"^[\w{}.-]+$")
    timeout: Seconds = Field(120, ge=1)

    @field_validator("url")
    @classmethod
    def _http(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url.get_secret_value())
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return url
        except ValueError:
            pass
        raise ValueError("write http(s)://user:password@host:port, with the password percent-encoded")

    @model_validator(mode="after")
    def _has_server(self) -> Self:
        if self.cluster and self.url is None:
            raise ValueError("cluster needs url: embedded ClickHouse cannot replicate")
        return self


class RetentionConfig(Section):
    content: Seconds = Field(14 * 86_400, ge=1, le=MAX_RETENTION)
    metrics: Seconds = Field(400 * 86_400, ge=1, le=MAX_RETENTION)
