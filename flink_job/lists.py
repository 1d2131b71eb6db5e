"""The lists that users keep beside their reports, such as those of vessels and anchorages."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from flink_job.errors import UserError

_SEPARATORS = ",;\t|"


def column_key(name: str) -> str:
    """A column's name without its letter case, punctuation, and unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name[:200].casefold())


@dataclass(frozen=True)
class Listing:
    source: str  # the flag and the path, for messages
    table: pa.Table

    @staticmethod
    def read(flag: str, path: str, encoding: str) -> "Listing":
        """A CSV file, perhaps compressed, or a Parquet file."""
        source = f"--{flag} {path}"
        if Path(path).suffix.lower() in (".xls", ".xlsx", ".ods"):
            raise UserError(f"{source} is a workbook; save it as CSV")
        try:
            with pa.input_stream(str(Path(path).absolute())) as stream:
                data = stream.read()
            is_parquet = data.startswith(b"PAR1")
            return Listing(source, _parquet(data) if is_parquet else _csv(data.decode(encoding)))
        except FileNotFoundError:
            raise UserError(f"{source}: there is no such file") from None
        except UnicodeError:
            problem = f"is not {encoding} text; save it as such, or give its --encoding"
            raise UserError(f"{source} {problem}") from None
        except (OSError, csv.Error, pa.ArrowException) as error:
            raise UserError(f"{source} cannot be read: {error}") from None

    def name_of(self, *patterns: str) -> str | None:
        """The first column that fits the first pattern that any fits."""
        names = self.table.column_names
        fitting = (n for each in patterns for n in names if re.fullmatch(each, column_key(n)))
        return next(fitting, None)

    def texts(self, name: str) -> pa.Array:
        """Trimmed, and empty where a value is missing."""
        column = self.table.column(self.table.column_names.index(name))
        try:
            text = column.cast(pa.string()).combine_chunks().fill_null("")
        except pa.ArrowException:
            raise UserError(f"{self.source} has {column.type} in {name}, not text") from None
        return pc.utf8_trim_whitespace(text)

    def lacks(self, wanted: str) -> UserError:
        columns = ", ".join(self.table.column_names)[:200]
        return UserError(f"{self.source} has no column {wanted} among {columns!r}")


def _parquet(data: bytes) -> pa.Table:
    import pyarrow.parquet

    return pyarrow.parquet.read_table(pa.BufferReader(data))


def _csv(text: str) -> pa.Table:
    text = text.lstrip("\ufeff\r\n")
    if stated := re.match(r"sep=(.)\r?\n", text):  # a spreadsheet's own word for it
        text = text[stated.end() :]
    header = re.split(r"[\r\n]", text, maxsplit=1)[0]
    separator = stated[1] if stated else max(_SEPARATORS, key=header.count)
    lines = io.StringIO(text, newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    names = next(rows, [])
    columns: list[list[str]] = [[] for _ in names]
    for row in rows:
        if any(row[len(names) :]):
            raise csv.Error(f"line {rows.line_num} has more fields than the first")
        for column, value in zip(columns, row + [""] * len(names), strict=False):
            column.append(value)
    return pa.table([pa.array(column, pa.string()) for column in columns], names)
