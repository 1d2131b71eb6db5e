"""What release 0.1.0 wrote still opens whole. The files in `format-1` are never made anew.

They come from the bundled sample, and from `reports.csv`, its first half hour and one repeat:

    comove train harbour.csv --horizon 15min --out model
    comove run reports.csv --model model --horizon 5min --out run
    comove evaluate harbour.csv --model model --horizon 5min --out evaluation \\
        --from 2020-12-07T15:00:00Z

`predictions.csv` is every 41st position that `api.run` predicted for such a run.
"""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from flink_job import api
from flink_job.state.formats import decode
from flink_job.state.packing import unpack
from tests.cluster import savepoint

FORMAT_1 = Path(__file__).with_name("format-1")


def results_with(predictor):
    reports = pd.read_csv(FORMAT_1 / "reports.csv", dtype={"id": str})
    model = str(FORMAT_1 / "model")
    return api.run(reports, model=model, predictor=predictor, horizon="5min", positions=True)


@pytest.mark.parametrize("predictor", ["kinematic", "routes", "gru"])
def test_the_model_predicts_what_it_did(predictor):
    then = pd.read_csv(
        FORMAT_1 / "predictions.csv", dtype={"id": str}, parse_dates=["issued", "time"]
    ).query("predictor == @predictor")
    now = then[["issued", "id", "time"]].merge(results_with(predictor).positions)
    assert len(then) > 50
    np.testing.assert_allclose(now[["lon", "lat"]], then[["lon", "lat"]], rtol=0, atol=2e-5)


def test_auto_draws_on_the_models_tracks_and_probabilities():
    """The model has seen these very reports, so it must do far better than dead reckoning."""
    reports = pd.read_csv(FORMAT_1 / "reports.csv", dtype={"id": str})

    def error(positions):
        misses = []
        for name, own in reports.drop_duplicates().groupby("id"):
            ahead = positions[positions["id"] == name]
            seconds = ahead["time"].dt.as_unit("s").astype(int).to_numpy()
            true = [np.interp(seconds, own["time"], own[x], np.nan, np.nan) for x in ("lon", "lat")]
            misses += list(np.hypot(ahead["lon"] - true[0], ahead["lat"] - true[1]))
        return np.nanmean(misses)

    auto = results_with("auto")
    assert error(auto.positions) < error(results_with("kinematic").positions) / 2
    assert auto.forecasts["probability"].between(0, 1).all()
    assert auto.forecasts["probability"].nunique() > 10


def test_the_savepoint_holds_something_of_every_kind():
    """`test_upgrades.py` restores it. Flink keeps state this small inside `_metadata`."""
    metadata, held = (savepoint.FOLDER / "format-1" / "_metadata").read_bytes(), defaultdict(list)
    for start in re.finditer(rb"comove\x01\x00", metadata):
        packed = metadata[start.start() :]
        held[unpack(packed).kind].append(decode(packed))
    [observed], [ledger], [clock] = held["watch"], held["ledger"], held["clock"]
    assert {name.decode() for each in held["tracks"] for name in each.ids} == set(savepoint.LANES)
    assert len(observed.scene.pairs.age) == 6
    assert [len(live.digest) for live in observed.scene.live] == [1, 1]
    assert ledger.open.groups.sizes.tolist() == [3]
    assert min(each.time_ms.min() for each in held["reports"]) > clock.closed_ms  # open steps
    assert [len(each.held.id) for each in held["progress"]] == [1, 0, 0, 0]
