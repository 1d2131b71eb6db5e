import pytest

from flink_job.cli import main
from flink_job.settings import PROFILES, Settings
from tests.scenes import convoy, csv_text


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(csv_text(convoy(range(5))))
    (tmp_path / "typo.toml").write_text('distanse = "1km"')
    (tmp_path / "bare.toml").write_text("distance = 1km")
    (tmp_path / "done").mkdir()
    (tmp_path / "done" / "clusters.jsonl").write_text("precious")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv --out out", "missing.csv: no such file"),
        ("missing.csv --out done --overwrite", "missing.csv: no such file"),
        ("in.csv", "required: --out"),
        ("in.csv --out done", "add --overwrite"),
        ("in.csv --out in.csv", "cannot make this folder"),
        ("in.csv --out out --distance 500", "--distance 500: give a distance with its unit"),
        ("in.csv --out out --min-size 1", "--min-size 1: give a whole number from 2"),
        ("in.csv --out out --step 0s", "--step must be"),
        ("in.csv --out out --types flock", "choose from clique, connected"),
        ("in.csv --out out --profile space", "choose from maritime"),
        ("in.csv --out out --predictor gru", "needs --model"),
        ("in.csv --out out --model done", "found no model.json"),
        ("in.csv --out out --model harbour --predictor gru --horizon 1h", "predicts 30min ahead"),
        ("in.csv --out out --config typo.toml", "did you mean distance?"),
        ("in.csv --out out --config bare.toml", "bare.toml"),
    ],
)
def test_a_mistake_gets_one_line_and_touches_nothing(arguments, message, folder, capsys):
    before = sorted(folder.rglob("*"))
    assert main(["run", *arguments.split()]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize("profile", PROFILES)
def test_described_settings_can_be_given_again(profile):
    chosen = Settings.parse({"profile": profile, "min_speed": "0.5kn", "types": ["clique"]})
    assert Settings.parse(chosen.describe()) == chosen
