"""`spansieve key`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING

import typer

from spansieve.cli.options import ConfigFile, load

if TYPE_CHECKING:
    from spansieve.config import Config
    from spansieve.sinks.clickhouse.store import Store

app = typer.Typer(help="Change the pseudonym key, while no sidecar runs.", no_args_is_help=True, rich_markup_mode=None)


@contextmanager
def _owned_store(config: "Config") -> Iterator["Store | None"]:
    from spansieve.base import datadir
    from spansieve.sinks.clickhouse.store import Store

    with (
        datadir.owned(config.data_dir, wait=1),
        closing(Store(config.clickhouse, config.retention, config.data_dir))
        if config.clickhouse.enabled
        else nullcontext() as store,
    ):
        yield store


@app.command()
def rotate(config: ConfigFile = None) -> None:
    """Make a new key. The old one is kept, so that search and forget still find its pseudonyms."""
    from spansieve.pipeline.keys import keys_of, take_into_use
    from spansieve.redact.keyring import fingerprint

    with _owned_store(loaded := load(config)) as store:
        keys_of(loaded, store).rotate()
        keyring = take_into_use(loaded, store)
    print(f"The key is now {fingerprint(keyring.current)}. Former keys that are kept: {len(keyring.former)}.")


@app.command()
def abandon(config: ConfigFile = None) -> None:
    """Go on without a key that is lost. The pseudonyms that it made can never be found again."""
    from spansieve.pipeline.keys import keys_of, record

    with _owned_store(loaded := load(config)) as store:
        record(keys := keys_of(loaded, store), store, keys.abandon())
    print("The missing key is given up. Until its data has expired, forget will say that it cannot find everything.")
