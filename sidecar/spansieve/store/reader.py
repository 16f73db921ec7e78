"""Read-only SQL, on a client of its own so that no query holds up the inserts."""

import re
from collections.abc import Mapping
from typing import Any

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import Error

from spansieve.errors import UnavailableError, UserError
from spansieve.store.connection import cause

Row = dict[str, Any]

_MAX_MEMORY = 2 << 30
_LITERALS = re.compile(r"'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`")
# Both pass ClickHouse's own read-only mode when it is embedded.
_TOUCHES_FILES = re.compile(r"\bINTO OUTFILE\b|(?i:(?<![\w.])file\(|APPLY\(?\s*file\b)")
_OWN_FORMAT = re.compile(r"^FORMAT \w+$", re.MULTILINE)


class Reader:
    def __init__(self, client: Client, database: str) -> None:
        self.client = client
        client.database = database
        client.set_client_setting("max_memory_usage", _MAX_MEMORY)
        client.set_client_setting("readonly", 1)

    def rows(self, sql: str, parameters: Mapping[str, Any]) -> list[Row]:
        """For the sidecar's own SQL. Whatever a user typed goes in `parameters`."""
        try:
            return list(self.client.query(sql, dict(parameters)).named_results())
        except Error as error:
            raise UnavailableError(f"ClickHouse: {cause(error)}") from None

    def query(self, sql: str, output_format: str) -> bytes:
        """One statement. A FORMAT clause in it wins over `output_format`."""
        if not re.fullmatch(r"\w+", output_format):
            raise UserError(f"{output_format!r} is not a ClickHouse format: try JSONEachRow, CSVWithNames or Vertical")
        try:
            # ClickHouse's own parser refuses a second statement, and removes comments and odd quoting.
            statement = self.client.query("SELECT formatQuery({sql:String})", {"sql": sql}).result_rows[0][0]
            bare = _LITERALS.sub("''", statement)
            if _TOUCHES_FILES.search(bare):
                raise UserError("the query is read-only, and may not read or write files")
            return bytes(self.client.raw_query(statement, fmt=None if _OWN_FORMAT.search(bare) else output_format))
        except Error as error:
            raise UserError(
                re.sub(r": In scope SELECT formatQuery.*(?=\()", " ", str(error), flags=re.DOTALL)
            ) from None
