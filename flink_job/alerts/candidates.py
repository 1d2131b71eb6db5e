"""The new groups that a forecast makes worth a thought, each with the evidence for it."""

import numpy as np

from flink_job.alerts import traits as trait
from flink_job.alerts.futures import (
    FUTURES,
    Paths,
    Rules,
    apart_m,
    drawn_groups,
    pairs_in_reach,
    paths_of,
)
from flink_job.alerts.groups import ARRIVAL_WINDOW_MS, Groups, alike_ms, off_berths, ranges
from flink_job.alerts.meetings import meetings
from flink_job.alerts.sets import BEST_PATH, Sets, Votes, vote
from flink_job.arrays import offsets_of
from flink_job.clusters.scene import Scene
from flink_job.geometry import lon_lat
from flink_job.kernels import F64, U8, kernel
from flink_job.objects.choice import TAKES_PART, roles_of
from flink_job.settings import Settings
from flink_job.tracks.alignment import Positions

# Beyond these, futures would cost more than the forecast. Only the best path counts then.
MAX_OBJECTS, PAIRS_PER_OBJECT = 50_000, 12
_MIN_FUTURES = 3
_SEEKING_MPS = 10.0
_LEAST_RANGE = 0.15  # of the lead, on either side of the start
_NO_ROLES = np.empty(0, np.uint8)


def candidates(
    on_best_path: Groups,
    scene: Scene,
    predicted: tuple[Positions, U8, U8],
    issued_ms: int,
    settings: Settings,
) -> Groups:
    """`scene` is the forecast's last. `predicted` has positions, `miss` and `going`."""
    if settings.min_size > 2 and "connected" not in settings.types:
        return on_best_path  # a future's groups are connected ones, which need not be cliques
    roles = roles_of(scene.attributes.kind, len(scene.ids), settings)
    moves = predicted[0].moving(settings).any(axis=0)  # others are there only for `--positions`
    objects = np.flatnonzero(moves if roles is None else moves & (roles & TAKES_PART > 0))
    if not settings.min_size <= len(objects) <= MAX_OBJECTS or not settings.lag_slices:
        return on_best_path
    step_ms, first = settings.step_ms, max(settings.lag_slices - settings.min_age - 2, 0)
    paths, now = paths_of(*predicted, first, objects), settings.lag_slices - 1 - first
    # Objects of two sides seek each other out, whatever their own paths say.
    seeking = settings.between is not None and settings.min_size == 2
    reach_m = settings.distance_m + seeking * _SEEKING_MPS * settings.horizon_ms / 1000
    pairs, complete = pairs_in_reach(paths, reach_m, PAIRS_PER_OBJECT * len(objects) + 3000)
    if seeking and not complete:
        pairs, complete = pairs_in_reach(
            paths, float(settings.distance_m), PAIRS_PER_OBJECT * len(objects)
        )
    if not (complete and len(pairs)):
        return on_best_path
    rules = Rules(
        float(settings.distance_m),
        settings.min_size,
        settings.min_age,
        float(settings.min_speed_mps),
        float(settings.speed_ceiling_mps or np.inf),
        step_ms / 1000,
        now,
    )
    ids, zero_ms = scene.ids[objects], issued_ms - now * step_ms
    sides = roles[objects] if roles is not None and settings.between else _NO_ROLES
    arrived = scene.under_way_ms[objects] >= issued_ms - ARRIVAL_WINDOW_MS
    arrived |= not settings.arrival_speed_mps
    parts = [
        Sets(
            on_best_path.sizes,
            ids.searchsorted(on_best_path.members).astype(np.int32),
            (on_best_path.start_ms - zero_ms) // step_ms,
            np.full(len(on_best_path.sizes), BEST_PATH),
        )
    ]
    approaches = np.empty((0, 2))
    if settings.min_size == 2:
        close, approaches = meetings(paths, pairs, rules, arrived, sides)
        parts.append(close)
    # The same lots at every step, so that a candidate's support does not flicker.
    sets = Sets.joined(
        [*parts, drawn_groups(paths, pairs, rules, scene.digests[objects], arrived, sides)]
    )
    if not len(sets.sizes):
        return on_best_path
    votes = vote(sets, len(objects), alike_ms(settings) // step_ms)
    rows = _traits(sets, votes, paths, now, len(on_best_path.sizes), approaches)
    rows[:, trait.TIMES] = zero_ms + rows[:, trait.TIMES] * step_ms
    kept = (votes.futures >= _MIN_FUTURES) | (votes.best_path >= 0) | (votes.meeting >= 0)
    leader = votes.leader[kept]
    members = sets.members[ranges(offsets_of(sets.sizes)[leader], sets.sizes[leader])]
    return off_berths(Groups(sets.sizes[leader], ids[members], rows[kept]), scene.berths, settings)


@kernel
def _traits(
    sets: Sets, votes: Votes, paths: Paths, now: int, first_meeting: int, approaches: F64
) -> F64:
    """With times in slices."""
    rows, offsets = np.zeros((len(votes.leader), trait.TRAITS)), offsets_of(sets.sizes)
    for k, leader in enumerate(votes.leader):
        row, size = rows[k], sets.sizes[leader]
        row[trait.EARLIEST_MS], row[trait.START_MS], row[trait.LATEST_MS] = votes.start[k]
        unsure = np.ceil(max(row[trait.START_MS] - now, 0) * _LEAST_RANGE)
        row[trait.EARLIEST_MS] = min(row[trait.EARLIEST_MS], row[trait.START_MS] - unsure)
        row[trait.LATEST_MS] = max(row[trait.LATEST_MS], row[trait.START_MS] + unsure)
        row[trait.END_MS], row[trait.SIZE] = row[trait.START_MS], size
        row[trait.SUPPORT], row[trait.EXACTLY] = (
            votes.futures[k] / FUTURES,
            votes.exactly[k] / FUTURES,
        )
        row[trait.ON_BEST_PATH], row[trait.DRAWN] = votes.best_path[k] >= 0, 1
        if votes.meeting[k] >= 0:
            row[trait.CLOSENESS], row[trait.CLOSING] = approaches[votes.meeting[k] - first_meeting]
        x = y = z = 0.0
        row[trait.SLOWEST_MPS] = np.inf
        for i in sets.members[offsets[leader] : offsets[leader] + size]:
            at = max(int(row[trait.START_MS]), 0)
            while at + 1 < len(paths.going) and np.isnan(paths.speed_mps[at, i]):
                at += 1
            x, y, z = (
                x + paths.xyz_m[at, i, 0],
                y + paths.xyz_m[at, i, 1],
                z + paths.xyz_m[at, i, 2],
            )
            row[trait.MISS_M] += paths.miss_m[at, i] / size
            apart = apart_m(paths.xyz_m, now, i, sets.members[offsets[leader]])
            row[trait.APART_M] = max(row[trait.APART_M], apart if apart > 0 else 0)
            speed_mps = paths.speed_mps[now, i] if paths.speed_mps[now, i] > 0 else 0
            row[trait.SLOWEST_MPS] = min(row[trait.SLOWEST_MPS], speed_mps)
            row[trait.FASTEST_MPS] = max(row[trait.FASTEST_MPS], speed_mps)
        row[trait.LON], row[trait.LAT] = lon_lat((x, y, z))
    return rows
