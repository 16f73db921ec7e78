"""Datasets: files of cases in JSON Lines, in the data directory, where retention does not reach."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from spansieve.base.errors import NotFoundError, UserError
from spansieve.datasets.case import FORMAT, Case, Expect

_DRAFT = ".draft"


class SavedFilter(msgspec.Struct):
    filters: dict[str, Any]
    expect: Expect
    format: int = FORMAT


def read_cases(path: Path) -> list[Case]:
    try:
        lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    except OSError as error:
        raise NotFoundError(f"cannot read the dataset {path}: {error.strerror}") from None
    cases = []
    for number, line in enumerate(lines, 1):
        try:
            cases += [msgspec.json.decode(line, type=Case)] if line.strip() else []
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UserError(f"{path}, line {number}: not a case in UTF-8 JSON: {error}") from None
        if cases and cases[-1].format > FORMAT:
            raise UserError(f"{path}, line {number}: written by a newer spansieve (format {cases[-1].format}): upgrade")
    return cases


def as_lines(cases: Iterable[Case]) -> bytes:
    return msgspec.json.Encoder().encode_lines(list(cases))


class Datasets:
    """Only the data directory's owner writes. Anyone may read, since each file is replaced whole."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "datasets"
        self.lock = threading.RLock()

    def path(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise UserError("a dataset's name has letters, digits, '_', '-' and '.'")
        return self._folder / f"{name}.jsonl"

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.jsonl"))

    def cases(self, name: str) -> list[Case]:
        if not self.path(name).exists():
            raise NotFoundError(f"there is no dataset named {name}: see 'spansieve dataset list'")
        return read_cases(self.path(name))

    def add(self, name: str, cases: Iterable[Case]) -> int:
        """A run that is there already is replaced. Returns how many cases the dataset has."""
        with self.lock:
            before = self.cases(name) if self.path(name).exists() else []
            after = {case.trace_id: case for case in (*before, *cases)}
            self._write(self.path(name), as_lines(after.values()))
            return len(after)

    def documents(self) -> Iterator[dict[str, Any]]:
        """Every case of every dataset, as plain values."""
        return (msgspec.to_builtins(case) for name in self.names() for case in self.cases(name))

    def erase(self, trace_ids: set[str]) -> None:
        with self.lock:
            (self._folder / _DRAFT).unlink(missing_ok=True)  # a kill can leave one
            for name in self.names():
                cases = self.cases(name)
                if len(left := [case for case in cases if case.trace_id not in trace_ids]) < len(cases):
                    self._write(self.path(name), as_lines(left))

    def saved_filter(self, name: str) -> SavedFilter | None:
        path = self.path(name).with_suffix(".filter")
        return msgspec.json.decode(path.read_bytes(), type=SavedFilter) if path.exists() else None

    def save_filter(self, name: str, saved: SavedFilter) -> None:
        self._write(self.path(name).with_suffix(".filter"), msgspec.json.encode(saved))

    def _write(self, path: Path, data: bytes) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        draft = self._folder / _DRAFT
        with self.lock, draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            draft.replace(path)
