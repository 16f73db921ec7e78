"""Person names in Latin, Greek and Cyrillic script."""

from typing import TYPE_CHECKING

from spansieve.redact.names.prepare import DEFAULT_MODEL, prepare_model

__all__ = ["DEFAULT_MODEL", "NameFinder", "prepare_model"]

if TYPE_CHECKING:
    from spansieve.redact.names.finder import NameFinder
else:

    def __getattr__(name: str) -> type:
        # Only workers need the finder, and it brings numpy and onnxruntime with it.
        if name != "NameFinder":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from spansieve.redact.names.finder import NameFinder

        return NameFinder
