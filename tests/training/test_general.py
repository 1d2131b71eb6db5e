import numpy as np
import onnxruntime
import torch
from flink_job.training.general.fit import fit, loss_of, tensors_of
from flink_job.training.general.lessons import lessons_of
from flink_job.training.general.model import General, export
from flink_job.training.general.traffic import invented_city

from flink_job.predictors.analogues import KNOTS, Evidence
from flink_job.predictors.auto import ALONE_FILE, NETWORK_FILE, Networks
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

    (tmp_path / "general").mkdir()
    export(model, tmp_path)
    evidence = {k: v[-200:].astype(np.float32) for k, v in lessons.evidence._asdict().items()}
    expected, _ = model(*map(torch.from_numpy, evidence.values()))
    got = Network(tmp_path / NETWORK_FILE)(**evidence)
    np.testing.assert_allclose(got, expected.detach().numpy(), atol=1e-3)
    ours, shipped = (
        [(each.name, each.shape[1:]) for each in onnxruntime.InferenceSession(path).get_inputs()]
        for path in (tmp_path / NETWORK_FILE, bundled(NETWORK_FILE))
    )
    assert ours == shipped


def test_the_shipped_network_needs_no_room_for_missing_analogues():
    random = np.random.default_rng(1)
    traffic = invented_city(60, 1, 60, random).blurred(2, random)
    lessons = lessons_of(traffic, settings(max_speed="999kn"), 2000, random)
    evidence = Evidence._make(each.astype(np.float32) for each in lessons.evidence)
    networks = Networks(Network(bundled(NETWORK_FILE)), Network(bundled(ALONE_FILE)))
    counts, whole = evidence.features[..., 0].sum(axis=1), networks.answers(evidence)
    for width in (0, 1, 4, 14):
        cases = counts <= width
        assert (counts == width).any()
        narrow = Evidence(evidence.own[cases], *(x[cases, :width].copy() for x in evidence[1:]))
        np.testing.assert_allclose(networks.answers(narrow), whole[cases], atol=1e-5)
