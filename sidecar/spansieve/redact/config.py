"""The `redaction` section of the configuration."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, StringConstraints

from spansieve.base.settings import AnyCase, Section

TypeName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", to_upper=True)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class OperatorConfig(Section):
    """Further keys are the Presidio operator's parameters, which it checks itself."""

    model_config = ConfigDict(extra="allow")

    type: Annotated[Literal["pseudonym", "replace", "redact", "mask", "hash", "encrypt", "keep"], AnyCase]


class RedactionConfig(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    mode: Annotated[Literal["patterns", "standard", "thorough"], AnyCase] = "standard"
    key_file: UserPath | None = None
    former_key_files: tuple[UserPath, ...] = ()
    model: str | None = None
    content: Annotated[Literal["redact", "drop"], AnyCase] = "redact"
    operators: dict[
        TypeName,
        Annotated[
            OperatorConfig,
            BeforeValidator(lambda value: {"type": value} if isinstance(value, str) else value),
        ],
    ] = {}
    allow: tuple[str, ...] = ()
    allow_patterns: tuple[re.Pattern[str], ...] = ()
    keys: dict[Annotated[str, StringConstraints(pattern=r"[^\W_]")], TypeName] = {}
    recognizers: UserPath | None = None
