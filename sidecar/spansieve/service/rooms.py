"""The owner of the data directory in this process: one room for each job, all around one engine."""

from collections.abc import Mapping, Sequence
from typing import Any

from spansieve.datasets.files import Datasets
from spansieve.datasets.library import Library
from spansieve.erasure.eraser import Eraser
from spansieve.pipeline.engine import Engine
from spansieve.pipeline.intake import Intake
from spansieve.pipeline.set_aside import SetAside
from spansieve.query.explorer import Explorer
from spansieve.service.service import OPERATIONS


class Rooms:
    def __init__(self, engine: Engine) -> None:
        datasets = Datasets(engine.config.data_dir)
        self.intake: Intake = Intake(engine)
        self.explorer: Explorer = Explorer(engine)
        self.library: Library = Library(datasets, self.explorer)
        self.eraser: Eraser = Eraser(engine, datasets)
        self.set_aside: SetAside = engine.set_aside

    def perform(self, name: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
        return OPERATIONS[name].method_of(self)(*arguments, **options)
