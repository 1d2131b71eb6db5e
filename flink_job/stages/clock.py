"""How far in event time one Kafka partition has come, and which of its reports are out of time.

Every verdict rests on the partition's own order of messages, so it is the same however they are
batched, and after any restart.

    steady        o-o-o-o-o-o             progress follows each two reports in a row
    a lone jump   o-o-o      x   o-o-o    progress stays; x is held, and then rejected
    a real gap    o-o-o      o-o-o-o-o    progress follows once most recent reports have
    one object    o-o-o  x-x-x   o-o-o    progress stays until a second object has come as far

Whoever closes steps calls `admit` for each batch, and then `last_closed(reached(...))`.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from flink_job.arrays import id_digests
from flink_job.kernels import I64, Bools, kernel
from flink_job.settings import Settings
from flink_job.tracks.reports import (
    DAY_MS,
    NO_TIME,
    ROLLOVER_DAYS,
    Reason,
    Rejects,
    Reports,
    step_of,
)

RECENT = 15  # the reports that vote on a leap in time
FAR_MS = 3_600_000


class ClockState(NamedTuple):
    closed_ms: int  # the last step that the job has closed
    partitions: int
    fixed: bytes  # JSON of the settings that state depends on


class Partition(NamedTuple):
    next_offset: int
    progress_ms: int  # two objects have come this far
    claimed_ms: int  # how far its last reports say that it has come, whoever sent them
    last_object: int  # the digest of the last report's id
    other_ms: int  # the time of the last report of any other object
    recent_ms: I64  # the times of its last reports
    held: Reports  # far ahead of the progress, and not yet judged
    followers: I64  # how many reports have come after each held one

    @staticmethod
    def at(offset: int) -> "Partition":
        recent_ms, followers = np.full(RECENT, NO_TIME), np.empty(0, np.int64)
        return Partition(offset, NO_TIME, NO_TIME, 0, NO_TIME, recent_ms, Reports.none(), followers)

    def release(self, until_ms: int) -> tuple["Partition", Reports]:
        """Give up the held reports up to this time."""
        due = self.held.time_ms <= until_ms
        kept = self._replace(held=self.held.where(~due), followers=self.followers[~due])
        return kept, self.held.where(due)


def last_closed(progress_ms: I64 | int, settings: Settings) -> I64:
    """The last step that takes no more reports once this progress is reached."""
    waited_ms = np.asarray(progress_ms) - settings.lateness_ms - 1
    return waited_ms // settings.step_ms * settings.step_ms


def reached(partitions: Collection[Partition]) -> int:
    """The progress of the only partition, or of several that hold nothing unread.

    Where each object has a partition to itself, they vouch for each other. An object that has
    been alone in the whole stream has nobody to harm, and is believed.
    """
    progress_ms = max(each.progress_ms for each in partitions)
    claims = {each.last_object: each.claimed_ms for each in partitions if each.claimed_ms > NO_TIME}
    if len(claims) > 1:
        return max(progress_ms, sorted(claims.values())[-2])
    if all(each.other_ms == NO_TIME for each in partitions):
        return max(progress_ms, *(_median(each.recent_ms) for each in partitions))
    return progress_ms


def admit(
    partition: Partition, reports: Reports, closed_ms: int, settings: Settings
) -> tuple[Partition, Reports, Rejects]:
    """Take reports in the partition's order. `closed_ms` is the last step that the job has closed.

    That lies ahead of the partition's own only if the partition has been passed over as idle.
    """
    count, leap_ms = len(reports.id), max(settings.lateness_ms, settings.max_gap_ms)
    times_ms = np.concatenate((partition.recent_ms, reports.time_ms))
    objects = np.append(partition.last_object, id_digests(reports.id).view(np.int64))
    progress_ms, claimed_ms, other_ms = _progress(
        times_ms, objects, partition.progress_ms, partition.claimed_ms, partition.other_ms, leap_ms
    )
    closed = np.maximum(last_closed(progress_ms[:-1], settings), closed_ms)
    late = step_of(reports.time_ms, settings.step_ms) <= closed
    late = np.concatenate((np.zeros(len(partition.followers), np.bool_), late))
    if len(partition.followers):
        reports = Reports.joined([partition.held, reports])
    followers = np.concatenate((partition.followers + count, np.arange(count)[::-1]))
    far = ~late & _unfollowed(reports.time_ms - leap_ms - FAR_MS, followers, times_ms, progress_ms)
    held = far & (followers < RECENT)
    reason = np.select([late, far & ~held], [Reason.LATE, Reason.FUTURE]).astype(np.uint8)
    if late.any():
        behind_ms = progress_ms[np.maximum(count - 1 - followers, 0)] - reports.time_ms
        reason[late & (np.abs(behind_ms - ROLLOVER_DAYS * DAY_MS) < DAY_MS)] = Reason.WEEK_ROLLOVER
    partition = partition._replace(
        progress_ms=int(progress_ms[-1]),
        claimed_ms=claimed_ms,
        last_object=int(objects[-1]),
        other_ms=other_ms,
        recent_ms=times_ms[-RECENT:],
        held=reports.where(held),
        followers=followers[held],
    )
    return partition, reports.where(~late & ~far), reports.rejected(reason)


@kernel
def _progress(
    times_ms: I64, objects: I64, start_ms: int, claimed_ms: int, other_ms: int, leap_ms: int
) -> tuple[I64, int, int]:
    """The progress before each report that follows the first `RECENT`, and after the last.

    `objects` begins with the last of those first reports.
    """
    progress_ms = np.full(len(objects), start_ms)
    since_leap = RECENT
    for i in range(1, len(times_ms)):
        since_leap = 0 if times_ms[i] - times_ms[i - 1] > leap_ms else since_leap + 1
        if i >= RECENT:
            k = i - RECENT + 1
            if since_leap > RECENT // 2:
                claimed_ms = min(times_ms[i], times_ms[i - 1])
            else:
                claimed_ms = _median(times_ms[k : i + 1])
            if objects[k] != objects[k - 1]:
                other_ms = times_ms[i - 1]
            progress_ms[k] = max(progress_ms[k - 1], min(claimed_ms, times_ms[i], other_ms))
    return progress_ms, claimed_ms, other_ms


@kernel
def _unfollowed(needed_ms: I64, followers: I64, times_ms: I64, progress_ms: I64) -> Bools:
    """Whether the partition stays short of each report's needed time for `RECENT` reports more.

    Most recent reports will do instead of the progress, as they may all be one object's.
    """
    count = len(progress_ms) - 1
    short = np.zeros(len(needed_ms), np.bool_)
    for i in range(len(needed_ms)):
        first = count - followers[i]
        last = min(first + RECENT, count)
        short[i] = progress_ms[last] < needed_ms[i]
        for k in range(max(first, 0), last + 1):
            if not short[i]:
                break
            short[i] = _median(times_ms[k : k + RECENT]) < needed_ms[i]
    return short


@kernel
def _median(values: I64) -> int:
    """`np.median` takes many seconds to compile."""
    median = NO_TIME
    for value in values:
        at_least = 0
        for other in values:
            at_least += other >= value
        if at_least > len(values) // 2:
            median = max(median, value)
    return median
