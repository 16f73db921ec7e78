"""The engine with all its listeners, from start to shutdown."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from spansieve.base import datadir
from spansieve.base.errors import UnavailableError, UserError
from spansieve.config import Config
from spansieve.pipeline.engine import Engine
from spansieve.server.grpc_listener import GrpcListener
from spansieve.server.otlp_http import otlp_app
from spansieve.server.ui.app import explorer_app
from spansieve.server.web import WebListener, tcp_socket
from spansieve.service.control import ControlListener
from spansieve.service.rooms import Rooms
from spansieve.service.service import Service

_GRACE_SECONDS = 10
# Long enough for a `query` that opened the store itself to finish.
_LOCK_WAIT = 3


@dataclass(frozen=True)
class Sidecar:
    engine: Engine
    service: Service
    # The addresses in use, which differ from the configured ones where a port is 0.
    grpc: str
    http: str
    explorer: str


def _with_port(address: str, port: int) -> str:
    return address if address.startswith("unix:") else f"{address.rpartition(':')[0]}:{port}"


@contextmanager
def running(config: Config) -> Iterator[Sidecar]:
    """Yields when it is ready. On the way out it decides and writes all that is pending."""
    with datadir.owned(config.data_dir, _LOCK_WAIT), Engine(config) as engine:
        service = Service(rooms := Rooms(engine))
        with ExitStack() as listeners:
            http = WebListener(otlp_app(engine), tcp_socket(config.listen.http, "listen.http"), config.tls)
            listeners.callback(http.stop, _GRACE_SECONDS)
            grpc = GrpcListener(engine)
            listeners.callback(grpc.stop, _GRACE_SECONDS)
            ui_socket = listeners.enter_context(tcp_socket(config.listen.ui, "listen.ui"))
            # Commands and browsers that call now wait in their socket's queue until the store is open.
            control = listeners.enter_context(datadir.listen(config.data_dir))
            engine.start()
            listeners.callback(ControlListener(rooms, control).stop)
            ui = WebListener(explorer_app(service, config), ui_socket, config.tls)
            listeners.callback(ui.stop, _GRACE_SECONDS)
            collector = threading.Thread(target=rooms.library.keep_collecting, args=(stop := threading.Event(),))
            collector.start()
            listeners.callback(collector.join)
            listeners.callback(stop.set)
            threading.Thread(target=rooms.eraser.keep_finishing, daemon=True).start()
            if engine.store:  # first of all, since a listener waits for its queries
                listeners.callback(engine.store.reader.close)
            grpc.set_serving(True)
            yield Sidecar(
                engine,
                service,
                _with_port(config.listen.grpc, grpc.port),
                _with_port(config.listen.http, http.address[1]),
                f"http{'s' * bool(config.tls)}://{_with_port(config.listen.ui, ui.address[1])}",
            )
            engine.is_ready = False
        try:
            engine.flush(backlog_seconds=_GRACE_SECONDS)
        except UnavailableError as error:
            raise UserError(f"{error}. Nothing is lost: the next start writes it") from None
