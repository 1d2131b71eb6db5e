"""Kernels that write whole batches of output lines. `head` opens each line of a batch.

With orjson over `rows.py` in their place, `comove run` on an hour of dense taxi traffic takes 2.3
times the CPU time.
"""

import numpy as np

from flink_job.clusters.extent import extent_of
from flink_job.clusters.identity import Named
from flink_job.clusters.transitions import Event
from flink_job.kernels import I32, I64, U8, Bools, kernel
from flink_job.output.json_text import (
    LONGEST_ESCAPE,
    list_size,
    put,
    put_hex,
    put_list,
    put_number,
    put_string,
    put_text,
    put_time,
)
from flink_job.tracks.alignment import Positions
from flink_job.tracks.reports import NO_TIME, Rejects, Texts

_ROOM = 320  # for all of a line but its head and its lists of members


@kernel
def cluster_lines(
    head: U8,
    named: Named,
    chosen: I64,
    tails: tuple[Texts, U8],
    where: tuple[Texts, Positions, Bools],
    end_ms: int,
    step_ms: int,
) -> U8:
    """A line for each chosen cluster as it stands at `end_ms`, closed by one of the tails."""
    names, positions, crowded = where
    size = 0
    for k in chosen:
        size += len(head) + _ROOM + list_size(names, _members(named, k))
    out, at = np.empty(size, np.uint8), 0
    for line, k in enumerate(chosen):
        members = _members(named, k)
        at = _put_cluster(out, put(out, at, head), named, k, names)
        at = put_time(out, put(out, at, b',"start":'), end_ms - named.clusters.age[k] * step_ms)
        at = put_time(out, put(out, at, b',"end":'), end_ms)
        extent = extent_of(positions, members)
        at = put(out, _put_centre(out, at, extent), b',"bounds":[')
        for side in range(2, 6):
            at = put(out, put_number(out, at, extent[side]), b",")
        at = put_number(out, put(out, at - 1, b'],"speed_mps":'), np.rint(extent[6] * 100) / 100)
        if crowded[members[0]]:
            at = put(out, at, b',"crowded":true')
        at = put_text(out, at, tails[0], np.int64(tails[1][line]))
    return out[:at]


@kernel
def transition_lines(
    head: U8,
    event_names: Texts,
    events: I32,
    before: tuple[Named, Positions],
    after: tuple[Named, Positions],
    names: Texts,
) -> U8:
    """A line for each row of events, but one for all the rows of a split."""
    olds, old_centres = _described(before[0], before[1], events[:, 1], names)
    news, new_centres = _described(after[0], after[1], events[:, 2], names)
    size = len(events) * (len(head) + _ROOM)
    for row in range(len(events)):
        old, present = events[row, 1], events[row, 2]
        size += olds.offsets[old + 2] - olds.offsets[old + 1]
        size += news.offsets[present + 2] - news.offsets[present + 1]
    out, at, row = np.empty(size, np.uint8), 0, 0
    while row < len(events):
        event, old, present = int(events[row, 0]), events[row, 1], events[row, 2]
        at = put_text(out, put(out, at, head), event_names, event)
        at = put_text(out, put(out, at, b',"before":['), olds, old + 1)
        at = put_text(out, put(out, at, b'],"after":['), news, present + 1)
        row += 1
        while event == Event.SPLIT and row < len(events) and events[row, 1] == old:
            at = put_text(out, put(out, at, b","), news, events[row, 2] + 1)
            row += 1
        at = put(out, at, b"]")
        if event == Event.SPLIT or present < 0:
            at = put_text(out, at, old_centres, old + 1)
        else:
            at = put_text(out, at, new_centres, present + 1)
        at = put(out, at, b"}\n")
    return out[:at]


@kernel
def _described(
    named: Named, positions: Positions, wanted: I32, names: Texts
) -> tuple[Texts, Texts]:
    """The JSON and the centre of each wanted cluster k, as text k + 1. Text 0 is empty.

    In dense traffic a cluster stands in many lines, and copying beats writing it again.
    """
    count, size = len(named.line), 0
    needed = np.zeros(count + 1, np.bool_)
    for k in wanted:
        if k >= 0 and not needed[k]:
            needed[k] = True
            size += 64 + list_size(names, _members(named, int(k)))
    texts = Texts(np.zeros(count + 2, np.int64), np.empty(size, np.uint8))
    centres = Texts(np.zeros(count + 2, np.int64), np.empty(size, np.uint8))
    at = centre_at = 0
    for k in range(count):
        if needed[k]:
            at = _put_cluster(texts.data, put(texts.data, at, b"{"), named, k, names)
            at = put(texts.data, at, b"}")
            centre_at = _put_centre(
                centres.data, centre_at, extent_of(positions, _members(named, k))
            )
        texts.offsets[k + 2], centres.offsets[k + 2] = at, centre_at
    return texts, centres


@kernel
def position_lines(head: U8, names: Texts, positions: Positions, time_ms: int) -> U8:
    """A line for each object known in one slice."""
    out = np.empty(len(positions.lon) * (len(head) + 80) + len(names.data), np.uint8)
    at = 0
    for i in range(len(positions.lon)):
        if not np.isnan(positions.lon[i]):
            at = put_text(out, put(out, put(out, at, head), b'"id":'), names, i)
            at = put_time(out, put(out, at, b'"time":'), time_ms)
            at = put_number(out, put(out, at, b',"lon":'), positions.lon[i])
            at = put(out, put_number(out, put(out, at, b',"lat":'), positions.lat[i]), b"}\n")
    return out[:at]


@kernel
def reject_lines(rejects: Rejects, reason_names: Texts) -> U8:
    offsets, data = rejects.raw
    out = np.empty(len(rejects.reason) * 100 + LONGEST_ESCAPE * len(data), np.uint8)
    at = 0
    for i, reason in enumerate(rejects.reason):
        at = put_text(out, put(out, at, b'{"reason":'), reason_names, np.int64(reason))
        at, time_ms = put(out, at, b',"time":'), rejects.time_ms[i]
        at = put(out, at, b"null") if time_ms == NO_TIME else put_time(out, at, time_ms)
        at = put_string(out, put(out, at, b',"report":'), data[offsets[i] : offsets[i + 1]])
        at = put(out, at, b"}\n")
    return out[:at]


@kernel
def _members(named: Named, k: int) -> I32:
    return named.clusters.members[named.clusters.offsets[k] : named.clusters.offsets[k + 1]]


@kernel
def _put_cluster(out: U8, at: int, named: Named, k: int, names: Texts) -> int:
    if named.line[k]:
        at = put_hex(out, put(out, at, b'"id":"c'), named.line[k])
    else:
        at = put_hex(out, put(out, at, b'"id":"p'), named.digest[k])
    return put_list(out, put(out, at, b'","members":'), names, _members(named, k))


@kernel
def _put_centre(out: U8, at: int, extent: tuple[float, ...]) -> int:
    at = put_number(out, put(out, at, b',"centre":['), extent[0])
    return put(out, put_number(out, put(out, at, b","), extent[1]), b"]")
