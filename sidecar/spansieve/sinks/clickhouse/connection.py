"""Opening a client, the same way for embedded ClickHouse and for a server."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import clickhouse_connect
from clickhouse_connect.driver import Client

from spansieve.sinks.clickhouse.config import ClickHouseConfig

# Its warnings quote queries and URLs. What matters of each failure is logged by the caller.
logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)
logging.getLogger("urllib3").setLevel(logging.CRITICAL)

EMBEDDED_FOLDER = "clickhouse"
_MAX_IDLE = 8


def connect(config: ClickHouseConfig, data_dir: Path, timeout: float) -> Client:
    if config.url is None:
        return clickhouse_connect.get_client(interface="chdb", path=str(data_dir / EMBEDDED_FOLDER))
    url = urlsplit(config.url.get_secret_value())
    return clickhouse_connect.get_client(
        interface=url.scheme,
        host=f"[{url.hostname}]" if ":" in (url.hostname or "") else url.hostname,
        port=url.port or (8443 if url.scheme == "https" else 8123),
        username=unquote(url.username or "default"),
        password=config.password.get_secret_value() if config.password else unquote(url.password or ""),
        ca_cert=str(config.ca_file) if config.ca_file else None,
        proxy_path=url.path.strip("/"),
        autogenerate_session_id=False,
        connect_timeout=5,
        send_receive_timeout=int(timeout),
        query_retries=0,
    )


class Pool:
    """Lends each caller a client of their own. An embedded client runs one query at a time."""

    def __init__(self, make: Callable[[], Client]) -> None:
        self._make = make
        self._idle: list[Client] = []
        self._is_closed = False

    @contextmanager
    def lend(self) -> Iterator[Client]:
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._make()
        try:
            yield client
        finally:
            if self._is_closed or len(self._idle) >= _MAX_IDLE:
                client.close()
            else:
                self._idle.append(client)

    def close(self) -> None:
        self._is_closed = True
        while self._idle:
            self._idle.pop().close()


def cause(error: Exception) -> str:
    """ClickHouse's name for an error, without the message, which can quote a row."""
    name = getattr(error, "name", None) or next(iter(re.findall(r"\(([A-Z_]{6,})\)", str(error))), None)
    if not name and "HTTP status 413" in str(error):  # from a proxy
        return "TOO_LARGE"
    return str(name or ("no connection" if type(error).__name__ == "OperationalError" else type(error).__name__))
