import json
from collections import Counter

import pytest

from flink_job.cli import main
from flink_job.evaluation.evaluate import evaluate
from tests.scenes import T0, at, convoy, csv_text, outputs, settings


def scores_of(rows, folder, chosen):
    (folder / "in.csv").write_text(csv_text(rows))
    return evaluate([str(folder / "in.csv")], folder / "out", chosen)


def row_of(evaluation, table, **wanted):
    [row] = [row for row in evaluation["tables"][table] if wanted.items() <= row.items()]
    return row


def test_a_perfect_forecast_gets_perfect_scores(tmp_path):
    """Three boats on straight courses come together and part."""
    rows = [
        (name, T0 + 60 * m, *at(300 * m + 100 * k, (k - 1) * (110 * (m - 40) + 5)))
        for k, name in enumerate("abc")
        for m in range(90)
    ]
    evaluation = scores_of(rows, tmp_path, settings(types="clique"))
    for minutes in (5, 15):
        perfect, idle = (
            {
                table: row_of(evaluation, table, predictor=name, horizon_min=minutes)
                for table in ("position_error_m", "similarity", "new_groups", "nged")
            }
            for name in ("dead reckoning", "nothing changes")
        )
        assert perfect["position_error_m"]["mean"] < 1 < 1000 < idle["position_error_m"]["mean"]
        assert perfect["similarity"]["overall"]["q1"] > 0.99 > idle["similarity"]["overall"]["q1"]
        assert (perfect["new_groups"]["f1"], idle["new_groups"]["f1"]) == (1, 0)
        assert perfect["new_groups"]["lead_min"]["median"] == minutes - 2
        assert perfect["nged"]["max"] == 0 < idle["nged"]["max"]
    alerts = row_of(evaluation, "alerts", predictor="dead reckoning")
    assert (alerts["alerts"], alerts["precision"], alerts["recall"]) == (1, 1, 1)


def test_real_traffic_is_scored_as_the_job_would_run_it(harbour_rows, tmp_path):
    chosen = settings(model="harbour", predictor="auto")
    evaluation = scores_of(harbour_rows, tmp_path, chosen)
    lines = outputs(harbour_rows, chosen)["alerts"]
    scored = {
        x["id"] for x in lines if x["status"] == "raised" and x["issued"] <= evaluation["until"]
    }
    statuses = Counter(line["status"] for line in lines if line["id"] in scored)
    alerts = row_of(evaluation, "alerts", predictor="auto")
    assert alerts["confirmed"] == statuses["confirmed"] > 10
    assert alerts["alerts"] == statuses["confirmed"] + statuses["withdrawn"]
    calibration = row_of(evaluation, "calibration", predictor="auto", of="forecasts")
    assert calibration["brier"] < calibration["brier_of_mean"]
    assert evaluation["warnings"] == []
    assert (
        json.loads((tmp_path / "out" / "evaluation.json").read_text())["tables"]
        == evaluation["tables"]
    )
    assert len(list((tmp_path / "out").glob("*.svg"))) == 6


def test_a_test_period_within_the_training_period_gets_a_warning(harbour_rows, tmp_path):
    rows = [(name, time - 4 * 86_400, *place) for name, time, *place in harbour_rows[:600]]
    [warning] = scores_of(rows, tmp_path, settings(model="harbour", horizon="5min"))["warnings"]
    assert "overlaps the model's training period" in warning
    assert warning in (tmp_path / "out" / "tables.md").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [([], "must go on for a whole --horizon"), (["--horizon=0min"], "above 0min")],
)
def test_nothing_to_score_is_refused(tmp_path, capsys, flags, message):
    (tmp_path / "in.csv").write_text(csv_text(convoy(range(9))))
    assert main(["evaluate", str(tmp_path / "in.csv"), "--out", str(tmp_path / "out"), *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
