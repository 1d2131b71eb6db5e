"""The lines of `alerts.jsonl`."""

from collections.abc import Iterator

import numpy as np
import orjson

from flink_job.alerts.groups import Groups
from flink_job.alerts.traits import LAT, LON
from flink_job.arrays import id_digests
from flink_job.output.lines import COUNTS, Chunk
from flink_job.stages.alert import Alerts, News
from flink_job.units import format_time

_PART = -1  # the counts of the other stages have the parts from 0 on
_ODD = np.uint64(0x9E3779B97F4A7C15)


def alert_chunks(news: News, now_ms: int) -> Iterator[Chunk]:
    changes = {
        "confirmed": (news.confirmed, news.observed),
        "withdrawn": (news.withdrawn, news.withdrawn.groups),
        "raised": (news.raised, news.raised.groups),
    }
    changes = {status: change for status, change in changes.items() if len(change[1].sizes)}
    if changes:
        lines = (_lines(status, *change, now_ms) for status, change in changes.items())
        counts = {f"alerts.{status}": len(groups.sizes) for status, (_, groups) in changes.items()}
        yield Chunk("alerts", now_ms, _PART, b"".join(lines))
        yield Chunk(COUNTS, now_ms, _PART, orjson.dumps(counts))


def _lines(status: str, alerts: Alerts, shown: Groups, now_ms: int) -> bytes:
    raised = alerts.groups
    ids = np.add.reduceat(id_digests(raised.members), np.cumsum(raised.sizes) - raised.sizes)
    ids += alerts.raised_ms.astype(np.uint64) * _ODD
    members = list(map(bytes.decode, shown.members.tolist()))
    ends, issued = np.cumsum(shown.sizes), format_time(now_ms)
    starts = {start_ms: format_time(start_ms) for start_ms in set(shown.start_ms.tolist())}
    lead_s = (shown.start_ms - alerts.raised_ms) // 1000
    centres = shown.traits[:, [LON, LAT]].round(6)
    columns = (ids, ends - shown.sizes, ends, shown.start_ms, centres, lead_s, alerts.probability)
    return b"".join(
        orjson.dumps(
            {
                "id": f"a{digest:016x}",
                "issued": issued,
                "status": status,
                "members": members[first:end],
                "start": starts[start_ms],
                "centre": centre,
                "lead_s": lead,
                "probability": chance,  # NaN is written as null
            },
            option=orjson.OPT_APPEND_NEWLINE,
        )
        for digest, first, end, start_ms, centre, lead, chance in zip(
            *(column.tolist() for column in columns), strict=True
        )
    )
