"""The `listen`, `auth` and `tls` sections of the configuration."""

import ipaddress
from typing import Annotated, Literal

from pydantic import Field, SecretStr, WrapValidator, field_validator

from spansieve.base.settings import Address, AnyCase, ExistingFile, Section, split_address

Access = Literal["write", "read"]


class ListenConfig(Section):
    grpc: Annotated[
        Address, WrapValidator(lambda value, check: value if str(value).startswith("unix:") else check(value))
    ] = "127.0.0.1:14317"
    http: Address = "127.0.0.1:14318"
    ui: Address = "127.0.0.1:14319"


class Token(Section):
    name: str = Field(pattern=r"^[\w.@-]+$")
    token: SecretStr = Field(min_length=16)
    access: Annotated[Access, AnyCase]


class AuthConfig(Section):
    tokens: list[Token] = []

    @field_validator("tokens")
    @classmethod
    def _distinct(cls, tokens: list[Token]) -> list[Token]:
        if len({token.token.get_secret_value() for token in tokens}) < len(tokens):
            raise ValueError("two entries have the same token")
        return tokens


class TlsConfig(Section):
    cert_file: ExistingFile
    key_file: ExistingFile
    # With it, every client must show a certificate that it signed.
    client_ca_file: ExistingFile | None = None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_local(address: str) -> bool:
    return address.startswith("unix:") or is_loopback(split_address(address)[0])
