"""`spansieve forget`."""

import sys

from spansieve.config import Config
from spansieve.connect import connect, who
from spansieve.erasure import Kind
from spansieve.errors import UserError


def forget(config: Config, ids: dict[Kind, list[str]], reads_values: bool, dry_run: bool) -> None:
    subjects: list[tuple[Kind, str]] = [(kind, value.strip()) for kind, values in ids.items() for value in values]
    if reads_values:
        lines = sys.stdin.buffer.read().decode("utf-8-sig", "replace").splitlines()
        subjects += [("value", line.strip()) for line in lines if line.strip()]
    if not subjects:
        raise UserError(
            "name what to erase: --trace, --conversation, --user, or --value with one value a line on standard input"
        )
    with connect(config) as operations:
        traces, untraced = operations.forget(subjects, dry_run, who())
    sys.stdout.writelines(f"{trace_id}\n" for trace_id in traces)
    summary = f"{'Would erase' if dry_run else 'Erased'} {len(traces)} traces and {untraced} records without a trace."
    print(summary + (" Erase the traces above at your vendors too." if traces else ""), file=sys.stderr)
