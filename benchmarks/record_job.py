"""The baseline for the job: the same cleaning fed record at a time, keyed by object.

It stops there and finds no clusters, so it flatters the baseline.
"""

import time

import numpy as np
from pyflink.common import Row, Types
from pyflink.datastream import KeyedProcessFunction

from flink_job.operators.jvm import bytes_state
from flink_job.runtime.local import Jvm, local_environment
from flink_job.settings import Settings
from flink_job.state import formats
from flink_job.tracks.cleaning import extend_tracks
from flink_job.tracks.tracks import Tracks


def reports_per_second(reports, scratch):
    """From the first report to the last, so without start-up. `reports` are in time order."""
    settings = Settings()
    _, expected = extend_tracks(Tracks.none(), reports, settings)

    class Clean(KeyedProcessFunction):
        def open(self, context):
            self.state = bytes_state(context, "track")

        def process_element(self, value, context):
            report, stored = formats.decode(value[1]), self.state.value()
            track = formats.decode(stored) if stored else Tracks.none()
            track, rejects = extend_tracks(track, report, settings)
            track = track.still_needed(int(report.time_ms[0]) - settings.max_gap_ms)
            self.state.update(formats.encode(track))
            yield Row(time.monotonic(), len(rejects.reason))

    environment = local_environment(Jvm.start(scratch / "flink.log"), settings, scratch)
    rows = [
        (name.decode(), bytearray(formats.encode(reports.take(np.array([row])))))
        for row, name in enumerate(reports.id)
    ]
    record = Types.TUPLE([Types.STRING(), Types.PRIMITIVE_ARRAY(Types.BYTE())])
    keyed = environment.from_collection(rows, record).key_by(lambda row: row[0], Types.STRING())
    stamps = keyed.process(Clean(), Types.ROW([Types.DOUBLE(), Types.LONG()]))
    with stamps.execute_and_collect() as results:
        seconds, rejected = np.array([tuple(row) for row in results]).T
    if rejected.sum() != len(expected.reason):
        raise SystemExit("the record-at-a-time job and comove disagree")
    warm = len(seconds) // 5  # kernels load, and the JVM warms up
    return (len(seconds) - 1 - warm) / (seconds[-1] - seconds[warm])
