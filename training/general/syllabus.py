"""The streams that the network learns from: many places, memories, speeds and report rates."""

from typing import NamedTuple

import numpy as np

from flink_job.settings import Settings

from .lessons import Lessons, lessons_of
from .traffic import Traffic, invented_city, invented_waters

_MEMORIES = ("0d", "1h", "6h", "1d", "30d", "30d")


class Sources(NamedTuple):
    harbour: Traffic  # days of one place
    coast: Traffic  # one day of many places


def stream_lessons(sources: Sources, examples: int, number: int) -> Lessons:
    """From the stream of this number. Each twelve hold every kind."""
    random = np.random.default_rng((0, number))
    kind, given = number % 12, {"memory": random.choice(_MEMORIES), "max-gap": "12min"}
    mirror = random.choice([-1, 1])
    if kind < 4:  # with its timetables intact
        traffic = sources.harbour.with_days_shuffled(random)
        traffic = traffic.scaled(mirror * random.lognormal(0, 0.15), 1)
        given["memory"] = "30d"
    elif kind < 6:
        traffic = sources.harbour.with_days_shuffled(random).of_some(random.uniform(0.4, 1), random)
        traffic = traffic.as_strangers() if random.random() < 0.4 else traffic
        duration = random.choice([1, random.lognormal(0, 0.6)])
        traffic = _reported(traffic, random).scaled(mirror * random.lognormal(0, 0.9), duration)
    elif kind < 9:
        traffic = _reported(sources.coast.of_some(random.uniform(0.4, 1), random), random)
        traffic = traffic.scaled(mirror * random.uniform(0.5, 1.3), random.lognormal(-0.1, 0.4))
        given["memory"] = random.choice([given["memory"], "30d"])
    elif kind == 9:
        traffic = invented_waters(int(random.integers(50, 300)), 48, random.uniform(8, 60), random)
        traffic = traffic.blurred(random.uniform(0, 4), random)
    elif kind == 10:
        traffic = invented_city(int(random.integers(300, 1200)), 3, random.uniform(40, 400), random)
        traffic = traffic.blurred(random.uniform(3, 15), random)
    else:
        traffic = invented_city(int(random.integers(5, 40)), 48, random.uniform(5, 40), random)
        traffic = traffic.blurred(random.uniform(1, 8), random)
    settings = Settings.parse(given | {"max-speed": "1000kn", "memory-size": 5_000_000})
    return lessons_of(traffic, settings, examples, random)


def _reported(traffic: Traffic, random: np.random.Generator) -> Traffic:
    """More often, less often, or as it was."""
    match random.integers(4):
        case 0 | 1:
            return traffic.filled_in(random.uniform(8, 30)).blurred(random.uniform(1, 5), random)
        case 2:
            return traffic.thinned(random.uniform(120, 300), random)
    return traffic
