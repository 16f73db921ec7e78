"""The list of raw values that `forget --value` reads."""

import re
from collections.abc import Iterator

from spansieve.base.errors import UserError

_LEAST_BYTES = 4
_SEPARATORS = " \t,;，；、\u00a0\u3000\u200b\ufeff"
_QUOTED = re.compile(r"""=?"((?:[^"]|"")*)"|'(.*)'|[“„](.*)[”“]|‘(.*)’|«(.*)»|「(.*)」|'([+\d].*)""")
# As a value, a column's heading would match nearly every trace.
_HEADING = re.compile(
    r"(?i)(?:(?:customer|user|contact|full|first|last)[ _-]?)?"
    r"(?:e-?mail|name|phone|mobile|value|address|customer|user|contact)(?:[ _-]?(?:address|number))?(?:e?s)?"
    r"|姓名|邮箱|电子邮件|电话|手机号?码?|地址"
)


def read_values(data: bytes) -> Iterator[tuple[int, str | None]]:
    """Each line's number with its value, or with None for the heading. Errors quote no value."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"line {line} of the list is not UTF-8: save it as UTF-8. Nothing was erased") from None
    if "\0" in text:
        raise UserError("the list is not UTF-8 text: save it as UTF-8. Nothing was erased")
    lines = [(number, value) for number, line in enumerate(text.splitlines(), 1) if (value := _bare(line))]
    for number, value in lines:
        if number == lines[0][0] and len(lines) > 1 and _HEADING.fullmatch(value):
            yield number, None
        elif len(value.encode()) < _LEAST_BYTES or not re.search(r"[^\W_]", value):
            raise UserError(f"line {number} is so short that it would match other people's traces. Nothing was erased")
        else:
            yield number, value


def _bare(line: str) -> str:
    """Without what a spreadsheet or a program's list puts around a value."""
    cell = line.strip(_SEPARATORS)
    if quoted := _QUOTED.fullmatch(cell):
        cell = quoted[quoted.lastindex or 0].replace('""', '"')
    return cell.strip(_SEPARATORS)
