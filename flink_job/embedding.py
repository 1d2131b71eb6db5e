"""comove's operators as a step of your own PyFlink job: a table of reports in, lines out."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pyflink.common import Row, Types
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.table import StreamTableEnvironment, Table

from flink_job.errors import UserError
from flink_job.job import comovement
from flink_job.kafka.topics import InputTopic
from flink_job.operators import records
from flink_job.output.lines import OUTPUTS
from flink_job.runtime.connector import SPLIT_LINES, clocked_packets
from flink_job.runtime.local import LOCAL_OPTIONS, Jvm, job_environment
from flink_job.runtime.shipping import with_shipped_model
from flink_job.runtime.warm_up import warm_up
from flink_job.settings import Settings

__all__ = ["environment", "results"]

_COLUMNS = ("id", "time", "lon", "lat")
# The reports take the way of a topic's messages, as if from its only partition and undated.
_MESSAGES = """
    SELECT 0 AS `partition`, 0 AS `offset`, TIMESTAMP '1970-01-01 00:00:00' AS `timestamp`, ENCODE(
        JSON_OBJECT('id' VALUE id, 'time' VALUE `time`, 'lon' VALUE lon, 'lat' VALUE lat), 'UTF-8'
    ) AS message FROM comove_reports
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
    if missing := set(_COLUMNS) - set(reports.get_resolved_schema().get_column_names()):
        raise UserError(f"the reports have no column {', '.join(sorted(missing))}")
    chosen = Settings.parse(settings)
    warm_up(chosen)
    chosen = with_shipped_model(chosen)
    tables.create_temporary_view("comove_reports", reports)
    messages = tables.sql_query(_MESSAGES)
    packets, unused = clocked_packets(tables, messages, InputTopic("table", [0], {}), chosen)
    row_type = Types.ROW_NAMED(["output", "lines"], [Types.STRING(), records.packet_type()])
    rows = comovement(packets, chosen).union(unused).flat_map(_named_lines, row_type)
    tables.create_temporary_view("comove_chunks", rows.name("lines").set_parallelism(1))
    return tables.sql_query(f"SELECT `output`, line FROM comove_chunks {SPLIT_LINES}")


def _named_lines(chunk: tuple[str, int, int, bytes]) -> Iterator[Row]:
    output, _, _, lines = chunk
    if output in OUTPUTS:
        yield Row(output, lines[:-1])
