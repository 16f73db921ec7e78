"""The store as the rest of the sidecar sees it. It connects on first use, and again after a failure."""

import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import Error

from spansieve.base.errors import UnavailableError, UserError
from spansieve.sinks.clickhouse.config import ClickHouseConfig, RetentionConfig
from spansieve.sinks.clickhouse.connection import Pool, cause, connect
from spansieve.sinks.clickhouse.inserts import Inserter
from spansieve.sinks.clickhouse.reader import Reader, Row
from spansieve.sinks.clickhouse.schema import Schema

_NEEDS_THE_OPERATOR = frozenset({"AUTHENTICATION_FAILED", "REQUIRED_PASSWORD", "ACCESS_DENIED", "READONLY"})
# For work that takes as long as the tables are large.
_PATIENT_SECONDS = 86_400


class Store:
    def __init__(self, config: ClickHouseConfig, retention: RetentionConfig, data_dir: Path) -> None:
        self.config = config
        self.schema = Schema(config, retention)
        self._data_dir = data_dir
        self._lock = threading.Lock()
        self._is_open = False
        self._cleanup = ExitStack()
        self._clients = self._cleanup.enter_context(closing(Pool(self._connect_consistently)))
        self.inserter = Inserter(config)
        self.reader = Reader(self._connect, self.client, config)

    def open(self) -> None:
        """Brings the tables up to date. Raises UnavailableError when trying again may help."""
        if self._is_open:
            return
        with self._lock, _explained():
            if not self._is_open:
                with self._clients.lend() as client:
                    self.schema.apply(client)
                if self.config.url is None:
                    self._keep_temporary_files_private()
                self._is_open = True

    @contextmanager
    def client(self) -> Iterator[Client]:
        """A client that nobody else uses meanwhile, with the tables in place."""
        self.open()
        with _explained(), self._clients.lend() as client:
            yield client

    @contextmanager
    def patient_client(self) -> Iterator[Client]:
        """`clickhouse.timeout` does not apply to it."""
        self.open()
        with _explained(), closing(self._connect_consistently(_PATIENT_SECONDS)) as client:
            yield client

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        with self.client() as client:
            self.inserter.insert(client, table, rows)

    def release_memory(self) -> None:
        """Embedded ClickHouse keeps what it has freed for seconds, which adds up over a run of large inserts."""
        if self.config.url is None:
            with suppress(UnavailableError), self.client() as client:  # not every build has this allocator
                client.command("SYSTEM JEMALLOC PURGE")

    def audit(self, who: str, action: str, trace_ids: Sequence[str] = ()) -> None:
        """Called before the content is handed over, so that nothing is read without a record."""
        with self.client() as client:
            for at in range(0, max(len(trace_ids), 1), 1000):
                client.command(
                    f"INSERT INTO {self.schema.table('spansieve_audit')} (Who, Action, TraceIds)"
                    " SELECT {who:String}, {action:String}, {ids:Array(String)}",
                    {"who": who, "action": action, "ids": list(trace_ids[at : at + 1000])},
                )

    def close(self) -> None:
        self.reader.close()
        self._cleanup.close()

    def _connect(self, timeout: float | None = None) -> Client:
        try:
            return connect(self.config, self._data_dir, timeout or self.config.timeout)
        except Error as error:
            if self.config.url is None:
                raise UserError(f"cannot open the embedded ClickHouse: {error}") from None
            raise _explanation(error) from None

    def _connect_consistently(self, timeout: float | None = None) -> Client:
        """What was written must be seen by the next question, whichever replica gets it."""
        client = self._connect(timeout)
        if self.config.url:
            client.set_client_setting("select_sequential_consistency", 1)
        return client

    def _keep_temporary_files_private(self) -> None:
        """Each embedded insert passes through a temporary file, which a kill leaves behind."""
        folder = self._data_dir / "tmp"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        self._cleanup.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(folder)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise _explanation(error) from None


def _explanation(error: Error) -> Exception:
    if cause(error) in _NEEDS_THE_OPERATOR:
        return UserError(f"ClickHouse refuses the user in clickhouse.url: {cause(error)}")
    return UnavailableError(f"ClickHouse: {cause(error)}")
