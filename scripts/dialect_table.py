"""Writes docs/attributes.md from the dialects' tables."""

from collections.abc import Iterator
from pathlib import Path

from spansieve.coalesce.dialect import Alias, alias
from spansieve.coalesce.dialects import DIALECTS
from spansieve.otlp import semconv as sc

PAGE = Path(__file__).parents[1] / "docs" / "attributes.md"
_INTRODUCTION = """# Attributes by dialect

Where each current key is read from. Dialects higher on the page win a conflict, and so do places further
left in a row. `key#a.b` is a path in the JSON under `key`, and `key.*` is a list flattened into `key.0`,
`key.1` and so on. [Coalescing](coalescing.md) has the rules. `make generate` writes this page from the code."""


def _place(item: Alias) -> str:
    if item.operations == sc.CONVERSING or not item.operations:
        return item.label
    return f"{item.label} (on {', '.join(sorted(item.operations))})"


def _lines() -> Iterator[str]:
    yield _INTRODUCTION
    for dialect in DIALECTS:
        yield f"\n## {dialect.name}\n\n| Current key | From |\n|---|---|"
        for key, specs in dialect.aliases.items():
            yield f"| `{key}` | {', '.join(_place(alias(spec)) for spec in specs)} |"
        for key, correction in dialect.corrections.items():
            yield f"| `{key}` | corrected: {correction.label} |"


def page() -> str:
    return "\n".join(_lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
