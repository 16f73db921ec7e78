"""Failures that the user has named as routine."""

import re
from typing import Any, Self

from pydantic import model_validator

from spansieve.base.json_values import dumps
from spansieve.base.settings import Section

_SEARCHED = ("arguments", "message")


class ExpectedError(Section):
    """All the patterns that are set must match: names as a whole, arguments and message anywhere."""

    service: re.Pattern[str] | None = None
    span: re.Pattern[str] | None = None
    tool: re.Pattern[str] | None = None
    error_type: re.Pattern[str] | None = None
    arguments: re.Pattern[str] | None = None
    message: re.Pattern[str] | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"set at least one of {', '.join(type(self).model_fields)}")
        return self

    def matches(self, **found: Any) -> bool:
        for name in self.model_fields_set:
            pattern, value = getattr(self, name), found[name] or ""
            test = pattern.search if name in _SEARCHED else pattern.fullmatch
            if not test(value if isinstance(value, str) else dumps(value)):
                return False
        return True
