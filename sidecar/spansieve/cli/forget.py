"""`spansieve forget`."""

import re
import sys
from collections.abc import Iterator

from spansieve.base.errors import UserError
from spansieve.config import Config
from spansieve.erasure.subjects import Kind
from spansieve.erasure.values import read_values
from spansieve.service.connect import connect, who


def forget(
    config: Config, traces: list[str], conversations: list[str], users: list[str], reads_values: bool, dry_run: bool
) -> bool:
    """Returns whether nothing can be left. A subject is named by its place, and never repeated."""
    named = [
        *_ids("trace", [trace.lower() for trace in traces]),
        *_ids("conversation", conversations),
        *_ids("user", users),
    ]
    notes = []
    for number, value in read_values(sys.stdin.buffer.read()) if reads_values else ():
        if value is None:
            notes.append(f"Line {number} was taken for a heading, and left out.")
        else:
            named.append(("value", value, f"Line {number}"))
    if not named:
        raise UserError(
            "name what to erase: --trace, --conversation, --user, or --value with one value a line on standard input"
        )
    with connect(config) as service:
        report = service.forget([(kind, raw) for kind, raw, _ in named], dry_run, who())
    found, untraced, doubts = report["traces"], report["untraced"], report["doubts"]
    sys.stdout.writelines(f"{trace_id}\n" for trace_id in found)
    verb = "Found" if doubts else "Would erase" if dry_run else "Erased"
    summary = f"{verb} {len(found)} traces and {untraced} records without a trace."
    notes += (f"{named[place][2]} matched nothing." for place in report["unmatched"])
    notes += (f"The erasure {'would not be' if dry_run else 'is not'} complete: {doubt}." for doubt in doubts)
    print(
        summary + (" Erase the traces above at your vendors too." if found else ""), *notes, sep="\n", file=sys.stderr
    )
    return not doubts


def _ids(kind: Kind, values: list[str]) -> Iterator[tuple[Kind, str, str]]:
    for number, value in enumerate(map(str.strip, values), 1):
        if kind == "trace" and not re.fullmatch("[0-9a-f]{32}", value):
            raise UserError("a trace id has 32 hex digits")
        if not value:
            raise UserError(f"--{kind} is empty")
        yield kind, value, f"--{kind}" + f" number {number}" * (len(values) > 1)
