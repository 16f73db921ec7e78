"""Measure the finder on labelled JSON Lines files: evaluate.py [--thorough] [--errors] FILE...

Even- and odd-numbered lines are reported apart. Errors are listed for even lines only, so that the odd
ones stay unseen.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from spansieve.redact.names import DEFAULT_MODEL, prepare_model
from spansieve.redact.names.finder import NameFinder


def measure(finder: NameFinder, lines: list[str], show_errors: bool) -> str:
    """Count a name as found only when all of its letters and digits are covered."""
    total: Counter[str] = Counter()
    for record in map(json.loads, lines):
        text = record["text"]
        people = [span for span in record["spans"] if span["type"] == "PERSON"]
        labelled = {i for span in people for i in range(span["start"], span["end"])}
        found = finder.find(text)
        covered = {i for start, end in found for i in range(start, end)}
        names = [(span["start"], span["end"]) for span in people if span.get("subtype") != "USERNAME"]
        missed = [name for name in names if any(text[i].isalnum() and i not in covered for i in range(*name))]
        wrong = [name for name in found if labelled.isdisjoint(range(*name))]
        total.update(names=len(names), missed=len(missed), found=len(found), wrong=len(wrong))
        total.update(characters=len(text), masked=len(covered))
        for kind, errors in (("missed", missed), ("wrong", wrong)) if show_errors else ():
            for start, end in errors:
                print(kind, repr(f"{text[:start][-30:]}«{text[start:end]}»{text[end:][:30]}"))
    return (
        f"recall {1 - total['missed'] / max(total['names'], 1):.1%} of {total['names']}, "
        f"precision {1 - total['wrong'] / max(total['found'], 1):.1%} of {total['found']}, "
        f"masked {total['masked'] / total['characters']:.3%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--thorough", action="store_true")
    parser.add_argument("--errors", action="store_true")
    arguments = parser.parse_args()
    finder = NameFinder(prepare_model(DEFAULT_MODEL) if arguments.thorough else None)
    for file in arguments.files:
        lines = file.read_text().rstrip("\n").split("\n")
        print(file.stem, "even:", measure(finder, lines[1::2], arguments.errors))
        print(file.stem, "odd: ", measure(finder, lines[::2], False))


if __name__ == "__main__":
    main()
