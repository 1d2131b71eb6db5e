import numpy as np
import pytest
import torch
from flink_job.training.gru_model import GruFlp, export

from flink_job.predictors.gru import LEGS
from flink_job.predictors.network import Network


@pytest.fixture
def inputs():
    random = np.random.default_rng(0)
    legs = random.uniform((-400, -400, 30), (400, 400, 200), (70, LEGS, 3)).astype(np.float32)
    legs[:20, :3] = 0
    return legs, random.uniform(1, 1800, (70, 9)).astype(np.float32)


def test_onnx_and_pytorch_agree(tmp_path, inputs):
    torch.manual_seed(0)
    model = GruFlp(speed_mps=5.0)
    export(model, tmp_path / "gru.onnx")
    expected = model(*map(torch.from_numpy, inputs)).detach().numpy()
    network = Network(tmp_path / "gru.onnx")
    got = network(legs=inputs[0], ahead_s=inputs[1])
    assert np.abs(expected).mean() > 10
    np.testing.assert_allclose(got, expected, atol=0.01)
    for rows in (slice(5, 6), slice(19, 22), slice(3, 36)):  # the batch makes no difference
        assert (network(legs=inputs[0][rows], ahead_s=inputs[1][rows]) == got[rows]).all()
    one_time = network(legs=inputs[0], ahead_s=inputs[1][:, :1])
    np.testing.assert_allclose(one_time, expected[:, :1], atol=0.01)


def test_the_shared_last_cell_is_a_plain_gru(inputs):
    torch.manual_seed(0)
    model, (legs, ahead_s) = GruFlp(speed_mps=5.0), map(torch.from_numpy, inputs)
    seconds, ahead = legs[..., 2:], ahead_s[:, :1]
    next_s = torch.cat((seconds[:, 1:], ahead[..., None]), 1)
    steps = torch.cat((legs[..., :2] / seconds.clamp(min=1e-3) / 5, seconds / 60, next_s / 600), -1)
    expected = model.out(torch.relu(model.dense(model.gru(steps)[1][0]))) * 5 * ahead
    torch.testing.assert_close(model(legs, ahead_s)[:, 0], expected, atol=0.01, rtol=0)
