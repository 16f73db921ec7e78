"""The operations that need the stored runs. `config` is the path of a configuration file, as for `-c`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from spansieve.base.errors import UserError
from spansieve.config import Config, load_config
from spansieve.datasets.case import Case, Expect, case_of
from spansieve.datasets.files import Datasets, read_cases
from spansieve.replay.candidate import Candidate
from spansieve.replay.judging import DEFAULT_CRITERION, JudgeResult, judge_runs
from spansieve.service.connect import connect, who

Location = str | Path | None


def _config(path: Location) -> Config:
    return load_config(Path(path) if path else None)


def load_run(trace_id: str, config: Location = None) -> Case:
    with connect(_config(config)) as service:
        return case_of(service.run(trace_id, who(), "replay"), Expect())


def load_dataset(name_or_file: str | Path, config: Location = None) -> list[Case]:
    """An exported file needs no sidecar and no data directory."""
    if (path := Path(name_or_file)).is_file() or path.suffix == ".jsonl" or len(path.parts) > 1:
        return read_cases(path)
    return Datasets(_config(config).data_dir).cases(str(name_or_file))


def add_to_dataset(
    name: str,
    trace_ids: Sequence[str] = (),
    filters: Mapping[str, Any] | None = None,
    expect: Expect | None = None,
    *,
    limit: int = 100,
    save_filter: bool = False,
    config: Location = None,
) -> tuple[int, list[str]]:
    """Returns the dataset's size, and why any run was left out."""
    if bool(trace_ids) == bool(filters) or (save_filter and not filters):
        raise UserError("name the runs either by their trace ids, or by filters, which can be saved")
    with connect(_config(config), writes="search" in (filters or {})) as service:
        expected = msgspec.to_builtins(expect or Expect())
        size, left_out = service.dataset_add(name, list(trace_ids), filters or {}, expected, who(), limit, save_filter)
    return size, left_out


def judge(
    model: Candidate | None = None,
    criterion: str = DEFAULT_CRITERION,
    filters: Mapping[str, Any] | None = None,
    *,
    name: str | None = None,
    share: float = 0.1,
    budget: int = 100,
    config: Location = None,
    track: Callable[[list[Any]], Any] = iter,
) -> JudgeResult:
    """Score every failure and a share of the rest. With no model, a run passes when the diagnosis finds no fault."""
    with connect(_config(config), writes=True) as service:
        name = name or ("task_success" if model else "rules")
        return judge_runs(service, who(), filters or {}, model, criterion, name, share, budget, track)
