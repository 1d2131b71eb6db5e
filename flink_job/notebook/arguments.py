"""From what a Python caller has at hand to what the commands take."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from flink_job.errors import UserError
from flink_job.kafka.address import is_address
from flink_job.reading import frames
from flink_job.reading.descriptions import described_by
from flink_job.reading.reader import Rows
from flink_job.settings import read_settings_file
from flink_job.units import parse_time

_TABLES = ("objects", "zones", "include-zones", "exclude-zones")


class Destination:
    """The caller's folder, or a temporary one that goes when this object does."""

    def __init__(self, out: str | Path | None) -> None:
        if is_address(str(out)):
            raise UserError("write to topics with the command comove run; out is a folder here")
        self.path = Path(out or tempfile.mkdtemp(prefix="comove-")).expanduser().absolute()
        if not out:
            weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def is_files(reports: Any) -> bool:
    several = isinstance(reports, list | tuple) and len(reports) > 0
    return all(isinstance(each, str | os.PathLike) for each in (reports if several else [reports]))


def inputs_of(reports: Any) -> list[str]:
    """For `read_input`."""
    if not is_files(reports):
        return [Rows(frames.NAME, partial(frames.read_frame, frame_of(reports)))]
    paths = list(map(os.fspath, reports if isinstance(reports, list | tuple) else [reports]))
    if any(map(is_address, paths)):
        raise UserError("read a topic with the command comove run, or push its rows to a Stream")
    return [str(Path(path).expanduser()) for path in paths]


def frame_of(reports: Any) -> pd.DataFrame:
    """With any geometry in degrees. MovingPandas is known by its methods, so it is not imported."""
    if hasattr(reports, "to_point_gdf"):
        trajectories = getattr(reports, "trajectories", [reports])
        if not trajectories:
            return pd.DataFrame(columns=["id", "time", "lon", "lat"])
        reports = pd.concat(map(_points, trajectories), ignore_index=True)
    if not isinstance(reports, pd.DataFrame):
        raise UserError(
            "give the reports as paths, a pandas DataFrame or a MovingPandas collection,"
            f" not as {type(reports).__name__}"
        )
    return _in_degrees(reports)


def _points(trajectory: Any) -> pd.DataFrame:
    """Its own id, time and place stand for any that its columns still hold."""
    points = _in_degrees(trajectory.to_point_gdf(return_orig_tz=True))
    if points.geometry.isna().all():  # it was made from two columns, and has not needed them yet
        trajectory = trajectory.copy()
        trajectory.populate_geometry_column()
        points = _in_degrees(trajectory.df.set_axis(points.index))
    own = {
        "id": trajectory.id,
        "time": points.index,
        "lon": points.geometry.x,
        "lat": points.geometry.y,
    }
    names = [
        name for name in points if isinstance(name, str) and name != trajectory.get_traj_id_col()
    ]
    said = {name: points[name] for _, name in described_by(names, {""}, is_aircraft=True)}
    return pd.DataFrame(said | own)


def _in_degrees(frame: Any) -> Any:
    crs = frame.crs if getattr(frame, "active_geometry_name", None) in frame.columns else None
    return frame.to_crs(4326) if crs else frame


def given_settings(settings: Mapping[str, Any], scratch: Path) -> dict[str, object]:
    """By flag, with those of `config` beneath. A table that is given as a frame goes to a file."""
    given = {key.replace("_", "-"): value for key, value in settings.items() if value is not None}
    for flag in _TABLES:
        if isinstance(table := given.get(flag), pd.DataFrame):
            given[flag] = _saved(_in_degrees(table), scratch / flag, is_drawn=flag != "objects")
    config = given.pop("config", None)
    return {**(read_settings_file(Path(config)) if config else {}), **given}


def _saved(table: Any, stem: Path, is_drawn: bool) -> Path:
    if is_drawn and hasattr(table, "to_crs"):
        (path := stem.with_suffix(".geojson")).write_text(table.to_json(default=str), "utf-8")
        return path
    if any(name is not None and name not in table for name in table.index.names):
        table = table.reset_index()
    texts = pd.DataFrame(table).astype("string").rename(columns=str)
    texts.to_parquet(path := stem.with_suffix(".parquet"), index=False)
    return path


def time_of(name: str, moment: str | date | float | None) -> int | None:
    if moment is None:
        return None
    try:
        return parse_time(moment.isoformat() if isinstance(moment, date) else str(moment))
    except ValueError as error:
        raise UserError(f"{name}={moment!r}: {error}") from None
