"""The lines of `tracks.jsonl`: what a map needs, in columns, thinned for large fleets."""

import numpy as np
import orjson

from flink_job.clusters.scene import Slice
from flink_job.kernels import I32, U64, Bools
from flink_job.output.json_text import id_list
from flink_job.settings import Settings
from flink_job.stages.forecast import Forecast
from flink_job.tracks.reports import Texts
from flink_job.units import format_time

MAX_OBJECTS = 5000
MAX_PATH_POINTS = 16_000
_DECIMALS = 5  # about a metre


def observed_track_line(current: Slice, names: Texts, settings: Settings) -> bytes:
    scene = current.after
    known = ~np.isnan(scene.positions.lon)
    if not known.any():
        return b""
    shown = _thinned(known, scene.digests, MAX_OBJECTS)
    positions = scene.positions.pick(shown)
    return _line(
        issued=None,
        time=format_time(current.time_ms),
        total=known.sum(),
        ids=orjson.Fragment(id_list(names, shown).tobytes()),
        lon=positions.lon.round(_DECIMALS),
        lat=positions.lat.round(_DECIMALS),
        stopped=np.flatnonzero(positions.stopped(settings)),
    )


def predicted_track_line(forecast: Forecast, names: Texts, settings: Settings) -> bytes:
    """Paths from the issue time to the horizon."""
    in_cluster = np.zeros(len(forecast.scene.ids), np.bool_)
    for each in forecast.clusters:
        in_cluster[each.named.clusters.members] = True
    if not in_cluster.any():
        return b""
    points = settings.horizon_slices + 1
    shown = _thinned(in_cluster, forecast.scene.digests, MAX_PATH_POINTS // points)
    lon, lat = (
        np.vstack((final[shown], later[:, shown]))[-points:].T.round(_DECIMALS).copy()
        for final, later in zip(
            forecast.scene.positions[:2], forecast.predicted.positions[:2], strict=True
        )
    )
    issued = format_time(forecast.issued_ms)
    ids = orjson.Fragment(id_list(names, shown).tobytes())
    return _line(issued=issued, time=issued, total=in_cluster.sum(), ids=ids, lon=lon, lat=lat)


def _thinned(wanted: Bools, digests: U64, most: int) -> I32:
    """The lowest digests stay, so that much the same objects are shown from line to line."""
    objects = np.flatnonzero(wanted).astype(np.int32)
    if len(objects) > most:
        objects = np.sort(objects[np.argpartition(digests[objects], most)[:most]])
    return objects


def _line(**fields: object) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
