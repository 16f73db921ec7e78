"""`spansieve runs`, `show`, `report`, `compare`, `score` and `audit`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from spansieve.base.errors import UserError
from spansieve.cli.options import AsJson, ConfigFile, load, with_filters
from spansieve.service.service import Service

app = typer.Typer()
Filters = dict[str, Any]


def _ask(
    config: Path | None, question: Callable[[Service, str], Any], printer: str, needs_workers: bool = False
) -> Any:
    """`printer` names the function that shows the answer. Empty means JSON."""
    from spansieve.cli import printing
    from spansieve.service.connect import connect, who

    with connect(load(config), writes=needs_workers) as service:
        answer = question(service, who())
    getattr(printing, printer or "as_json")(answer)
    return answer


@app.command()
@with_filters
def runs(
    filters: Filters,
    config: ConfigFile = None,
    as_json: AsJson = False,
    limit: int = 50,
    order: Annotated[str, typer.Option(help="newest, cost or duration.")] = "newest",
    conversations: Annotated[bool, typer.Option("--conversations", help="Group by conversation.")] = False,
    review: Annotated[bool, typer.Option("--review", help="Low-scored runs that nobody has reviewed.")] = False,
) -> None:
    """List runs."""

    def question(service: Service, who: str) -> Any:
        if conversations or review:
            return (service.conversations if conversations else service.review_queue)(filters, who, limit)
        return service.runs(filters, who, order, limit)

    _ask(config, question, "" if as_json else "conversations" if conversations else "runs", "search" in filters)


@app.command()
def show(
    trace_id: Annotated[str, typer.Argument(metavar="TRACE_ID")], config: ConfigFile = None, as_json: AsJson = False
) -> None:
    """Show one run: its likely cause of failure, its steps and its messages."""
    _ask(config, lambda service, who: service.run(trace_id, who), "" if as_json else "run")


@app.command()
@with_filters
def report(
    filters: Filters,
    config: ConfigFile = None,
    as_json: AsJson = False,
    by: Annotated[str, typer.Option(help="Slice by version, model, cohort or service.")] = "",
) -> None:
    """Print success, cost, latency and tool failures over all traffic."""
    _ask(
        config,
        lambda service, who: service.dashboard(filters, who, by),
        "" if as_json else "report",
        "search" in filters,
    )


@app.command()
@with_filters
def compare(
    filters: Filters,
    first: Annotated[
        str, typer.Argument(metavar="A", help="Filters, such as version=1.4 or outcome=successful,tool=search.")
    ],
    second: Annotated[str, typer.Argument(metavar="B")],
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Compare two sets of runs, the largest differences first."""
    if not all("=" in pair for side in (first, second) for pair in side.split(",")):
        raise UserError("write each set as filters, such as version=1.4 or outcome=failed,tool=search")
    a, b = (filters | dict(pair.strip().partition("=")[::2] for pair in side.split(",")) for side in (first, second))
    _ask(
        config,
        lambda service, who: service.compare(a, b, who),
        "" if as_json else "comparison",
        "search" in a | b,
    )


@app.command()
def score(
    target: Annotated[str, typer.Argument(metavar="TRACE_ID", help="Or a conversation's id, with --conversation.")],
    name: Annotated[str, typer.Argument(metavar="NAME")],
    value: Annotated[str, typer.Argument(metavar="VALUE", help="A number, or a label such as pass or fail.")],
    config: ConfigFile = None,
    explanation: str = "",
    step: Annotated[str, typer.Option(metavar="SPAN_ID", help="Score one step.")] = "",
    conversation: Annotated[bool, typer.Option("--conversation", help="Score a conversation.")] = False,
) -> None:
    """Attach a score to a run. A failing one brings a dropped run back."""
    is_number = value.lstrip("-").replace(".", "", 1).isdecimal()
    values = {"conversation_id" if conversation else "trace_id": target, "value" if is_number else "label": value}
    values |= {"name": name, "span_id": step, "explanation": explanation}

    def question(service: Service, who: str) -> Any:
        return service.score(values)

    if not _ask(config, question, "scored", needs_workers=True)["run_found"]:
        print("No such run is stored yet. The score waits for it.", file=sys.stderr)


@app.command()
def audit(
    config: ConfigFile = None, as_json: AsJson = False, limit: Annotated[int, typer.Option(min=1, max=10**6)] = 100
) -> None:
    """List who read, exported or erased content."""
    _ask(config, lambda service, who: service.audit_log(limit), "" if as_json else "audit")
