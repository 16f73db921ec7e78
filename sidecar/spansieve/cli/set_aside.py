"""`spansieve set-aside`."""

from typing import Annotated

import typer

from spansieve.cli.options import AsJson, ConfigFile, load

app = typer.Typer(
    help="Records that a sink refused, or that could not be read.", no_args_is_help=True, rich_markup_mode=None
)
SinkName = Annotated[
    str, typer.Argument(metavar="[SINK]", help="clickhouse, spool, or a backend's name. Without it: all of them.")
]


@app.command("list")
def list_(sink: SinkName = "", config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Count them, by sink and cause."""
    from spansieve.cli import printing, terminal
    from spansieve.service.connect import connect

    with connect(load(config)) as service:
        rows = service.list_set_aside(sink)
    if as_json:
        printing.as_json(rows)
    elif rows:
        headings = ("Sink", "Cause", "Records", "Since")
        terminal.console().print(terminal.table(headings, (list(row.values()) for row in rows), ["Records"]))
    else:
        print("Nothing is set aside.")


@app.command()
def retry(sink: SinkName = "", config: ConfigFile = None) -> None:
    """Offer them to their sink again. Exits 1 if any are still set aside."""
    from spansieve.service.connect import connect

    with connect(load(config)) as service:
        taken, left = service.retry_set_aside(sink)
    print(f"{taken} records were taken, and {left} are still set aside.")
    raise typer.Exit(1 if left else 0)


@app.command()
def clear(sink: SinkName = "", config: ConfigFile = None) -> None:
    """Discard them."""
    from spansieve.service.connect import connect

    with connect(load(config)) as service:
        print(f"Discarded {service.clear_set_aside(sink)} records.")
