"""Opening a client, the same way for embedded ClickHouse and for a server."""

import logging
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import clickhouse_connect
from clickhouse_connect.driver import Client

from spansieve.store.config import ClickHouseConfig

# Its warnings quote queries and URLs. What matters of each failure is logged by the caller.
logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)
logging.getLogger("urllib3").setLevel(logging.CRITICAL)


def connect(config: ClickHouseConfig, data_dir: Path) -> Client:
    if config.url is None:
        return clickhouse_connect.get_client(interface="chdb", path=str(data_dir / "clickhouse"))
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
        send_receive_timeout=int(config.timeout),
        query_retries=0,
    )


def cause(error: Exception) -> str:
    """ClickHouse's name for an error, without the message, which can quote a row."""
    name = getattr(error, "name", None) or next(iter(re.findall(r"\(([A-Z_]{6,})\)", str(error))), None)
    return str(name or ("no connection" if type(error).__name__ == "OperationalError" else type(error).__name__))
