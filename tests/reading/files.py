"""Writing small inputs, and reading them back as plain rows."""

import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from flink_job.errors import UserError
from flink_job.reading import read_input
from flink_job.tracks.reports import Reason
from tests.scenes import settings


class Read(NamedTuple):
    rows: list  # (id, epoch seconds, lon, lat), by time and id
    rejects: list  # (reason, text)
    notes: str
    batches: list

    @property
    def reasons(self):
        return Counter(reason for reason, _ in self.rejects)


def write(folder, content, name="in.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def texts(raw):
    bounds = zip(raw.offsets[:-1], raw.offsets[1:], strict=True)
    return [raw.data[start:end].tobytes().decode() for start, end in bounds]


def positions_of(batch):
    """Without the messages that only describe their object, which cleaning rejects."""
    return batch.take(np.flatnonzero(~batch.is_static)) if len(batch.is_static) else batch


def read(*paths, checks_tracks=False, **flags):
    """Also checks what every `Input` promises."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        read_input(
            list(map(str, paths)), settings(flags), Path(scratch), checks_tracks=checks_tracks
        ) as source,
    ):
        batches = list(source.batches())
        rejects = [
            (Reason(reason).name.lower(), text)
            for batch in source.rejects()
            for reason, text in zip(batch.reason, texts(batch.raw), strict=True)
        ]
    statics = [batch.take(np.flatnonzero(batch.is_static)) for batch in batches]
    rejects += [("not_a_position", text) for batch in statics for text in texts(batch.raw)]
    every_ms = [time_ms for batch in batches for time_ms in batch.time_ms.tolist()]
    rows = [
        (name.decode(), time_ms / 1000, lon, lat)
        for batch in map(positions_of, batches)
        for name, time_ms, lon, lat, _ in zip(
            *(column.tolist() for column in batch[:4]), texts(batch.raw), strict=True
        )
    ]
    times = [row[1] for row in rows]
    assert times == sorted(times)
    assert source.rows == len(rows) + len(rejects)
    assert source.objects == len({row[0] for row in rows})
    if rows:
        assert (source.first_ms, source.last_ms) == (every_ms[0], every_ms[-1])
    return Read(in_order(rows), rejects, "\n".join(source.notes), batches)


def refusal(*paths, **flags):
    with pytest.raises(UserError) as error:
        read(*paths, **flags)
    assert "\n" not in str(error.value)
    return str(error.value)


def in_order(rows):
    return sorted(rows, key=lambda row: (row[1], row[0], *row[2:]))


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()
