"""Refuse a choice of kinds that an input cannot meet, as it would find nothing without a word."""

import duckdb

from flink_job.errors import UserError
from flink_job.kinds import AIS_KINDS, UNKNOWN, kind_of
from flink_job.objects.listed import read_objects
from flink_job.settings import Settings


def check_kinds(database: duckdb.DuckDBPyConnection, settings: Settings) -> None:
    """For a whole input. A kind of vessel that merely does not occur is no mistake."""
    texts = database.execute(
        "SELECT DISTINCT coalesce(attribute_kind, '') FROM loaded WHERE verdict = 0 OR is_static"
    ).fetchall()
    present = {kind_of(text) or UNKNOWN for [text] in texts}
    if settings.objects:
        present.update(
            each.decode() or UNKNOWN for each in {*read_objects(settings).attributes.kind}
        )
    asked, listed = set(settings.asked_kinds), ", ".join(sorted(present))[:200]
    if asked - {UNKNOWN} and present == {UNKNOWN}:
        raise UserError(
            "--kinds and --between need the objects' kinds, and the input states none;"
            " add a column kind or type, or give a table with --objects"
        )
    if strange := sorted(asked - present - {*AIS_KINDS, UNKNOWN}):
        raise UserError(f"no object is of the kind {strange[0]}; there are {listed}")
    if present and present <= set(settings.skip_kinds) - asked:
        raise UserError(
            f"every object is of a kind that is skipped ({listed}); add --skip-kinds none"
        )
