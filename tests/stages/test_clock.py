"""A partition's clock. Times are seconds after T0; lateness is 2 minutes and a step is 1."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from flink_job.stages.clock import Partition, admit, last_closed, reached
from flink_job.state.formats import decode, encode
from flink_job.tracks.reports import NO_TIME, Reason
from tests.scenes import T0, reports, settings

STEADY, DAY = list(range(0, 600, 10)), 86_400
LATER = [600 + time for time in STEADY]


def fed(*batches, closed_ms=NO_TIME):
    """The progress, the times used and held, and the rejects. State is stored between batches.

    A report is a time and its object. A bare time is of an object that has sent no other.
    """
    partition, used, rejected, names = Partition.at(0), [], [], map(str, count())
    for times in batches:
        pairs = [each if isinstance(each, tuple) else (each, next(names)) for each in times]
        batch = reports([(name, T0 + time, 1, 1) for time, name in pairs])
        partition, good, bad = admit(partition, batch, closed_ms, settings())
        partition = decode(encode(partition))
        used += seconds(good.time_ms)
        rejected += zip(seconds(bad.time_ms), map(Reason, bad.reason), strict=True)
    progress = partition.progress_ms // 1000 - T0
    return progress, sorted(used), seconds(partition.held.time_ms), sorted(rejected)


def seconds(times_ms):
    return (times_ms // 1000 - T0).tolist()


@pytest.mark.parametrize(
    ("times", "progress", "held", "rejected"),
    [
        pytest.param([], 580, [], [], id="steady"),
        pytest.param([421], 580, [], [], id="out of order, in an open step"),
        pytest.param([420], 580, [], [(420, Reason.LATE)], id="in a closed step"),
        pytest.param([800, 600], 600, [], [], id="one report a little ahead"),
        pytest.param([DAY], 580, [DAY], [], id="a jump, not yet judged"),
        pytest.param([DAY, *LATER], 1180, [], [(DAY, Reason.FUTURE)], id="a lone jump"),
        pytest.param([DAY] * 7 + LATER, 1180, [], [(DAY, Reason.FUTURE)] * 7, id="a burst"),
        pytest.param([DAY + time for time in STEADY], DAY + 580, [], [], id="a real gap"),
    ],
)
def test_after_ten_steady_minutes(times, progress, held, rejected):
    unused = {*held, *(time for time, _ in rejected)}
    used = sorted(STEADY + [time for time in times if time not in unused])
    assert fed(STEADY + times) == (progress, used, held, rejected)


@pytest.mark.parametrize("ahead", [280, 3000, DAY])
@pytest.mark.parametrize("times", [2, 40])
def test_one_object_never_moves_the_clock(ahead, times):
    burst = [(600 + ahead + k // 2, "x") for k in range(times)]
    assert fed(STEADY + burst)[0] <= 590
    progress, used, _, rejected = fed(STEADY + burst + LATER)
    assert progress == 1180
    assert set(used) >= {*STEADY, *LATER}
    assert Reason.LATE not in dict(rejected).values()


def alone(name, times):
    batch = reports([(name, T0 + time, 1, 1) for time in times])
    partition, _, rejected = admit(Partition.at(0), batch, NO_TIME, settings())
    assert not len(rejected.reason)
    return partition


def test_objects_with_a_partition_each_vouch_for_one_another():
    partitions = [alone("a", STEADY), alone("b", STEADY + LATER), Partition.at(0)]
    assert reached(partitions) == (T0 + 580) * 1000


def test_the_only_object_of_a_stream_is_believed_in_time():
    assert reached([alone("a", [280, 280])]) == NO_TIME
    assert reached([alone("a", STEADY), Partition.at(0)]) == (T0 + 520) * 1000


def test_a_jump_may_come_first():
    assert fed([DAY, *STEADY]) == (580, STEADY, [], [(DAY, Reason.FUTURE)])


def test_a_partition_that_was_passed_over_finds_its_steps_closed():
    rejected = fed(STEADY, closed_ms=T0 * 1000)[3]
    assert rejected == [(0, Reason.LATE)]


def test_a_step_closes_once_the_lateness_has_passed():
    assert [last_closed(ms, settings()) for ms in (180_000, 180_001)] == [0, 60_000]


SENT = st.lists(
    st.tuples(st.integers(0, 900) | st.integers(DAY, DAY + 900), st.sampled_from("aaabc")),
    min_size=1,
    max_size=80,
)


@hypothesis_settings(deadline=None, derandomize=True)
@given(SENT)
def test_two_objects_have_come_as_far_as_the_progress(sent):
    progress = fed(sent)[0]
    assert progress < 0 or len({name for time, name in sent if time >= progress}) >= 2


@hypothesis_settings(deadline=None, derandomize=True)
@given(SENT, st.integers(1, 20))
def test_batching_changes_no_verdict_and_loses_no_report(times, size):
    _, used, held, rejected = whole = fed(times)
    assert fed(*(times[at : at + size] for at in range(0, len(times), size))) == whole
    assert sorted(used + held + [time for time, _ in rejected]) == sorted(x for x, _ in times)
