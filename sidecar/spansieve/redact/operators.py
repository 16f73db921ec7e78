"""What each type of finding is replaced with."""

import re
from collections.abc import Callable, Collection, Mapping

from spansieve.base.errors import UserError
from spansieve.redact.config import OperatorConfig
from spansieve.redact.escapes import Readable
from spansieve.redact.findings import MEDIA, UNSCANNED
from spansieve.redact.markers import Markers
from spansieve.redact.media import unpack

_BREAKS_JSON = re.compile(r"[\"'\\\x00-\x1f]")


class Operators:
    """A keyed pseudonym, unless the user chose one of Presidio's operators for the type."""

    def __init__(self, chosen: Mapping[str, OperatorConfig], kinds: Collection[str], markers: Markers) -> None:
        self._markers = markers
        self._chosen: dict[str, Callable[[str], str]] = {}
        self.kept = {kind for kind, config in chosen.items() if config.type == "keep"}
        for kind, config in chosen.items():
            if kind not in kinds or kind == UNSCANNED:
                known = ", ".join(sorted(set(kinds) - {UNSCANNED}))
                raise UserError(f"redaction.operators.{kind}: unknown type. The types are {known}")
            if config.type != "pseudonym":
                self._chosen[kind] = self._presidio(kind, config)

    def _presidio(self, kind: str, config: OperatorConfig) -> Callable[[str], str]:
        from presidio_anonymizer.entities import InvalidParamError
        from presidio_anonymizer.operators import OperatorsFactory, OperatorType

        operator = OperatorsFactory().create_operator_class(config.type, OperatorType.Anonymize)  # type: ignore[no-untyped-call]
        # Unsalted, Presidio's hash differs on every call, and a run could not be followed.
        params = {
            "salt": self._markers.digest(b"salt") * 2,
            "entity_type": kind,
            **(config.model_extra or {}),
        }
        try:
            operator.validate(params)
            operator.operate("probe", params)
        except InvalidParamError as error:
            raise UserError(f"redaction.operators.{kind}: {error}") from None
        return lambda value: operator.operate(value, params)

    def replacement(self, kind: str, raw: str) -> str:
        if kind == UNSCANNED:
            return f"<{UNSCANNED}>"
        value = Readable(raw).text
        if chosen := self._chosen.get(kind):
            return _BREAKS_JSON.sub("*", chosen(value))
        return self._markers.of_media(*unpack(value)) if kind == MEDIA else self._markers.of_value(kind, value)
