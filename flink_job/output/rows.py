"""The results of the stages as rows, with the fields of each output. Times are datetimes."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from flink_job.alerts.reasons import reasons
from flink_job.alerts.traits import EARLIEST_MS, LAT, LATEST_MS, LON
from flink_job.clusters.extent import extents
from flink_job.clusters.identity import Named
from flink_job.clusters.scene import Scene, Slice
from flink_job.clusters.transitions import Event
from flink_job.kernels import I64
from flink_job.output.event_table import event_rows
from flink_job.settings import Settings
from flink_job.stages.alert import AlertChanges
from flink_job.stages.engine import Step
from flink_job.stages.forecast import Forecast
from flink_job.stages.observe import Cause, Observed
from flink_job.tracks.reports import NO_TIME, Reason, Rejects
from flink_job.units import datetime_of

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row]]  # each with the name of its output

_time = functools.lru_cache(4096)(datetime_of)
_EVENTS = [event.name.lower() for event in Event]


def rows_of(steps: Iterable[Step], settings: Settings) -> defaultdict[str, list[Row]]:
    """By output, in the order of its file."""
    rows = defaultdict(list)
    for observed, forecast, changes, events in steps:
        ahead = _forecast_rows(forecast, settings) if forecast else ()
        for output, row in chain(_observed_rows(observed, settings), ahead):
            rows[output].append(row)
        rows["alerts"] += alert_rows(changes) if changes else ()
        rows["events"] += event_rows(events) if events else ()
    rows["transitions"].sort(key=lambda row: (row["issued"] or row["time"], bool(row["issued"])))
    return rows


def alert_rows(changes: AlertChanges) -> Iterator[Row]:
    for status, alerts, shown in changes.by_status():
        members, ends = list(map(bytes.decode, shown.members.tolist())), np.cumsum(shown.sizes)
        lead_s = (shown.start_ms - alerts.raised_ms) // 1000
        centres = shown.traits[:, [LON, LAT]].round(6)
        ranges_ms = shown.traits[:, [EARLIEST_MS, LATEST_MS]].astype(np.int64)
        columns = (alerts.ids, shown.sizes, ends, shown.start_ms, ranges_ms, centres, lead_s)
        for why, (digest, size, end, start_ms, range_ms, centre, lead, chance) in zip(
            reasons(alerts.said, alerts.raised_ms),
            zip(*(column.tolist() for column in (*columns, alerts.probability)), strict=True),
            strict=True,
        ):
            yield {
                "id": f"a{digest:016x}",
                "issued": _time(changes.now_ms),
                "status": status,
                "members": members[end - size : end],
                "start": _time(start_ms),
                "start_earliest": _time(range_ms[0]),
                "start_latest": _time(range_ms[1]),
                "centre": centre,
                "lead_s": lead,
                "probability": chance,
                "why": why,
            }


def reject_rows(rejects: Rejects) -> Iterator[Row]:
    text, offsets = rejects.raw.data.tobytes(), rejects.raw.offsets.tolist()
    for k, time_ms in enumerate(rejects.time_ms.tolist()):
        reason, report = Reason(rejects.reason[k]).name.lower(), text[offsets[k] : offsets[k + 1]]
        time = None if time_ms == NO_TIME else _time(time_ms)
        yield {"reason": reason, "time": time, "report": report.decode()}


def _observed_rows(observed: Observed, settings: Settings) -> Rows:
    current, end_ms = observed.slice, observed.slice.time_ms - settings.step_ms
    for each in current.by_type:
        if len(ended := each.ended):
            rows = _clusters(each.type, each.before, ended, current.before, end_ms, settings)
            for row, cause in zip(rows, observed.causes(each, settings).tolist(), strict=True):
                yield "clusters", row | {"cause": Cause(cause).name.lower()}
    if not observed.past_input:
        yield from _transitions(None, current, settings)
    if rejects := observed.rejects:
        yield from (("rejects", row) for row in reject_rows(rejects))


def _forecast_rows(forecast: Forecast, settings: Settings) -> Rows:
    issued = _time(forecast.issued_ms)
    for kind, named, chosen, scene, end_ms, _, chances in forecast.clusters:
        rows = _clusters(kind, named, chosen, scene, end_ms, settings)
        for row, chance in zip(rows, chances.tolist(), strict=True):
            yield "forecasts", {"issued": issued, **row, "probability": chance}
    for current in forecast.slices:
        yield from _transitions(issued, current, settings)
        if settings.positions:
            known = ~np.isnan(current.after.positions.lon)
            places = (axis[known].round(6).tolist() for axis in current.after.positions[:2])
            for name, lon, lat in zip(current.after.ids[known].tolist(), *places, strict=True):
                row = {"issued": issued, "id": name.decode(), "time": _time(current.time_ms)}
                yield "positions", row | {"lon": lon, "lat": lat}


def _clusters(
    kind: str, named: Named, chosen: I64, scene: Scene, end_ms: int, settings: Settings
) -> Iterator[Row]:
    figures = extents(scene.positions, named.clusters, chosen).tolist()
    for k, (lon, lat, *bounds, speed_mps) in zip(chosen.tolist(), figures, strict=True):
        yield {
            "type": kind,
            **_described(named, k, scene),
            "start": _time(end_ms - int(named.clusters.age[k]) * settings.step_ms),
            "end": _time(end_ms),
            "centre": [lon, lat],
            "bounds": bounds,
            "speed_mps": speed_mps,
            "crowded": bool(scene.crowded[named.clusters.members_of(k)[0]]),
        }


def _transitions(issued: Any, current: Slice, settings: Settings) -> Rows:
    for each in current.detailed(settings):
        if not len(events := each.events(settings.survivals)):
            continue
        olds, old_centres = _side(each.before, events[:, 1], current.before)
        news, new_centres = _side(each.after, events[:, 2], current.after)
        row, splitting = Row(), -1
        for event, old, new in events.tolist():
            if event == Event.SPLIT and old == splitting:
                row["after"] += news[new]
                continue
            splitting = old if event == Event.SPLIT else -1
            row = {
                "issued": issued,
                "time": _time(current.time_ms),
                "type": each.type,
                "event": _EVENTS[event],
                "before": [*olds[old]],
                "after": [*news[new]],
                "centre": old_centres[old] if splitting >= 0 or new < 0 else new_centres[new],
            }
            yield "transitions", row


def _side(named: Named, wanted: np.ndarray, scene: Scene) -> tuple[dict, dict]:
    """By cluster, or -1 for none: a list of its id and members, and its centre."""
    chosen = sorted(set(wanted.tolist()) - {-1})
    centres = extents(scene.positions, named.clusters, np.array(chosen, np.int64))[:, :2].tolist()
    described = {k: [_described(named, k, scene)] for k in chosen}
    return described | {-1: []}, dict(zip(chosen, centres, strict=True))


def _described(named: Named, k: int, scene: Scene) -> Row:
    name = f"c{named.line[k]:016x}" if named.line[k] else f"p{named.digest[k]:016x}"
    members = scene.ids[named.clusters.members_of(k)].tolist()
    return {"id": name, "members": list(map(bytes.decode, members))}
