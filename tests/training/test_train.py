import json

import numpy as np
import torch
from flink_job.training.blend_model import Blend, export
from flink_job.training.calibration import logistic_weights
from flink_job.training.history import History
from scipy.special import expit

from flink_job.cli import main
from flink_job.evaluation.outcomes import Sample
from flink_job.predictors.analogues import Analogues
from flink_job.predictors.auto import PATHS_FILE
from flink_job.predictors.base import recent_legs
from flink_job.predictors.bundle import Bundle
from flink_job.predictors.network import Network
from flink_job.predictors.paths import Paths
from flink_job.predictors.states import track_states
from tests.scenes import convoy, csv_text, outputs, reports, settings


def test_training_is_seeded_and_never_reads_past_until(tmp_path, harbour_rows):
    until = harbour_rows[1200][1]
    early = [row for row in harbour_rows if row[1] < until]
    for name, rows in (("all", harbour_rows), ("early", early)):
        (tmp_path / f"{name}.csv").write_text(csv_text(rows))
        arguments = [f"{tmp_path / name}.csv", "--out", str(tmp_path / name), "--until", str(until)]
        assert main(["train", *arguments]) == 0
    one, other = (tmp_path / name for name in ("all", "early"))
    for name in ("gru.onnx", "blend.onnx", "tracks.npz", "routes.npz", "calibration.json"):
        assert (one / name).read_bytes() == (other / name).read_bytes()
    for name in ("gru.onnx", "blend.onnx"):  # no stack trace, with this machine's paths
        assert b"_model.py" not in (one / name).read_bytes()
        assert b"site-packages" not in (one / name).read_bytes()
    assert json.loads((one / "model.json").read_text())["horizon_s"] == 1800
    assert outputs(early, settings(model=one))["forecasts"]


def test_too_little_history_is_refused(tmp_path, capsys):
    (tmp_path / "few.csv").write_text(csv_text(convoy(range(9))))
    assert main(["train", str(tmp_path / "few.csv"), "--out", str(tmp_path / "model")]) == 2
    assert "give more history" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_the_blend_in_onnx_and_pytorch_agree(tmp_path, harbour_rows):
    torch.manual_seed(0)
    bundle, model = Bundle.open("harbour"), Blend(2160)
    with torch.no_grad():
        for weights in model.parameters():
            weights += 0.02 * torch.randn_like(weights)
    export(model, tmp_path / "blend.onnx")
    history = History.of([reports(harbour_rows)], settings())
    ids, rows, points = history.cases(history.spaced_rows()[::50].copy())
    analogues = Analogues(Paths.load(bundle.folder / PATHS_FILE), bundle.typical_speed_mps, 2160)
    evidence = analogues.evidence(ids, track_states(points, rows), recent_legs(points, rows, 2))
    expected = model(*map(torch.from_numpy, evidence)).detach().numpy()
    assert np.abs(expected).mean() > 0.1
    network = Network(tmp_path / "blend.onnx")
    got = network(**evidence._asdict())
    np.testing.assert_allclose(got, expected, atol=1e-3)
    for some in (slice(5, 6), slice(1, 4), slice(3, 36)):  # the batch makes no difference
        assert (network(**{k: v[some] for k, v in evidence._asdict().items()}) == got[some]).all()


def test_calibration_finds_the_odds_that_made_the_outcomes():
    random, weights = np.random.default_rng(0), np.array([-0.5, 2.0, 0.0, -1.0])
    rows = np.column_stack((np.ones(40_000), random.normal(size=(40_000, 3))))
    came_true = random.random(len(rows)) < expit(rows @ weights)
    np.testing.assert_allclose(logistic_weights(Sample(rows, came_true)), weights, atol=0.07)
    assert logistic_weights(Sample(rows[:20], came_true[:20])) is None
