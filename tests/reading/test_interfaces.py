"""The table of cases through files, DataFrames, Kafka and the embedded job."""

import json
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest
from pyflink.table import StreamTableEnvironment

from flink_job import api, embedding
from flink_job.errors import UserError
from tests.reading.cases import CASES, FLAGS, READ, REFUSED, expected, found, records
from tests.reading.files import read, write
from tests.scenes import output_bytes, settings

SQL_TYPES = {"string": "STRING", "int64": "BIGINT", "double": "DOUBLE", "bool": "BOOLEAN"}


def through_file(text, folder):
    result = read(write(folder, text), checks_tracks=True, **FLAGS)
    written = output_bytes(result.batches, settings(FLAGS))
    unread = [json.dumps({"reason": reason}) for reason, _ in result.rejects]
    return found(written["clusters"].splitlines(), unread + written["rejects"].splitlines())


def as_csv(rows, folder):
    return through_file(pd.json_normalize(rows).to_csv(index=False), folder)


def as_json(rows, folder):
    return through_file("\n".join(map(json.dumps, rows)), folder)


def from_results(parts):
    tables = (pd.concat(getattr(each, name) for each in parts) for name in ("clusters", "rejects"))
    texts = (each.to_json(orient="records", lines=True, date_format="iso") for each in tables)
    return found(*(text.strip().splitlines() for text in texts))


def as_frame(rows, _):
    return from_results([api.run(pd.DataFrame(rows), **FLAGS)])


def as_stream(rows, _):
    frame, stream = pd.DataFrame(rows), api.Stream(**FLAGS)
    return from_results([stream.push(frame[:35]), stream.finish(frame[35:])])


@pytest.mark.parametrize("interface", [as_csv, as_json, as_frame, as_stream])
@pytest.mark.parametrize("name", CASES)
def test_files_and_frames(name, interface, tmp_path):
    if refusal := CASES[name].refusal:
        with pytest.raises(UserError, match=refusal):
            interface(records(name), tmp_path)
    else:
        assert interface(records(name), tmp_path) == expected(name)


def sql_fields(fields):
    def sql_type(kind):
        return f"ROW<{sql_fields(kind)}>" if pa.types.is_struct(kind) else SQL_TYPES[str(kind)]

    return ", ".join(f"`{field.name}` {sql_type(field.type)}" for field in fields)


def table_of(name, tables, folder):
    number, rows = list(CASES).index(name), records(name)
    path = write(folder, "\n".join(map(json.dumps, rows)), f"{number}.json")
    tables.execute_sql(f"""
        CREATE TEMPORARY TABLE case{number} ({sql_fields(pa.Table.from_pylist(rows).schema)})
        WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'json')
    """)
    return tables.from_path(f"case{number}")


@pytest.mark.flink
def test_the_embedded_job(jvm, tmp_path):
    """A job holds one step of comove, so the tables are joined once they are messages."""
    tables, chosen = StreamTableEnvironment.create(embedding.environment()), settings(FLAGS)
    messages = [embedding._messages(tables, table_of(n, tables, tmp_path), chosen)[0] for n in READ]
    union = tables.sql_query(" UNION ALL ".join(f"SELECT * FROM {each}" for each in messages))
    with embedding._lines(tables, union, chosen).execute().collect() as collected:
        rows = list(collected)
    lines = ([line for output, line in rows if output == name] for name in ("clusters", "rejects"))
    assert found(*lines) == expected(*READ)


@pytest.mark.flink
def test_the_embedded_job_fails_on_a_wrong_guess(jvm, tmp_path):
    tables = StreamTableEnvironment.create(embedding.environment())
    lines = embedding.results(tables, table_of(REFUSED[0], tables, tmp_path))
    with (
        pytest.raises(Exception, match=CASES[REFUSED[0]].refusal),
        closing(lines.execute().collect()) as collected,
    ):
        list(collected)


@pytest.mark.flink
@pytest.mark.parametrize(
    ("flags", "message"),
    [({"lon_column": "x"}, "no column x"), ({"bounded": True}, "bounded has no effect")],
)
def test_the_embedded_job_refuses_what_it_cannot_heed(flags, message, jvm, tmp_path):
    tables = StreamTableEnvironment.create(embedding.environment())
    with pytest.raises(UserError, match=message):
        embedding.results(tables, table_of("plain", tables, tmp_path), **flags)
