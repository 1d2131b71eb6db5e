"""Rows that come a batch at a time. Each is judged alone, and they keep their order."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from flink_job.kernels import U8
from flink_job.reading.loading import REPORT_COLUMNS, Loader, connect, reports_of
from flink_job.reading.shapes import Contents
from flink_job.settings import Settings
from flink_job.tracks.reports import NO_TIME, Reason, Reports

# A date that can be read two ways is not guessed, nor is an id that was not UTF-8.
_REPORTS = f"""
    SELECT file, CASE WHEN verdict <> 0 AND NOT is_static THEN verdict
            WHEN contains(id, chr(65533)) THEN {Reason.BAD_ID:d}
            WHEN ms IS NULL OR day_first_ms <> month_first_ms THEN {Reason.BAD_TIME:d}
            ELSE 0 END::UTINYINT AS reason,
        CASE WHEN reason = 0 THEN id ELSE '-' END AS id,
        CASE WHEN reason = 0 THEN ms ELSE {NO_TIME} END AS time_ms, {REPORT_COLUMNS}
    FROM (SELECT *, coalesce(day_first_ms, month_first_ms) AS ms FROM ({{}}))
"""


class LiveReader:
    def __init__(self, settings: Settings, threads: int = 1) -> None:
        self._database = connect(Path(tempfile.gettempdir()), threads)  # a batch does not spill
        self._loader = Loader(self._database, settings)

    def close(self) -> None:
        self._database.close()

    def read(self, contents: Contents) -> tuple[Reports, U8]:
        """All rows, in the order of their column `file`, and a `Reason` for those of no use."""
        for shape, chunk in contents:
            self._loader.hold(shape, chunk, "")
        tables = []
        for (
            query
        ) in self._loader.queries():  # `sql` would plan each twice, which is most of its cost
            self._database.execute(f"CREATE OR REPLACE TABLE batch AS {_REPORTS.format(query)}")
            tables.append(self._database.table("batch").to_arrow_table())
        self._loader.shapes.clear()
        if not tables:
            return Reports.none(), np.empty(0, np.uint8)
        table = pa.concat_tables(tables)
        if (np.diff(places := table["file"].to_numpy()) < 0).any():
            table = table.take(np.argsort(places))
        [batch] = table.combine_chunks().to_batches()
        return reports_of(batch), batch["reason"].to_numpy().copy()


def placed(chunk: pa.Table, first: int = 0) -> pa.Table:
    """With each row's place in the column `file`."""
    return chunk.append_column("file", pa.array(np.arange(first, first + len(chunk), dtype="i4")))
