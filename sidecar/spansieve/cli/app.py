"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import logging
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from spansieve.base.coredumps import forbid_core_dumps
from spansieve.base.errors import RefusedError, UserError, describe
from spansieve.cli import explore, keys, replay, set_aside
from spansieve.cli.options import AsJson, ConfigFile, load

app = typer.Typer(
    help="Redact, sample and store GenAI traces from OpenTelemetry, without losing an error.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _warm_up() -> None:
    from spansieve.pipeline.forking import warm_up

    warm_up()


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"spansieve {version('spansieve')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    from spansieve.base.logs import start_logging

    start_logging(logging.WARNING)


@app.command()
def serve(config: ConfigFile = None) -> None:
    """Receive OTLP and the processor's calls until stopped."""
    _warm_up()
    from spansieve.cli.serve import serve

    logging.getLogger("spansieve").setLevel(logging.INFO)
    serve(lambda: load(config))


@app.command()
def demo(
    config: ConfigFile = None,
    stay: Annotated[
        bool | None, typer.Option("--stay/--exit", help="Keep serving the explorer. The default on a terminal.")
    ] = None,
) -> None:
    """Send sample agent runs through a sidecar, and show what became of them."""
    _warm_up()
    from spansieve.cli.demo import demo

    demo(load(config), sys.stdout.isatty() if stay is None else stay)


@app.command()
def ingest(files: Annotated[list[Path], typer.Argument(metavar="FILE...")], config: ConfigFile = None) -> None:
    """Run the pipeline over OTLP files: protobuf, JSON or JSON Lines."""
    from spansieve.cli.ingest import ingest

    raise typer.Exit(0 if ingest(load(config), files) else 1)


@app.command()
def query(
    sql: Annotated[str, typer.Argument(metavar="SQL")],
    config: ConfigFile = None,
    output_format: Annotated[
        str | None,
        typer.Option("--format", "-f", metavar="F", help="A ClickHouse format, such as JSONEachRow or CSVWithNames."),
    ] = None,
) -> None:
    """Run read-only SQL on the stored data."""
    from spansieve.service.connect import connect, who

    # Ctrl-C must not wait for ClickHouse. A running sidecar cancels the query when this process has gone.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    with connect(load(config)) as service:
        default = "PrettyCompact" if sys.stdout.isatty() else "TabSeparated"
        sys.stdout.buffer.writelines(service.query(sql, output_format or default, who()))


@app.command()
def redact(
    config: ConfigFile = None,
    jsonl: Annotated[bool, typer.Option("--jsonl", help='Read {"text": ...} lines, and list the findings.')] = False,
) -> None:
    """Redact standard input."""
    from spansieve.cli.redact import redact

    raise typer.Exit(0 if redact(load(config), jsonl) else 1)


@app.command()
def check(config: ConfigFile = None) -> None:
    """Validate the configuration, and the files that it names."""
    from spansieve.cli.check import check

    check(load(config))


@app.command()
def forget(
    config: ConfigFile = None,
    trace: Annotated[list[str] | None, typer.Option(metavar="ID", help="A trace id. Repeatable.")] = None,
    conversation: Annotated[list[str] | None, typer.Option(metavar="ID", help="A conversation id.")] = None,
    user: Annotated[list[str] | None, typer.Option(metavar="ID", help="A user id, raw or as its pseudonym.")] = None,
    value: Annotated[bool, typer.Option("--value", help="Read raw values from standard input, one a line.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the traces.")] = False,
) -> None:
    """Erase traces from every local copy, and print their ids."""
    from spansieve.cli.forget import forget

    is_whole = forget(load(config), trace or [], conversation or [], user or [], value, dry_run)
    raise typer.Exit(0 if is_whole else 1)


@app.command()
def schema(
    config: ConfigFile = None,
    version: Annotated[int, typer.Option("--from", min=0, help="Print only the upgrade from this version.")] = 0,
) -> None:
    """Print the ClickHouse DDL, for those who create the tables themselves."""
    from spansieve.sinks.clickhouse.schema import Schema

    loaded = load(config)
    print(Schema(loaded.clickhouse, loaded.retention).script(version), end="")


@app.command()
def fetch_model(config: ConfigFile = None) -> None:
    """Download and convert the name model of thorough mode now, so that no later start needs the network."""
    from spansieve.redact.names import DEFAULT_MODEL, prepare_model

    print(prepare_model(load(config).redaction.model or DEFAULT_MODEL))


app.add_typer(explore.app)
app.add_typer(replay.app)
app.add_typer(set_aside.app, name="set-aside")
app.add_typer(keys.app, name="key")

rules = typer.Typer(help="Try the sampling policies.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(rules, name="rules")


@rules.command("test")
def rules_test(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")], config: ConfigFile = None, as_json: AsJson = False
) -> None:
    """Show what each policy would keep of recorded OTLP traffic, and why. Stores nothing."""
    from spansieve.cli.rules import try_rules

    raise typer.Exit(0 if try_rules(load(config), files, as_json) else 1)


def main() -> None:
    forbid_core_dumps()
    # Workers are the unit of parallel work. A thread pool in each would only fight them for the cores.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app(prog_name="spansieve")
    except (UserError, RefusedError) as error:
        sys.exit(f"spansieve: {error}")
    except Exception as error:
        # A traceback ends with the error's message, which may quote raw text.
        sys.exit(f"spansieve: internal error: {describe(error)}")
