import numpy as np
import onnxruntime
import torch
from flink_job.training.general.fit import fit, loss_of, tensors_of
from flink_job.training.general.lessons import lessons_of
from flink_job.training.general.model import General, export
from flink_job.training.general.traffic import invented_city

from flink_job.predictors.analogues import KNOTS
from flink_job.predictors.auto import NETWORK_FILE
from flink_job.predictors.bundle import bundled
from flink_job.predictors.network import Network
from tests.scenes import settings


def test_the_network_learns_and_is_the_same_in_onnx(tmp_path):
    random = np.random.default_rng(0)
    traffic = invented_city(40, 1, 60, random).filled_in(30).blurred(2, random).scaled(-1, 1.2)
    lessons = lessons_of(traffic, settings(max_speed="999kn"), 2000, random)
    assert lessons.evidence.features[..., 0].mean() > 0.1  # there are analogues
    torch.manual_seed(0)
    model, tensors = General(), tensors_of([lessons], "cpu")
    everything = (tensors, torch.arange(len(lessons.true)), torch.ones(KNOTS))
    before = loss_of(model, *everything).item()
    fit(model, tensors, 20, lambda _: None)
    assert loss_of(model, *everything).item() < 0.9 * before

    export(model, tmp_path / "network.onnx")
    evidence = {k: v[-200:].astype(np.float32) for k, v in lessons.evidence._asdict().items()}
    expected, _ = model(*map(torch.from_numpy, evidence.values()))
    got = Network(tmp_path / "network.onnx")(**evidence)
    np.testing.assert_allclose(got, expected.detach().numpy(), atol=1e-3)
    ours, shipped = (
        [(each.name, each.shape[1:]) for each in onnxruntime.InferenceSession(path).get_inputs()]
        for path in (tmp_path / "network.onnx", bundled(NETWORK_FILE))
    )
    assert ours == shipped
