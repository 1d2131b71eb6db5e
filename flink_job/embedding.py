"""comove's operators as a step of your own PyFlink job: a table of reports in, lines out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyflink.common import Row, Types
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.table import StreamTableEnvironment, Table
from pyflink.table.types import RowType

from flink_job.errors import UserError
from flink_job.job import comovement
from flink_job.kafka.topics import InputTopic
from flink_job.operators import records
from flink_job.output.lines import OUTPUTS
from flink_job.reading.layouts import FILE_NAME, ROLES, UnknownLayout, find_layout
from flink_job.reading.messages import MessageReader
from flink_job.runtime.connector import SPLIT_LINES, clocked_packets
from flink_job.runtime.local import LOCAL_OPTIONS, Jvm, job_environment
from flink_job.runtime.shipping import with_shipped_model
from flink_job.runtime.warm_up import warm_up
from flink_job.settings import TRANSPORT_FLAGS, Settings

__all__ = ["environment", "results"]

# The reports take the way of a topic's messages, as if from its only partition and undated.
_MESSAGES = """
    SELECT 0 AS `partition`, 0 AS `offset`, TIMESTAMP '1970-01-01 00:00:00' AS `timestamp`,
        ENCODE(JSON_OBJECT({}), 'UTF-8') AS message FROM {} AS comove_reports
"""


def environment(options: Mapping[str, str] | None = None) -> StreamExecutionEnvironment:
    """With the Flink options that the operators need, and then yours.

    Unless Flink started this process, jobs run on a mini-cluster that logs to `flink.log`.
    """
    if Jvm.is_flinks():
        return job_environment(Settings(), options or {})
    Jvm.start(Path("flink.log").absolute(), long_running=True).connect()
    return job_environment(Settings(), {**LOCAL_OPTIONS, **(options or {})})


def results(tables: StreamTableEnvironment, reports: Table, **settings: object) -> Table:
    """A row (`output`, `line`) for each line that `comove run` would write."""
    chosen = Settings.parse(settings)
    chosen.refuse((*TRANSPORT_FLAGS, "parallelism"), "in your own job")
    return _lines(tables, *_messages(tables, reports, chosen))


def _lines(tables: StreamTableEnvironment, messages: Table, chosen: Settings) -> Table:
    MessageReader(chosen).close()  # it refuses a bad time_format
    warm_up(chosen)
    chosen = with_shipped_model(chosen)
    packets, unused = clocked_packets(tables, messages, InputTopic("table", [0], {}), chosen)
    row_type = Types.ROW_NAMED(["output", "lines"], [Types.STRING(), records.packet_type()])
    rows = comovement(packets, chosen).union(unused).flat_map(_named_lines, row_type)
    tables.create_temporary_view("comove_chunks", rows.name("lines").set_parallelism(1))
    return tables.sql_query(f"SELECT `output`, line FROM comove_chunks {SPLIT_LINES}")


def _messages(
    tables: StreamTableEnvironment, reports: Table, settings: Settings
) -> tuple[Table, Settings]:
    """Of just the columns that a report needs, with settings that find them again among those."""
    schema = reports.get_resolved_schema()
    columns = zip(schema.get_column_names(), schema.get_column_data_types(), strict=True)
    paths = {".".join(path): path for name, kind in columns for path in _paths((name,), kind)}
    if settings.id_column == FILE_NAME:
        raise UserError(f"--id-column {FILE_NAME}: a table has no file; add a column of ids")
    try:
        layout = find_layout(tuple(paths), settings)
    except UnknownLayout as problem:
        raise UserError(f"the table {problem}") from None
    pairs = (
        f"""'{name.replace("'", "''")}' VALUE """
        + ".".join(f"`{key.replace('`', '``')}`" for key in ("comove_reports", *path))
        for name, path in paths.items()
        if name in layout.columns
    )
    names = {role: getattr(layout, role)[0] for role in ROLES}
    names["time"] = "+".join([*layout.date, names["time"]])
    flags: dict[str, Any] = {
        f"{role}_column": name
        for role, name in names.items()
        if getattr(settings, f"{role}_column")
    }
    return tables.sql_query(_MESSAGES.format(", ".join(pairs), reports)), replace(settings, **flags)


def _paths(path: tuple[str, ...], kind: Any) -> Iterator[tuple[str, ...]]:
    """To a column, or to each field of a row within it."""
    if isinstance(kind, RowType):
        for field in kind.fields:
            yield from _paths((*path, field.name), field.data_type)
    else:
        yield path


def _named_lines(chunk: tuple[str, int, int, bytes]) -> Iterator[Row]:
    output, _, _, lines = chunk
    if output in OUTPUTS:
        yield Row(output, lines[:-1])
