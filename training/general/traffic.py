"""Traffic to learn from: real tracks played in many ways, and invented cities and waters."""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from flink_job.geometry import EARTH_RADIUS_M
from flink_job.kernels import F64, I64

DAY_S = 86_400
_DEGREE_M = math.radians(EARTH_RADIUS_M)
_BREAK_S = 360


class Traffic(NamedTuple):
    """Sorted by object, then time."""

    object: I64
    time_s: F64
    lon: F64
    lat: F64

    def take(self, rows: np.ndarray) -> "Traffic":
        return Traffic._make(column[rows] for column in self)

    def in_order(self) -> "Traffic":
        return self.take(np.lexsort((self.time_s, self.object)))

    def of_some(self, share: float, random: np.random.Generator) -> "Traffic":
        return self.take((random.random(self.object.max() + 1) < share)[self.object])

    def with_days_shuffled(self, random: np.random.Generator) -> "Traffic":
        """So that each day is met with few and with many days behind it."""
        since_s = self.time_s.min()
        day = ((self.time_s - since_s) // DAY_S).astype(np.int64)
        moved = random.permutation(day.max() + 1)[day] - day + random.integers(7)
        return self._replace(time_s=self.time_s + moved * DAY_S).in_order()

    def as_strangers(self) -> "Traffic":
        """Every trip by an object that was never seen before."""
        return self._replace(object=np.cumsum(self._trip_starts()))

    def scaled(self, size: float, duration: float) -> "Traffic":
        """A negative size mirrors it too."""
        lon, lat, since_s = np.median(self.lon), np.median(self.lat), self.time_s.min()
        return Traffic(
            self.object,
            since_s + (self.time_s - since_s) * duration,
            lon + (self.lon - lon) * size,
            lat + (self.lat - lat) * abs(size),
        )

    def thinned(self, every_s: float, random: np.random.Generator) -> "Traffic":
        phase = random.random(self.object.max() + 1)[self.object]
        period = np.floor(self.time_s / every_s + phase)
        return self.take(self._trip_starts() | (np.diff(period, prepend=-1) != 0))

    def filled_in(self, every_s: float) -> "Traffic":
        """As if it reported this often, on smooth curves through its reports."""
        parts = []
        for rows in np.split(np.arange(len(self.lon)), np.flatnonzero(self._trip_starts())[1:]):
            trip = self.take(rows[np.diff(self.time_s[rows], prepend=-np.inf) > 5])
            if len(trip.lon) > 3:
                times_s = np.arange(trip.time_s[0], trip.time_s[-1], every_s)
                lon, lat = CubicSpline(trip.time_s, np.column_stack(trip[2:]))(times_s).T
                parts.append((np.full(len(lon), trip.object[0]), times_s, lon, lat))
        return Traffic._make(map(np.concatenate, zip(*parts, strict=True)))

    def blurred(self, error_m: float, random: np.random.Generator) -> "Traffic":
        east, north = random.standard_t(4, (2, len(self.lon))) * error_m / _DEGREE_M
        east /= np.cos(np.radians(self.lat))
        return self._replace(lon=self.lon + east, lat=self.lat + north)

    def _trip_starts(self) -> np.ndarray:
        other = np.diff(self.object, prepend=-1) != 0
        return other | (np.diff(self.time_s, prepend=0) > _BREAK_S)


def invented_city(
    vehicles: int, hours: float, every_s: float, random: np.random.Generator
) -> Traffic:
    """Trips on a grid of streets, with red lights and halts. Some go to the same few places."""
    streets = random.integers(15, 50)
    crossings_m = np.cumsum(random.uniform(0.4, 1.6, (2, streets)) * random.uniform(200, 600), 1)
    turn, habit = np.exp(2j * np.pi * random.random()), random.random()
    main = random.random((2, streets)) < 0.25
    usual_mps, parts = random.uniform(5, 13), []
    for vehicle in range(vehicles):
        haunts = random.integers(streets, size=(3, 2))
        speed_mps = usual_mps * random.lognormal(0, 0.25) if random.random() < 0.85 else 1.4
        at, times_s, corners = haunts[0].copy(), [0.0], [haunts[0].copy()]
        while times_s[-1] < hours * 3600:
            goal = random.integers(streets, size=2)
            goal = haunts[random.integers(3)] if random.random() < habit else goal
            axis, pace = random.integers(2), speed_mps * random.lognormal(0, 0.2)
            while (at != goal).any():
                on_main, meets_main = main[1 - axis, at[1 - axis]], main[axis, at[axis]]
                turns = random.random() < (0.03 + 0.2 * meets_main if on_main else 0.1 + meets_main)
                if at[axis] == goal[axis] or (turns and at[1 - axis] != goal[1 - axis]):
                    axis = 1 - axis
                before_m = crossings_m[axis, at[axis]]
                at[axis] += np.sign(goal[axis] - at[axis])
                quick = (1.3 if main[1 - axis, at[1 - axis]] else 0.8) * random.lognormal(0, 0.2)
                times_s.append(
                    times_s[-1] + abs(crossings_m[axis, at[axis]] - before_m) / pace / quick
                )
                times_s.append(times_s[-1] + (random.random() < 0.25) * random.exponential(40))
                corners += [at.copy(), at.copy()]
            times_s.append(times_s[-1] + random.lognormal(5, 1.3))
            corners.append(at.copy())
        east, north = np.transpose(corners)
        gaps_s = random.lognormal(0, 0.2, int(hours * 9000 / every_s))
        gaps_s *= every_s * random.lognormal(0, 0.3)
        heard_s = np.cumsum(gaps_s)[np.cumsum(gaps_s) < hours * 3600]
        way_m = (crossings_m[0, east] + 1j * crossings_m[1, north]) * turn
        place = np.interp(heard_s, times_s, way_m) / _DEGREE_M
        parts.append((np.full(len(place), vehicle), 1.6e9 + heard_s, 10 + place.real, place.imag))
    return Traffic._make(map(np.concatenate, zip(*parts, strict=True)))


def invented_waters(
    vessels: int, hours: float, every_s: float, random: np.random.Generator
) -> Traffic:
    """Ships on a few lanes, from straight ones to winding rivers. Some brake and lie still."""
    bends, parts = random.lognormal(-1, 1), []
    lanes = []
    for _ in range(random.integers(1, 12)):
        turns = random.normal(0, bends, 40) * (random.random(40) < random.uniform(0.1, 1))
        courses = np.convolve(turns.clip(-1.5, 1.5).cumsum().repeat(10), np.ones(5) / 5, "valid")
        lane_m = np.cumsum(100 * np.exp(1j * (courses + random.uniform(0, 7))))
        lanes.append(lane_m - lane_m.mean() + complex(*random.normal(0, 6000, 2)))
    for vessel in range(vessels):
        lane_m = lanes[random.integers(len(lanes))][:: random.choice([-1, 1])]
        times_s = np.arange(0, 3 * 3600, every_s * random.lognormal(0, 0.2))
        drift = np.cumsum(random.normal(0, random.uniform(0, 0.002) * every_s**0.5, len(times_s)))
        speed_mps = random.uniform(2, 10) * np.exp(drift)
        if random.random() < 0.4:
            stop_s, braking_s = random.uniform(1200, 5000), random.uniform(120, 1200)
            until_s = stop_s + random.uniform(600, 4000)
            speed_mps *= (np.maximum(stop_s - times_s, times_s - until_s) / braking_s).clip(0, 1)
        way = np.cumsum(speed_mps * np.diff(times_s, prepend=0)) / 100
        times_s, way = times_s[way < len(lane_m) - 1], way[way < len(lane_m) - 1]
        aside_m = complex(*random.normal(0, 20 / (bends + 0.05), 2))
        place = (np.interp(way, np.arange(len(lane_m)), lane_m) + aside_m) / _DEGREE_M
        times_s += 1.6e9 + random.uniform(0, hours * 3600)
        parts.append((np.full(len(place), vessel), times_s, 10 + place.real, place.imag))
    return Traffic._make(map(np.concatenate, zip(*parts, strict=True)))
