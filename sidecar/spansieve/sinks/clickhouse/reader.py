"""Read-only SQL. Each query has a client to itself, so that it holds up no other, and can be cancelled."""

import io
import re
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import Error

from spansieve.base import cancelling
from spansieve.base.errors import UnavailableError, UserError
from spansieve.sinks.clickhouse.config import ClickHouseConfig
from spansieve.sinks.clickhouse.connection import Pool, cause

Row = dict[str, Any]

_MAX_MEMORY = 2 << 30
# Embedded ClickHouse can stream only these formats, and builds a result in any other whole in memory.
_STREAMED = ("TabSeparated", "TSV", "CSV", "JSONEachRow", "RowBinary", "Native")
_MAX_WHOLE_RESULT = 256 << 20
_CHUNK_BYTES = 1 << 20
_LITERALS = re.compile(r"'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`")
# Both pass ClickHouse's own read-only mode when it is embedded.
_TOUCHES_FILES = re.compile(r"\bINTO OUTFILE\b|(?i:(?<![\w.])file\(|APPLY\(?\s*file\b)")
_OWN_FORMAT = re.compile(r"^FORMAT (\w+)$", re.MULTILINE)


class Reader:
    """`admin` lends a client that may cancel queries."""

    def __init__(
        self,
        connect: Callable[[], Client],
        admin: Callable[[], AbstractContextManager[Client]],
        config: ClickHouseConfig,
    ) -> None:
        def read_only(**settings: int) -> Client:
            client = connect()
            client.database = config.database
            for name, value in (*settings.items(), ("max_memory_usage", _MAX_MEMORY), ("readonly", 1)):
                client.set_client_setting(name, value)
            return client

        self._clients = Pool(read_only)
        self._bounded = Pool(lambda: read_only(max_result_bytes=_MAX_WHOLE_RESULT))
        self._is_embedded = config.url is None
        self._admin = admin
        self._running: dict[str, threading.Event] = {}
        self._is_closed = False

    def rows(self, sql: str, parameters: Mapping[str, Any]) -> list[Row]:
        """For the sidecar's own SQL. Whatever a user typed goes in `parameters`."""
        try:
            with self._clients.lend() as client, self._cancellable() as tag:
                return list(client.query(tag + sql, dict(parameters)).named_results())
        except Error as error:
            raise UnavailableError(f"ClickHouse: {cause(error)}") from None

    def query(self, sql: str, output_format: str) -> Iterator[bytes]:
        """One statement. A FORMAT clause in it wins over `output_format`."""
        if not re.fullmatch(r"\w+", output_format):
            raise UserError(f"{output_format!r} is not a ClickHouse format: try JSONEachRow, CSVWithNames or Vertical")
        try:
            # ClickHouse's own parser refuses a second statement, and removes comments and odd quoting.
            with self._clients.lend() as client:
                statement = client.query("SELECT formatQuery({sql:String})", {"sql": sql}).result_rows[0][0]
            bare = _LITERALS.sub("''", statement)
            if _TOUCHES_FILES.search(bare):
                raise UserError("the query is read-only, and may not read or write files")
            own = _OWN_FORMAT.search(bare)
            is_select = bare.startswith(("SELECT", "WITH"))
            is_streamed = not self._is_embedded or (is_select and (own[1] if own else output_format) in _STREAMED)
            with (self._clients if is_streamed else self._bounded).lend() as client, self._cancellable() as tag:
                read = client.raw_stream if is_streamed else client.raw_query
                # Otherwise a server sends a late error as part of the result.
                result: Any = read(
                    tag + statement, fmt=None if own else output_format, settings={"wait_end_of_query": 1}
                )
                with result if is_streamed else io.BytesIO(result) as stream:
                    yield from iter(partial(stream.read, _CHUNK_BYTES), b"")
        except Error as error:
            if cause(error) == "TOO_MANY_ROWS_OR_BYTES" and self._is_embedded:
                raise UserError("the result is over 256 MiB: add a LIMIT, or use TSV, CSV or JSONEachRow") from None
            raise UserError(
                re.sub(r": In scope SELECT formatQuery.*(?=\()", " ", str(error), flags=re.DOTALL)
            ) from None

    @contextmanager
    def _cancellable(self) -> Iterator[str]:
        """Yields a comment to put before the query, by which it is found among the running ones."""
        tag = f"/* spansieve {uuid.uuid4().hex} */ "
        self._running[tag] = ended = threading.Event()
        try:
            if self._is_closed:
                raise UnavailableError("the sidecar is stopping")
            with cancelling.on_cancel(lambda: self._kill(tag, ended)):
                yield tag
        finally:
            del self._running[tag]
            ended.set()

    def _kill(self, tag: str, ended: threading.Event) -> None:
        """More than once, because the query may not have begun yet."""
        for _ in range(20):
            with suppress(UnavailableError, UserError), self._admin() as client:
                client.command(f"KILL QUERY WHERE startsWith(query, '{tag}') ASYNC")
            if ended.wait(0.25):
                return

    def close(self) -> None:
        self._is_closed = True
        for tag, ended in list(self._running.items()):
            self._kill(tag, ended)
        self._clients.close()
        self._bounded.close()
