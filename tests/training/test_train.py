import json
import subprocess
import sys

import pytest

from flink_job.cli import main
from flink_job.errors import UserError
from flink_job.predictors import load_predictor
from flink_job.units import format_time
from tests.memory.test_learning import miss_m, round_a_bend
from tests.scenes import convoy, csv_text, minute, outputs, settings


def test_training_is_seeded_and_never_reads_past_until(tmp_path, harbour_rows):
    until = harbour_rows[1200][1]
    early = [row for row in harbour_rows if row[1] < until]
    for name, rows in (("all", harbour_rows), ("early", early)):
        (tmp_path / f"{name}.csv").write_text(csv_text(rows))
        arguments = [f"{tmp_path / name}.csv", "--out", str(tmp_path / name), "--until", str(until)]
        assert main(["train", *arguments]) == 0
    one, other = (tmp_path / name for name in ("all", "early"))
    for name in ("gru.onnx", "tracks.npz", "routes.npz"):
        assert (one / name).read_bytes() == (other / name).read_bytes()
    for trace in (b"_model.py", b"site-packages"):  # no stack trace, with this machine's paths
        assert trace not in (one / "gru.onnx").read_bytes()
    assert json.loads((one / "model.json").read_text())["horizon_s"] == 1800
    assert outputs(early, settings(model=one))["forecasts"]


def test_too_little_history_is_refused(tmp_path, capsys):
    (tmp_path / "few.csv").write_text(csv_text(convoy(range(9))))
    assert main(["train", str(tmp_path / "few.csv"), "--out", str(tmp_path / "model")]) == 2
    assert "give more history" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_a_seed_needs_no_torch_and_gives_auto_a_head_start(tmp_path):
    earlier = [row for k in range(8) for row in round_a_bend(f"v{k}", 47 * k)]
    (tmp_path / "earlier.csv").write_text(csv_text(earlier))
    command = ["train", "earlier.csv", "--predictor", "auto", "--out", "seed"]
    no_torch = "import sys; sys.modules['torch'] = None; import flink_job.__main__"
    subprocess.run([sys.executable, "-c", no_torch, *command], cwd=tmp_path, check=True)
    today = round_a_bend("new", 60 * 24 * 400)
    issued, seed = minute(format_time(today[8][1] * 1000)), tmp_path / "seed"
    assert miss_m(today, "new", issued, model=seed) < 450 < 2000 < miss_m(today, "new", issued)
    with pytest.raises(UserError, match="was not trained for gru"):
        load_predictor(settings(model=seed, predictor="gru"))
