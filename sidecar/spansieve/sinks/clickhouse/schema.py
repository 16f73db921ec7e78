"""The tables' versions, migrations and retention."""

import re
from collections.abc import Iterator
from importlib.resources import files

from clickhouse_connect.driver import Client

from spansieve.base.errors import UserError
from spansieve.sinks.clickhouse.config import ClickHouseConfig, RetentionConfig

# Each file takes the schema one version up. A released file never changes, and each statement in it can
# run twice, because a start can be killed half way.
MIGRATIONS = [
    file.read_text() for file in sorted(files(__package__).joinpath("migrations").iterdir(), key=lambda f: f.name)
]
OWNER = "spansieve"
CONTENT_TABLES = ("otel_traces", "otel_traces_trace_id_ts", "otel_logs", "spansieve_shelf")
METRICS_TABLES = ("spansieve_steps", "spansieve_runs", "spansieve_scores", "spansieve_ledgers")

_VERSION_TABLE = f"""CREATE TABLE IF NOT EXISTS {{db}}.spansieve_schema {{on_cluster}} (
    Version UInt32,
    AppliedAt DateTime('UTC') DEFAULT now()
) ENGINE = MergeTree ORDER BY Version SETTINGS {{durable}} COMMENT '{OWNER}'"""
OLD_PARTS_SECONDS = 30
_DURABLE = (
    "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,"
    f" old_parts_lifetime = {OLD_PARTS_SECONDS}"
)
# A merge of wide rows takes about 100 MB for each part, and embedded ClickHouse takes that in our process.
_FRUGAL_MERGES = "max_parts_to_merge_at_once = 3"
_THEIRS = "spansieve schema, applied by its owner"
_ENGINE = re.compile(r"ENGINE = (\w*MergeTree)(?:\((\w+)\))?")


def _replicated(engine: re.Match[str]) -> str:
    """The path names no shard, so every node holds all rows and any of them can answer."""
    arguments = ["'/clickhouse/spansieve/{uuid}'", "'{shard}-{replica}'", *filter(None, [engine[2]])]
    return f"ENGINE = Replicated{engine[1]}({', '.join(arguments)})"


class Schema:
    def __init__(self, config: ClickHouseConfig, retention: RetentionConfig) -> None:
        self._config = config
        self._retention = retention
        self._db = f"`{config.database}`"

    def _render(self, sql: str) -> str:
        cluster = self._config.cluster
        on_cluster = f"ON CLUSTER '{cluster}'" if cluster else ""
        sql = sql.format(db=self._db, on_cluster=on_cluster, durable=_DURABLE).strip()
        return _ENGINE.sub(_replicated, sql) if cluster else sql

    def table(self, name: str) -> str:
        return f"{self._db}.{name}"

    def hide(self, table: str, condition: str) -> str:
        """A lightweight delete: quick, but the rows stay on disk until their part is rewritten."""
        return f"{self._render(f'DELETE FROM {{db}}.{table} {{on_cluster}}')} WHERE {condition}"

    def is_ours(self, client: Client) -> bool:
        """Otherwise the user owns the tables' definitions."""
        return self._tables(client)["spansieve_schema"][0] == OWNER

    def alter(self, table: str, change: str) -> str:
        return f"{self._render(f'ALTER TABLE {{db}}.{table} {{on_cluster}}')} {change}"

    def script(self, version: int) -> str:
        """For users who own their schema. These tables are marked as theirs, and so are never altered."""
        first = [] if version else self.base_statements()
        statements = [*first, *self.migration_statements(version), *self.retention_statements({})]
        return "".join(f"{statement};\n\n" for statement in statements).replace(
            f"COMMENT '{OWNER}'", f"COMMENT '{_THEIRS}'"
        )

    def migration_statements(self, version: int) -> Iterator[str]:
        """From `version` to the current one."""
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            yield from (self._render(statement) for statement in script.split(";") if statement.strip())
            yield f"INSERT INTO {self._db}.spansieve_schema (Version) VALUES ({number})"

    def base_statements(self) -> list[str]:
        return [self._render("CREATE DATABASE IF NOT EXISTS {db} {on_cluster}"), self._render(_VERSION_TABLE)]

    def retention_statements(self, definitions: dict[str, str]) -> Iterator[str]:
        """Only for the tables whose definition says otherwise. ClickHouse then applies it to existing rows."""
        content, metrics = (
            f"TTL ReceivedAt + toIntervalSecond({int(s)})" for s in (self._retention.content, self._retention.metrics)
        )
        for table in (*CONTENT_TABLES, *METRICS_TABLES, "spansieve_audit", "spansieve_tombstones"):
            wanted = content if table in CONTENT_TABLES else metrics
            if f"{wanted} SETTINGS" not in definitions.get(table, ""):
                yield self.alter(table, f"MODIFY {wanted}")
        if f"{content}," not in definitions.get("spansieve_scores", ""):
            yield self.alter("spansieve_scores", f"MODIFY COLUMN Explanation String CODEC(ZSTD(3)) {content}")

    def apply(self, client: Client) -> None:
        tables = self._tables(client)
        if "spansieve_schema" in tables and tables["spansieve_schema"][0] != OWNER:
            if (version := self._version(client)) < len(MIGRATIONS):
                raise UserError(
                    f"your tables are at version {version}: apply what 'spansieve schema --from {version}' prints"
                )
            return
        ours = set(re.findall(r"\{db\}\.(\w+)", "".join([_VERSION_TABLE, *MIGRATIONS])))
        if foreign := [name for name, (comment, _) in tables.items() if name in ours and comment != OWNER]:
            raise UserError(
                f"{self._config.database}.{min(foreign)} exists and was not made by spansieve, which leaves it "
                "alone. Set clickhouse.database to another name"
            )
        if "spansieve_schema" not in tables:
            for statement in self.base_statements()[1 if self._database_exists(client) else 0 :]:
                client.command(statement)
        for statement in self.migration_statements(self._version(client)):
            client.command(statement)
        definitions = {name: definition for name, (_, definition) in self._tables(client).items()}
        for statement in self.retention_statements(definitions):
            client.command(statement)
        for table in CONTENT_TABLES if self._config.url is None else ():
            if _FRUGAL_MERGES not in definitions[table]:
                client.command(self.alter(table, f"MODIFY SETTING {_FRUGAL_MERGES}"))

    def _version(self, client: Client) -> int:
        version = client.query(f"SELECT max(Version) FROM {self._db}.spansieve_schema").result_rows[0][0]
        if version > len(MIGRATIONS):
            raise UserError(f"the tables are at version {version}, from a newer spansieve: upgrade")
        return int(version)

    def _database_exists(self, client: Client) -> bool:
        """A user who was given one database may lack the right to create it."""
        return bool(client.query(f"EXISTS DATABASE {self._db}").result_rows[0][0])

    def _tables(self, client: Client) -> dict[str, tuple[str, str]]:
        found = client.query(
            "SELECT name, comment, create_table_query FROM system.tables WHERE database = {db:String}",
            {"db": self._config.database},
        )
        return {name: (comment, definition) for name, comment, definition in found.result_rows}
