"""Options that several commands share. Light to import."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from spansieve.config import Config

ConfigFile = Annotated[Path | None, typer.Option("--config", "-c", metavar="FILE", help="A YAML configuration.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def load(path: Path | None) -> "Config":
    from spansieve.config import load_config

    return load_config(path)


_FILTERS = {
    "since": "A time ago, such as 24h, or a date.",
    "until": "A time ago, or a date.",
    "service": "",
    "version": "",
    "cohort": "",
    "model": "",
    "tool": "",
    "conversation": "",
    "reason": "Why it was kept, or 'dropped'.",
    "cause": "The diagnosis, such as bad_arguments or loop.",
    "outcome": "failed or successful.",
    "score": "'failing', a name, or a comparison such as 'task_success<0.5'.",
    "min_cost": "In US dollars.",
    "max_cost": "In US dollars.",
    "search": "Text in the kept content. A name or an address finds its pseudonym.",
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command an option for each filter on runs. It gets those that are set as `filters`."""
    kinds: dict[str, Any] = {
        name: Annotated[str | None, typer.Option(help=text, metavar="TEXT")] for name, text in _FILTERS.items()
    }
    kinds["error"] = Annotated[bool | None, typer.Option("--error/--no-error", help="With or without a failure.")]

    @functools.wraps(command)
    def run(**options: Any) -> None:
        command(filters={name: value for name in kinds if (value := options.pop(name)) is not None}, **options)

    own = [item for item in inspect.signature(command).parameters.values() if item.name != "filters"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in kinds.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {item.name: item.annotation for item in (*own, *added)}
    return run
