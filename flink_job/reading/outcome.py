"""Check what was guessed against what comes of it: ids that repeat, and tracks that hold."""

import time
from collections import Counter
from collections.abc import Callable, Iterable

import duckdb
import numpy as np

from flink_job.arrays import numbered
from flink_job.errors import UserError
from flink_job.kernels import I64, Bools
from flink_job.reading.shapes import Shape
from flink_job.settings import Settings
from flink_job.tracks.cleaning import judge
from flink_job.tracks.reports import DAY_MS, ROLLOVER_DAYS, Reason, Reports
from flink_job.tracks.tracks import Tracks
from flink_job.units import DISTANCE, SPEED

FEWEST_ROWS = 10  # fewer prove nothing
_SAMPLE_ROWS = 50_000
_STRAY_DAYS = 100
_LOST = (Reason.JUMP, Reason.CONFLICT)


def rolled_over(days: I64) -> I64:
    """Of distinct days that are 1,024 weeks apart, with hardly any in between, the wrong ones.

    Those are the earlier, unless the later have yet to come.
    """
    days = np.sort(days)

    def near(distance: int, within: int) -> I64:
        around = days + distance
        return np.searchsorted(days, around + within, "right") - np.searchsorted(
            days, around - within
        )

    def has_twin(distance: int) -> Bools:
        return (near(distance, 1) > 0) & (near(distance // 2, 1000) < _STRAY_DAYS)

    tomorrow = time.time() * 1000 // DAY_MS + 1
    is_behind = has_twin(ROLLOVER_DAYS) & (days + ROLLOVER_DAYS <= tomorrow)
    return days[is_behind | (has_twin(-ROLLOVER_DAYS) & (days > tomorrow))]


def rolled_over_sql(database: duckdb.DuckDBPyConnection, time_ms: str) -> str:
    """A test for the rows of `loaded` whose receiver has lost count of the weeks."""
    day = f"({time_ms}) // {DAY_MS}"
    found = database.execute(
        f"SELECT DISTINCT {day} AS day FROM loaded WHERE verdict = 0 AND day > 0"
    )
    days = rolled_over(found.fetchnumpy()["day"]).tolist()
    return f"{day} IN ({', '.join(map(str, days))})" if days else "false"


def check_ids(
    database: duckdb.DuckDBPyConnection, shapes: dict[Shape, int], least_span_ms: int
) -> None:
    """An id that never comes again numbers the rows, unless they show a fleet at one moment."""
    for shape, number in shapes.items():
        layout = shape.layout
        if not shape.description or layout.name or layout.has_mmsi or layout.has_icao:
            continue
        rows = f"FROM reports WHERE reason = 0 AND shape = {number}"
        [(count, roughly, span_ms)] = database.execute(
            f"SELECT count(*), approx_count_distinct(id), max(time_ms) - min(time_ms) {rows}"
        ).fetchall()
        if count < FEWEST_ROWS or span_ms < least_span_ms or 8 * roughly < count:
            continue
        [(ids, repeating)] = database.execute(f"""
            SELECT count(*), count(*) FILTER (comes_again) FROM (
                SELECT min(time_ms) < max(time_ms) AS comes_again FROM reports WHERE reason = 0
                GROUP BY id HAVING bool_or(shape = {number}))
        """).fetchall()
        if ids >= FEWEST_ROWS and not repeating:
            raise UserError(
                f"no value of {layout.id[0]!r} comes again at a later time, so its {ids:,} values"
                " name rows and not objects; name the right column with --id-column"
            )


def check_tracks(
    batches: Callable[[str], Iterable[Reports]], rows: int, settings: Settings
) -> None:
    """`batches` gives the reports that pass an SQL test. A sample spares most inputs the rest."""
    if (every := rows // _SAMPLE_ROWS) > 1:
        counts, _ = _losses(batches(f"hash(id, time_ms // 3600000) % {every} = 0"), settings)
        if (
            counts["all"]
            and 6 * (counts["jump"] + counts["conflict"] + counts["vague"]) < counts["all"]
        ):
            return
    counts, harmed = _losses(batches("true"), settings)
    conflicts = 0 if settings.id_column else counts["conflict"]
    lost, of_all = counts["jump"] + conflicts, f"of {counts['all']:,} positions"
    if counts["vague"] >= FEWEST_ROWS and 3 * counts["vague"] >= counts["all"]:
        raise UserError(
            f"{counts['vague']:,} {of_all} are, by the input's own word, less exact than --distance"
            f" {DISTANCE.format(settings.distance_m)}; raise it"
        )
    # One id that two boats share loses many rows too, but says nothing of the others.
    if lost < FEWEST_ROWS or 3 * lost < counts["all"] or 3 * harmed <= 1:
        return
    if conflicts > counts["jump"]:
        raise UserError(
            f"{conflicts:,} {of_all} have the id and time of another that lies elsewhere; name the"
            " right columns with --id-column and --time-column, even if the times are just coarse"
        )
    raise UserError(
        f"{counts['jump']:,} {of_all} would need more than --max-speed"
        f" {SPEED.format(settings.max_speed_mps)}; raise it or choose another --profile, or, if"
        " several objects share an id, name the right column with --id-column"
    )


def _losses(batches: Iterable[Reports], settings: Settings) -> tuple[Counter[str], float]:
    """Counts of the positions, and the share of the objects that lose a third of theirs."""
    counts, tracks = Counter[str](), Tracks.none()
    ids, tried, lost = tracks.ids, np.empty(0), np.empty(0)
    for reports in _whole_times(batches):
        tracks, verdicts = judge(tracks, reports, settings)
        tracks = tracks.still_needed(int(reports.time_ms[-1]) - settings.max_gap_ms)
        is_lost, is_vague = np.isin(verdicts, _LOST), reports.errors_m() > settings.distance_m
        is_tried = is_lost | (verdicts == 0)
        counts["all"] += int((is_tried | (verdicts == Reason.IMPRECISE)).sum())
        counts["vague"] += int((is_vague & (verdicts == Reason.IMPRECISE)).sum())
        counts.update({reason.name.lower(): int((verdicts == reason).sum()) for reason in _LOST})
        ids, numbers = numbered(ids, reports.id)
        tried, lost = (
            np.bincount(np.concatenate(numbers), np.concatenate(pair), len(ids)).astype(float)
            for pair in ((tried, is_tried), (lost, is_lost))
        )
    judged = tried >= 3
    return counts, (3 * lost >= tried)[judged].sum() / max(judged.sum(), 1)


def _whole_times(batches: Iterable[Reports]) -> Iterable[Reports]:
    """Cut anew, so that reports of one time stay together."""
    rest = Reports.none()
    for batch in batches:
        batch = Reports.joined([rest, batch])
        cut = np.searchsorted(batch.time_ms, batch.time_ms[-1])
        rest = batch.take(np.arange(cut, len(batch.id)))
        if cut:
            yield batch.take(np.arange(cut))
    if len(rest.id):
        yield rest
