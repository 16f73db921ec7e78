"""The `coalesce` section of the configuration."""

from typing import Annotated

from pydantic import BeforeValidator, field_validator

from spansieve.base.json_values import as_list
from spansieve.base.settings import Section
from spansieve.coalesce.fields import FIELDS


class CoalesceConfig(Section):
    keep_originals: bool = True
    aliases: dict[str, Annotated[list[str], BeforeValidator(as_list)]] = {}

    @field_validator("aliases")
    @classmethod
    def _known(cls, aliases: dict[str, list[str]]) -> dict[str, list[str]]:
        aliases = {key.lower(): sources for key, sources in aliases.items()}
        if unknown := aliases.keys() - FIELDS.keys():
            raise ValueError(f"{min(unknown)} is not one of the current keys: {', '.join(FIELDS)}")
        return aliases
