"""The command line."""

from spansieve.cli.app import main

__all__ = ["main"]
