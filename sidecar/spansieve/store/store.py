"""The store as the rest of the sidecar sees it. It connects on first use, and again after a failure."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import Error

from spansieve.errors import UnavailableError, UserError
from spansieve.sample.verdict import Verdict
from spansieve.spool.outbox import Batch, Refused
from spansieve.spool.spool import HeldTrace
from spansieve.store.config import ClickHouseConfig, RetentionConfig
from spansieve.store.connection import cause, connect
from spansieve.store.reader import Reader
from spansieve.store.schema import Schema
from spansieve.store.writer import Writer

_NEEDS_THE_OPERATOR = frozenset({"AUTHENTICATION_FAILED", "REQUIRED_PASSWORD", "ACCESS_DENIED", "READONLY"})


class Store:
    name = "clickhouse"
    batch_bytes = 32 << 20

    def __init__(
        self,
        config: ClickHouseConfig,
        retention: RetentionConfig,
        data_dir: Path,
        adopt: Callable[[HeldTrace, Verdict], None] = lambda trace, verdict: None,
    ) -> None:
        self._config = config
        self.schema = Schema(config, retention)
        self._data_dir = data_dir
        self._adopt = adopt
        self._lock = threading.Lock()
        self._cleanup = ExitStack()
        self._writer: Writer | None = None
        self._reader: Reader | None = None

    def open(self) -> Writer:
        """Brings the tables up to date. Raises UnavailableError when trying again may help."""
        with self._lock:
            if self._writer is None:
                client = self._connect()
                try:
                    self.schema.apply(client)
                except Error as error:
                    client.close()
                    raise _explained(error) from None
                if self._config.url is None:
                    self._keep_temporary_files_private()
                self._cleanup.callback(client.close)
                self._writer = Writer(client, self._config, self._adopt)
            return self._writer

    def write(self, batch: Batch) -> Refused:
        try:
            return self.open().write(batch)
        except Error as error:
            raise UnavailableError(f"ClickHouse: {cause(error)}") from None

    @property
    def reader(self) -> Reader:
        with self._lock:
            if self._reader is None:
                client = self._connect()
                self._cleanup.callback(client.close)
                self._reader = Reader(client, self._config.database)
            return self._reader

    @contextmanager
    def client(self) -> Iterator[Client]:
        """A client of its own for a long task, with the tables in place."""
        self.open()
        try:
            with closing(self._connect()) as client:
                yield client
        except Error as error:
            raise _explained(error) from None

    def audit(self, who: str, action: str, trace_ids: Sequence[str] = ()) -> None:
        """Called before the content is handed over, so that nothing is read without a record."""
        with self.client() as client:
            for at in range(0, max(len(trace_ids), 1), 1000):
                client.command(
                    f"INSERT INTO `{self._config.database}`.spansieve_audit (Who, Action, TraceIds)"
                    " SELECT {who:String}, {action:String}, {ids:Array(String)}",
                    {"who": who, "action": action, "ids": list(trace_ids[at : at + 1000])},
                )

    def close(self) -> None:
        self._cleanup.close()

    def _connect(self) -> Client:
        try:
            return connect(self._config, self._data_dir)
        except Error as error:
            if self._config.url is None:
                raise UserError(f"cannot open the embedded ClickHouse: {error}") from None
            raise _explained(error) from None

    def _keep_temporary_files_private(self) -> None:
        """Each embedded insert passes through a temporary file, which a kill leaves behind."""
        folder = self._data_dir / "tmp"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        self._cleanup.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(folder)


def _explained(error: Error) -> Exception:
    if cause(error) in _NEEDS_THE_OPERATOR:
        return UserError(f"ClickHouse refuses the user in clickhouse.url: {cause(error)}")
    return UnavailableError(f"ClickHouse: {cause(error)}")
