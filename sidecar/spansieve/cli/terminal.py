"""Output for people. Text from traces is data: it never reaches the terminal as markup or control codes."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def console() -> Console:
    output = Console(highlight=False, markup=False, emoji=False)
    if not output.is_terminal:
        output.width = 200
    return output


def inert(value: object) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], "" if value is None else str(value))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], numbers: Sequence[str] = ()) -> Table:
    """The columns named in `numbers` are set to the right."""
    made = Table(box=None, padding=(0, 2, 0, 0))
    for heading in headings:
        made.add_column(Text(inert(heading)), justify="right" if heading in numbers else "left", overflow="fold")
    for row in rows:
        made.add_row(*(Text(inert(cell)) for cell in row))
    return made
