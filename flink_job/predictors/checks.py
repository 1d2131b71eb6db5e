"""`auto` checks its network against the stream, and leans on plain motion where that does better.

Some forecasts of each step wait until their objects have got there. Each mix of the network, dead
reckoning, `kinematic` and standing still is then charged its error, and the mixes that have erred
least of late get the most weight.
"""

from typing import NamedTuple

import numpy as np

from flink_job.arrays import first_above, scrambled
from flink_job.geometry import frame_at, to_frame
from flink_job.kernels import F32, F64, I64, U8, U64, Bools, kernel
from flink_job.predictors.analogues import KNOTS_S
from flink_job.tracks.tracks import Points

LEADS_S = (120, 300, 600, 1320)
SHOWN_LEAD_S = 600  # of the errors that users see
PER_STEP = 16
# Each is checked on its own. The last is under way where the memory has no close analogue.
AT_REST, SLOW, UNDER_WAY, UNGUIDED = range(4)
NETWORK, RECKONED, KINEMATIC, SAID = range(4)

_MIXES = np.array(
    [
        (1.0, 0.0, 0.0),
        *(
            (share, (1 - share) * reckoned, (1 - share) * kinematic)
            for share in (0.75, 0.5, 0.25, 0)
            for reckoned, kinematic in ((1, 0), (0, 1), (0, 0))
        ),
    ]
)
_CHARGED = np.array([*((*mix, 0) for mix in _MIXES), (0, 0, 0, 1)])  # and what was said
_RECKONING = _MIXES.tolist().index([0, 1, 0])
# Until the stream has spoken it goes by the network, but without analogues mostly by `kinematic`.
_PRIOR = np.full((UNGUIDED + 1, 1, len(_MIXES)), 0.003)
_PRIOR[:UNGUIDED, :, 0] = _PRIOR[UNGUIDED, :, _MIXES.tolist().index([0.25, 0, 0.75])] = 1
_CASES = 3000  # those before count less and less
_SURENESS = 0.1  # per case: successive forecasts of an object say much the same
_AT_LEADS = [KNOTS_S.index(lead_s) for lead_s in LEADS_S]
_TO_KNOTS = np.array([np.interp(KNOTS_S, LEADS_S, unit) for unit in np.eye(len(LEADS_S))]).T


class Waiting(NamedTuple):
    """A row for each forecast and lead."""

    owner: U64
    due_ms: I64
    motion: U8
    lead: U8
    lon_lat: F64  # where it was
    moves_m: F32  # [row, `NETWORK` to `SAID`, east and north]


class Checks(NamedTuple):
    waiting: Waiting
    cases: F64  # [motion, lead]
    errors_m: F64  # [motion, lead, mix and then what was said], summed over those cases
    latest_ms: int  # its last step

    @staticmethod
    def none() -> "Checks":
        columns = (np.empty(0, kind) for kind in (np.uint64, np.int64, np.uint8, np.uint8))
        waiting = Waiting._make((*columns, np.empty((0, 2)), np.empty((0, 4, 2), np.float32)))
        shape = (UNGUIDED + 1, len(LEADS_S))
        return Checks(waiting, np.zeros(shape), np.zeros((*shape, len(_CHARGED))), 0)

    def judged(
        self, owners: U64, order: I64, points: Points, now_ms: int, max_gap_ms: int
    ) -> "Checks":
        """With the forecasts that these tracks decide. `order` sorts their `owners`."""
        cases, errors_m = self.cases.copy(), self.errors_m.copy()
        tracks = (owners[order], order, points)
        left = _judge(self.waiting, tracks, now_ms, max_gap_ms, cases, errors_m)
        return Checks(Waiting._make(each[left] for each in self.waiting), cases, errors_m, now_ms)

    def expecting(
        self, owner: U64, time_ms: I64, motion: U8, lon_lat: F64, moves_m: F32
    ) -> "Checks":
        """`moves_m` is [case, `NETWORK` to `SAID`, knot, east and north]."""
        count = len(LEADS_S)
        new = Waiting(
            owner.repeat(count),
            (time_ms[:, None] + np.array(LEADS_S) * 1000).ravel(),
            motion.repeat(count),
            np.arange(count * len(owner), dtype=np.uint8) % count,
            lon_lat.repeat(count, axis=0),
            moves_m[:, :, _AT_LEADS].swapaxes(1, 2).reshape(-1, 4, 2),
        )
        both = (np.concatenate((self.waiting[k], new[k])) for k in range(len(new)))
        return self._replace(waiting=Waiting._make(both))

    def shares(self) -> F32:
        """[motion, knot, `NETWORK` to `KINEMATIC`]. What they leave of 1 is standing still."""
        errors_m = self.errors_m[..., :-1]
        least_m = errors_m.min(axis=2, keepdims=True)
        usual_m = least_m / np.maximum(self.cases[..., None], 1) + 1
        weights = _PRIOR * np.exp(_SURENESS * (least_m - errors_m) / usual_m)
        weights /= weights.sum(axis=2, keepdims=True)
        return (_TO_KNOTS @ (weights @ _MIXES)).astype(np.float32)

    def recent_errors_m(self) -> tuple[float, float, float]:
        """Of objects under way: the cases, the sum of their errors, and dead reckoning's."""
        at = slice(UNDER_WAY, None), LEADS_S.index(SHOWN_LEAD_S)
        errors_m = self.errors_m[at].sum(axis=0)
        return self.cases[at].sum(), errors_m[-1], errors_m[_RECKONING]


@kernel
def chosen_to_check(owners: U64, time_ms: I64, motion: U8, fresh: Bools) -> I64:
    """By lot, so many of the objects under way and of the others, whatever their order."""
    chosen, lots = np.full((2, PER_STEP), -1), np.full((2, PER_STEP), np.uint64(2**64 - 1))
    for i in np.flatnonzero(fresh):
        lot, side, at = (
            scrambled(owners[i] + np.uint64(time_ms[i])),
            int(motion[i] == UNDER_WAY),
            PER_STEP - 1,
        )
        if lot < lots[side, at]:
            while at and lots[side, at - 1] > lot:
                chosen[side, at], lots[side, at] = chosen[side, at - 1], lots[side, at - 1]
                at -= 1
            chosen[side, at], lots[side, at] = i, lot
    return chosen.ravel()[chosen.ravel() >= 0]


@kernel
def _judge(
    waiting: Waiting,
    tracks: tuple[U64, I64, Points],
    now_ms: int,
    max_gap_ms: int,
    cases: F64,
    errors_m: F64,
) -> I64:
    """Returns the rows that are still undecided."""
    owners, order, (offsets, time_ms, lon, lat, joined) = tracks
    left, count = np.empty(len(waiting.owner), np.int64), 0
    for row, due_ms in enumerate(waiting.due_ms):
        found = first_above(owners, 0, len(owners), waiting.owner[row]) - 1
        heard = found >= 0 and owners[found] == waiting.owner[row]
        if not heard or time_ms[offsets[order[found] + 1] - 1] < due_ms:
            left[count] = row
            count += now_ms <= due_ms + max_gap_ms
            continue
        end = first_above(time_ms, offsets[order[found]], offsets[order[found] + 1], due_ms - 1)
        if not joined[end]:
            continue
        frame = frame_at(waiting.lon_lat[row, 0], waiting.lon_lat[row, 1])
        east, north = to_frame(frame, lon[end], lat[end])
        from_east, from_north = to_frame(frame, lon[end - 1], lat[end - 1])
        share = (time_ms[end] - due_ms) / (time_ms[end] - time_ms[end - 1])
        east, north = east + share * (from_east - east), north + share * (from_north - north)
        motion, lead, moves_m = waiting.motion[row], waiting.lead[row], waiting.moves_m[row]
        cases[motion, lead] = cases[motion, lead] * (1 - 1 / _CASES) + 1
        for mix in range(len(_CHARGED)):
            x, y = east, north
            for k in range(len(moves_m)):
                x, y = x - _CHARGED[mix, k] * moves_m[k, 0], y - _CHARGED[mix, k] * moves_m[k, 1]
            errors_m[motion, lead, mix] *= 1 - 1 / _CASES
            errors_m[motion, lead, mix] += np.sqrt(x * x + y * y)
    return left[:count]
