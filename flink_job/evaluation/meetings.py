"""A user's own list of meetings, and the plain rule that alerts should beat on it."""

import re

import numpy as np
from scipy.spatial import KDTree

from flink_job.alerts.futures import has_both_sides
from flink_job.errors import UserError
from flink_job.evaluation.warnings import Happening, Notice
from flink_job.geometry import EARTH_RADIUS_M, frame_at, to_frame, unit_vector
from flink_job.lists import Listing
from flink_job.objects.attributes import Objects
from flink_job.objects.choice import ONE_SIDE, TAKES_PART, roles_of
from flink_job.predictors.base import Cases, recent_legs
from flink_job.settings import Settings
from flink_job.stages.engine import Engine, Step
from flink_job.units import KNOT_MPS, parse_time

_MEET_S, _REST_MS = 900, 30 * 60_000
_BOAT_MPS, _SHIP_MPS = 4 * KNOT_MPS, 2 * KNOT_MPS


def read_meetings(path: str, settings: Settings) -> list[Happening]:
    """Rows with `a` and `b`, or `members`; `start`; and perhaps `end`."""
    listing = Listing.read("events", path, settings.encoding)
    pair = [listing.name_of(f"{x}|(id|mmsi|vessel)({x}|{n})") for x, n in ("a1", "b2")]
    start, end = (listing.name_of(f"{each}(time|utc)?") for each in ("start", "end"))
    members = pair if all(pair) else [listing.name_of("members")]
    if not (start and all(members)):
        raise listing.lacks("start" if all(members) else "a and b, or members")
    columns = (listing.texts(str(name)).to_pylist() for name in (start, end or start, *members))
    meetings = []
    for row, (begins, ends, *names) in enumerate(zip(*columns, strict=True), 1):
        if not (begins or any(names)):
            continue
        names = names if len(names) > 1 else re.split(r"[\s,;|]+", names[0].strip())
        ids = frozenset(_as_read(name.strip("'")).encode() for name in names if name)
        try:
            if len(ids) < 2:
                raise ValueError("a meeting needs two members")
            meetings.append(Happening(parse_time(begins), parse_time(ends or begins), ids))
        except ValueError as error:
            raise UserError(f"{listing.source}, row {row}: {error}") from None
    return meetings


def _as_read(name: str) -> str:
    """A spreadsheet may have saved an MMSI as a number."""
    return name.removesuffix(".0") if re.fullmatch(r"\d+\.0", name) else name


class PlainRule:
    """One above 4 kn and another above 2 kn close so as to meet within 15 minutes.

    With `--between`, the first is of the first side. A pair gets one alert per half hour.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._latest_ms = engine, dict[frozenset[bytes], int]()
        self.alerts: list[Notice] = []

    def add(self, step: Step) -> None:
        if not step.forecast:
            return
        (settings, zones), now_ms, scene = (
            self._engine.rules,
            step.observed.now_ms,
            step.forecast.scene,
        )
        ids, last, points = Cases.latest(self._engine.tracks)
        kinds = Objects(scene.ids, scene.attributes).of(ids).kind
        roles = roles_of(kinds, len(ids), settings)
        roles = np.full(len(ids), TAKES_PART, np.uint8) if roles is None else roles
        legs = recent_legs(points, last, 1)[:, 0]
        velocity = (legs[:, 0] + 1j * legs[:, 1]) / legs[:, 2].clip(1e-3)
        moving = np.flatnonzero((abs(velocity) > _SHIP_MPS) & (roles & TAKES_PART > 0))
        if len(moving) < 2:
            return
        lon, lat = points.lon[last], points.lat[last]
        places = [unit_vector(lon[i], lat[i]) for i in moving]
        reach = 2 * abs(velocity[moving]).max() * _MEET_S / EARTH_RADIUS_M
        for pair in moving[KDTree(places).query_pairs(reach, output_type="ndarray")].astype(
            np.int32
        ):
            i, j = pair
            boats = pair[roles[pair] & ONE_SIDE > 0] if settings.between else pair
            if settings.between and not has_both_sides(pair, roles):
                continue
            offset = complex(*to_frame(frame_at(lon[i], lat[i]), lon[j], lat[j]))
            closing = -((velocity[j] - velocity[i]) * offset.conjugate()).real
            members = frozenset(ids[pair].tolist())
            if (
                (abs(velocity[boats]) > _BOAT_MPS).any()
                and abs(offset) ** 2 < closing * _MEET_S
                and now_ms >= self._latest_ms.get(members, now_ms - _REST_MS) + _REST_MS
                and not zones.forbid(lon[pair], lat[pair]).all()
            ):
                self._latest_ms[members] = now_ms
                self.alerts.append(Notice(now_ms, members, []))
