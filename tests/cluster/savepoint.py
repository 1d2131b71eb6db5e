"""The committed savepoint, and its traffic. Make one anew, for a new format only, with

python -m tests.cluster.savepoint

The job runs without a model, so that retraining the bundled one changes nothing here.
"""

import shutil
import tempfile
from pathlib import Path

from flink_job.output.results import FORMAT
from tests.cluster.rig import LATER, Sandbox, Stream, records, wait_for

NAME = "saved"
FOLDER = Path(__file__).with_name("savepoints")
START = 1_600_000_200
CUT = START + 14 * 60

# Three boats abreast, who part after 25 minutes, and three who close in on each other.
LANES = {
    **{f"a{k}": lambda s, k=k: 1 + k * 0.001 + k * max(s - 1500, 0) * 0.0001 for k in range(3)},
    **{f"b{k}": lambda s, k=k: 2 + k * 0.001 + k * abs(s - 1500) * 0.00002 for k in range(3)},
    **{f"c{k}": lambda s, k=k: 3 + k for k in range(6)},
}
ROWS = [
    (name, START + s, round(10 + s * 0.00005, 6), round(lane(s), 6))
    for s in range(0, 2400, 30)
    for name, lane in LANES.items()
]
# The last of these is still held, as far ahead of its partition.
BEFORE = [*(row for row in ROWS if row[1] <= CUT), ("a0", LATER, 10.0, 1.0)]
AFTER = [row for row in ROWS if row[1] > CUT]


def make(scratch):
    with Sandbox(scratch) as cluster:
        stream = Stream(cluster, NAME)
        stream.send(records(BEFORE))
        assert stream.run() == 0
        wait_for(lambda: all(stream.committed()[name] for name in ("alerts", "transitions")))
        # An open transaction in the savepoint could be committed on this broker only.
        checkpoints = cluster.rest.checkpoints(stream.job)
        wait_for(lambda: cluster.rest.checkpoints(stream.job) > checkpoints + 8)
        savepoint = cluster.rest.stop(stream.job).removeprefix("file:")
        shutil.rmtree(FOLDER / f"format-{FORMAT}", ignore_errors=True)
        shutil.copytree(savepoint, FOLDER / f"format-{FORMAT}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
