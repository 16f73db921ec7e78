"""The configuration: defaults, under a YAML file, under SPANSIEVE_* environment variables."""

import os
import re
from pathlib import Path
from typing import Any, Self

from pydantic import ByteSize, Field, ValidationError, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from spansieve.base.errors import UserError
from spansieve.base.listening import AuthConfig, ListenConfig, TlsConfig, is_local
from spansieve.base.settings import Seconds, Section, expand, read_yaml, tidy_keys
from spansieve.coalesce.config import CoalesceConfig
from spansieve.redact.config import RedactionConfig
from spansieve.runs.prices import Price
from spansieve.sampling.config import SamplingConfig
from spansieve.sinks.clickhouse.config import ClickHouseConfig, RetentionConfig
from spansieve.sinks.otlp.config import ForwardConfig

_ENV_PREFIX = "SPANSIEVE_"
# Kubernetes sets these for a Service whose name starts with "spansieve". TEST_ is the test suite's.
_FOREIGN_ENV = re.compile(r"(?!.*__)(\w+_)?(service_host|service_port\w*|port(_\d\w*)?)|test_\w+")


class LimitsConfig(Section):
    spool: ByteSize = Field(ByteSize(4 << 30), ge=1 << 20)
    in_flight: ByteSize = Field(ByteSize(128 << 20), ge=1)
    backlog: ByteSize = ByteSize(16 << 30)
    stuck_after: Seconds = Field(30, gt=0)


def _available_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_ENV_PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        env_parse_none_str="null",
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    data_dir: Path = Field(Path("spansieve-data"), validate_default=True)
    listen: ListenConfig = ListenConfig()
    auth: AuthConfig = AuthConfig()
    tls: TlsConfig | None = None
    workers: int = Field(default_factory=_available_cpus, ge=1)
    limits: LimitsConfig = LimitsConfig()
    clickhouse: ClickHouseConfig = ClickHouseConfig()
    coalesce: CoalesceConfig = CoalesceConfig()
    prices: dict[str, Price] = {}
    redaction: RedactionConfig = RedactionConfig()
    retention: RetentionConfig = RetentionConfig()
    sampling: SamplingConfig = SamplingConfig()
    forward: list[ForwardConfig] = []

    def is_protected_without_token(self, address: str) -> bool:
        return is_local(address) or bool(self.tls and self.tls.client_ca_file)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, data: Any) -> Any:
        return expand(data)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, access in (("grpc", "write"), ("http", "write"), ("ui", "read")):
            has_token = any(token.access == access for token in self.auth.tokens)
            if not has_token and not self.is_protected_without_token(getattr(self.listen, key)):
                raise ValueError(
                    f"listen.{key} is not a loopback address, so it needs a token with 'access: {access}' "
                    "under auth.tokens, or tls.client_ca_file"
                )
        if len({target.name for target in self.forward}) < len(self.forward):
            raise ValueError("forward: two entries have the same name")
        return self

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_config(path: Path | None) -> Config:
    data = tidy_keys(read_yaml(path) or {}) if path else {}
    if not isinstance(data, dict):
        raise UserError(f"{path}: expected keys and values, such as 'workers: 2'")
    problems = [f"{key}: unknown key" for key in data if key not in Config.model_fields]
    problems += [f"{name}: unknown environment variable" for name in os.environ if _is_unknown(name)]
    if not problems:
        try:
            return Config(**{key: tidy_keys(value) for key, value in data.items()})
        except ValidationError as error:
            problems = [_problem(dict(detail)) for detail in error.errors()]
        except SettingsError as error:
            problems = [f"{error}: lists and whole sections are written as JSON"]
    raise UserError("\n  ".join([f"bad configuration{f' in {path}' if path else ''}:", *problems]))


def _is_unknown(variable: str) -> bool:
    if not variable.upper().startswith(_ENV_PREFIX):
        return False
    key = variable[len(_ENV_PREFIX) :].lower()
    return key.partition("__")[0] not in Config.model_fields and not _FOREIGN_ENV.fullmatch(key)


def _problem(detail: dict[str, Any]) -> str:
    message = "unknown key" if detail["type"] == "extra_forbidden" else detail["msg"]
    return ": ".join(filter(None, [".".join(map(str, detail["loc"])), message.removeprefix("Value error, ")]))
