"""The lines of `tracks.jsonl`: what a map needs, in columns, thinned for large fleets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from flink_job.clusters.scene import Slice
from flink_job.kernels import I32, U64, Bools
from flink_job.objects.attributes import Attributes, Objects, is_known
from flink_job.output.json_text import id_list, quoted_ids
from flink_job.settings import Settings
from flink_job.stages.forecast import Forecast
from flink_job.stages.observe import Observed
from flink_job.tracks.latest import MAX_OBJECTS, Latest
from flink_job.tracks.reports import Texts
from flink_job.units import format_time

MAX_PATH_POINTS = 16_000
MAX_TOGETHER = 200  # clusters of one type
_DECIMALS = 5  # about a metre
_LEAST_MOVE = 5e-4  # degrees, about 50 m: a shorter path is that of an object at rest


def observed_track_line(observed: Observed, names: Texts, settings: Settings) -> bytes:
    current, scene = observed.slice, observed.slice.after
    known = ~np.isnan(scene.positions.lon)
    heard = sum(part.live_objects for part in observed.parts)
    if not (heard or known.any()):
        return b""
    shown = _thinned(known, scene.digests, MAX_OBJECTS)
    positions = scene.positions.pick(shown)
    return _line(
        issued=None,
        time=format_time(current.time_ms),
        total=known.sum(),
        ids=_ids(names, shown),
        lon=positions.lon.round(_DECIMALS),
        lat=positions.lat.round(_DECIMALS),
        stopped=np.flatnonzero(positions.stopped(settings)),
        **_described(scene.attributes.take(shown)),
        together=list(_together(current, names, settings)),
        latest=_latest(observed, heard),
    )


def _together(current: Slice, names: Texts, settings: Settings) -> Iterator[dict[str, Any]]:
    """The live clusters. Of too many, the largest, and only one for each first member."""
    for each in current.by_type:
        clusters = each.after.clusters
        sizes = np.diff(clusters.offsets)
        chosen = np.flatnonzero(sizes <= MAX_OBJECTS)
        if len(chosen) > MAX_TOGETHER or sizes.sum() > MAX_OBJECTS:
            chosen = chosen[np.argsort(-sizes[chosen], kind="stable")[: 100 * MAX_TOGETHER]]
            _, firsts = np.unique(clusters.members[clusters.offsets[chosen]], return_index=True)
            chosen = chosen[np.sort(firsts)[:MAX_TOGETHER]]
            chosen = chosen[np.cumsum(sizes[chosen]) <= MAX_OBJECTS]
        for k in chosen.tolist():
            yield {
                "id": f"c{each.after.line[k]:016x}",
                "type": each.type,
                "members": _ids(names, clusters.members_of(k)),
                "start": format_time(current.time_ms - int(clusters.age[k]) * settings.step_ms),
            }


def _latest(observed: Observed, heard: int) -> dict[str, Any]:
    ids, values = Latest.joined([part.latest for part in observed.parts])
    time_ms, lon, lat, speed_mps, course = values.T.copy()
    scene = observed.slice.after
    return {
        "time": format_time(observed.now_ms),
        "total": heard,
        "ids": list(map(bytes.decode, ids.tolist())),
        "age_s": ((observed.now_ms - time_ms) // 1000).astype(np.int64),
        "lon": lon.round(_DECIMALS),
        "lat": lat.round(_DECIMALS),
        "speed_mps": speed_mps.round(1),
        "course": course.round() % 360,
        **_described(Objects(scene.ids, scene.attributes).of(ids)),
    }


def predicted_track_line(forecast: Forecast, names: Texts, settings: Settings) -> bytes:
    """Paths from the issue time to the horizon. If room is short, members of clusters get it."""
    scene, points = forecast.scene, settings.horizon_slices + 1
    in_cluster = np.zeros(len(scene.ids), np.bool_)
    for each in forecast.clusters:
        in_cluster[each.named.clusters.members] = True
    lon, lat = forecast.predicted.positions[:2]
    moves = np.ptp(lon[-points:], axis=0) + np.ptp(lat[-points:], axis=0) > _LEAST_MOVE

    def paths(wanted: Bools, most: int, decimals: int) -> dict[str, Any]:
        shown = _thinned(wanted, scene.digests, most)
        lons, lats = (
            np.vstack((final[shown], later[:, shown]))[-points:].T.round(decimals).copy()
            for final, later in zip(scene.positions[:2], (lon, lat), strict=True)
        )
        described = _described(scene.attributes.take(shown))
        return {
            "total": wanted.sum(),
            "ids": _ids(names, shown),
            "lon": lons,
            "lat": lats,
        } | described

    members = paths(in_cluster, room := MAX_PATH_POINTS // points, _DECIMALS)
    others = paths(moves & ~in_cluster, room - len(members["lon"]), _DECIMALS - 1)
    issued = format_time(forecast.issued_ms)
    return _line(issued=issued, time=issued, **members, others=others)


def _ids(names: Texts, objects: I32) -> orjson.Fragment:
    return orjson.Fragment(id_list(names, objects).tobytes())


def _described(attributes: Attributes) -> dict[str, orjson.Fragment]:
    """Each list only if it says something of an object."""
    return {
        field: _ids(quoted_ids(texts), np.arange(len(texts), dtype=np.int32))
        for field, texts in (("names", attributes.name), ("kinds", attributes.kind))
        if len(texts) and is_known(texts).any()
    }


def _thinned(wanted: Bools, digests: U64, most: int) -> I32:
    """The lowest digests stay, so that much the same objects are shown from line to line."""
    objects = np.flatnonzero(wanted).astype(np.int32)
    if len(objects) > most:
        objects = np.sort(objects[np.argpartition(digests[objects], most)[:most]])
    return objects


def _line(**fields: object) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
