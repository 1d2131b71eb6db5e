"""How far in event time one Kafka partition has come, and which of its reports are out of time.

Every verdict rests on the partition's own order of messages, so it is the same however they are
batched, and after any restart.

    steady        o-o-o-o-o-o             progress follows each two reports in a row
    a lone jump   o-o-o      x   o-o-o    progress stays; x is held, and then rejected
    a real gap    o-o-o      o-o-o-o-o    progress follows once most recent reports have
"""

from typing import NamedTuple

import numpy as np

from flink_job.kernels import I64, Bools, kernel
from flink_job.settings import Settings
from flink_job.tracks.reports import NO_TIME, Reason, Rejects, Reports, step_of

RECENT = 15  # the reports that vote on a leap in time
FAR_MS = 3_600_000


class ClockState(NamedTuple):
    closed_ms: int  # the last step that the job has closed
    partitions: int
    fixed: bytes  # JSON of the settings that state depends on


class Partition(NamedTuple):
    next_offset: int
    progress_ms: int
    recent_ms: I64  # the times of its last reports
    held: Reports  # far ahead of the progress, and not yet judged
    followers: I64  # how many reports have come after each held one

    @staticmethod
    def at(offset: int) -> "Partition":
        recent_ms = np.full(RECENT, NO_TIME)
        return Partition(offset, NO_TIME, recent_ms, Reports.none(), np.empty(0, np.int64))

    def release(self, until_ms: int) -> tuple["Partition", Reports]:
        """Give up the held reports up to this time."""
        due = self.held.time_ms <= until_ms
        kept = self._replace(held=_chosen(self.held, ~due), followers=self.followers[~due])
        return kept, _chosen(self.held, due)


def last_closed(progress_ms: I64 | int, settings: Settings) -> I64:
    """The last step that takes no more reports once this progress is reached."""
    waited_ms = np.asarray(progress_ms) - settings.lateness_ms - 1
    return waited_ms // settings.step_ms * settings.step_ms


def admit(
    partition: Partition, reports: Reports, closed_ms: int, settings: Settings
) -> tuple[Partition, Reports, Rejects]:
    """Take reports in the partition's order. `closed_ms` is the last step that the job has closed.

    That lies ahead of the partition's own only if the partition has been passed over as idle.
    """
    count, leap_ms = len(reports.id), max(settings.lateness_ms, settings.max_gap_ms)
    times_ms = np.concatenate((partition.recent_ms, reports.time_ms))
    progress_ms = _progress(times_ms, partition.progress_ms, leap_ms)
    closed = np.maximum(last_closed(progress_ms[:-1], settings), closed_ms)
    late = step_of(reports.time_ms, settings.step_ms) <= closed
    late = np.concatenate((np.zeros(len(partition.followers), np.bool_), late))
    if len(partition.followers):
        reports = Reports.joined([partition.held, reports])
    followers = np.concatenate((partition.followers + count, np.arange(count)[::-1]))
    vote_ms = progress_ms[np.minimum(count - followers + RECENT, count)]
    far = ~late & (reports.time_ms > vote_ms + leap_ms + FAR_MS)
    held = far & (followers < RECENT)
    reason = np.select([late, far & ~held], [Reason.LATE, Reason.FUTURE]).astype(np.uint8)
    partition = partition._replace(
        progress_ms=int(progress_ms[-1]),
        recent_ms=times_ms[-RECENT:],
        held=_chosen(reports, held),
        followers=followers[held],
    )
    return partition, _chosen(reports, ~late & ~far), reports.rejected(reason)


def _chosen(reports: Reports, which: Bools) -> Reports:
    return reports if which.all() else reports.take(np.flatnonzero(which))


@kernel
def _progress(times_ms: I64, start_ms: int, leap_ms: int) -> I64:
    """The progress before each report that follows the first `RECENT`, and after the last."""
    progress_ms = np.full(len(times_ms) - RECENT + 1, start_ms)
    since_leap = RECENT
    for i in range(1, len(times_ms)):
        since_leap = 0 if times_ms[i] - times_ms[i - 1] > leap_ms else since_leap + 1
        if i >= RECENT:
            if since_leap > RECENT // 2:
                reached_ms = min(times_ms[i], times_ms[i - 1])
            else:
                reached_ms = _median(times_ms[i - RECENT + 1 : i + 1])
            progress_ms[i - RECENT + 1] = max(progress_ms[i - RECENT], reached_ms)
    return progress_ms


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
