"""What can be asked of the data directory's owner. It is light to import, since the owner may be another process."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Protocol, TypeVar

if TYPE_CHECKING:
    from spansieve.service.rooms import Rooms

P = ParamSpec("P")
R = TypeVar("R")


class Owner(Protocol):
    def perform(self, name: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any: ...


class Operation(Generic[P, R]):
    """A method of one room, with that method's signature. Arguments and results are plain values."""

    def __init__(self, method_of: Callable[["Rooms"], Callable[P, R]]) -> None:
        self.method_of = method_of

    def __set_name__(self, _service: type, name: str) -> None:
        self._name = name
        OPERATIONS[name] = self

    def __get__(self, service: "Service", _type: type | None = None) -> Callable[P, R]:
        def call(*arguments: P.args, **options: P.kwargs) -> R:
            result: R = service.owner.perform(self._name, arguments, options)
            return result

        return call


OPERATIONS: dict[str, Operation[..., Any]] = {}


class Service:
    def __init__(self, owner: Owner) -> None:
        self.owner = owner

    ingest = Operation(lambda rooms: rooms.intake.ingest)
    flush = Operation(lambda rooms: rooms.intake.flush)

    runs = Operation(lambda rooms: rooms.explorer.runs)
    run = Operation(lambda rooms: rooms.explorer.run)
    conversations = Operation(lambda rooms: rooms.explorer.conversations)
    review_queue = Operation(lambda rooms: rooms.explorer.review_queue)
    choices = Operation(lambda rooms: rooms.explorer.choices)
    dashboard = Operation(lambda rooms: rooms.explorer.dashboard)
    compare = Operation(lambda rooms: rooms.explorer.compare)
    score = Operation(lambda rooms: rooms.explorer.score)
    judge_sample = Operation(lambda rooms: rooms.explorer.judge_sample)
    query = Operation(lambda rooms: rooms.explorer.query)
    audit = Operation(lambda rooms: rooms.explorer.audit)
    audit_log = Operation(lambda rooms: rooms.explorer.audit_log)

    dataset_add = Operation(lambda rooms: rooms.library.add)
    dataset_list = Operation(lambda rooms: rooms.library.overview)
    dataset_export = Operation(lambda rooms: rooms.library.export)

    forget = Operation(lambda rooms: rooms.eraser.forget)

    list_set_aside = Operation(lambda rooms: rooms.set_aside.stock)
    retry_set_aside = Operation(lambda rooms: rooms.set_aside.retry)
    clear_set_aside = Operation(lambda rooms: rooms.set_aside.clear)
