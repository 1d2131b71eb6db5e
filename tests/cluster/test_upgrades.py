import json
import shutil
from collections import Counter

import pytest

from flink_job.predictors.bundle import Bundle
from flink_job.state.restoring import labelled
from flink_job.units import format_time
from tests.cluster import savepoint
from tests.cluster.rig import EPILOGUE, assert_same, disordered, records, wait_for

pytestmark = pytest.mark.cluster

MODEL = ("--model", "harbour")


def test_another_parallelism_and_refusals(stream, rows, expected_live, capsys):
    sending = records(disordered(rows) + EPILOGUE)
    stream.send(sending[:500])
    assert stream.run(*MODEL) == 0
    stream.wait_for_results()

    def refusal(*flags):
        assert stream.run(*MODEL, *flags) == 2
        return capsys.readouterr().err

    job = stream.job
    assert "replace it with --upgrade" in refusal()
    assert "with --step 1min and cannot go on with --step 30s" in refusal("--upgrade", "--step=30s")
    assert stream.job == job
    stream.send(sending[500:800])
    saved = stream.cluster.rest.stop(job)
    wait_for(lambda: stream.job is None)
    assert f"results; go on from them with --from-savepoint {saved}," in refusal()
    for flag, value in {"--step": "30s", "--shards": "5", "--distance": "1km"}.items():
        assert f"cannot go on with {flag} {value}" in refusal(
            "--from-savepoint", saved, flag, value
        )
    assert stream.run(*MODEL, "--from-savepoint", saved, "--parallelism", 2) == 0
    stream.send(sending[800:])
    assert_same(stream.finish(expected_live), expected_live)


def test_a_cancelled_job_goes_on_from_its_last_checkpoint(stream, rows, expected_live, capsys):
    sending = records(disordered(rows) + EPILOGUE)
    stream.send(sending[:700])
    assert stream.run(*MODEL) == 0
    stream.wait_for_results()
    kept = stream.cluster.folder / "flink" / "checkpoints" / stream.job
    stream.close()
    last = max(kept.glob("chk-*/_metadata"), key=lambda path: int(path.parent.name[4:]))
    assert stream.run(*MODEL, "--from-savepoint", last.parent, "--step=30s") == 2
    assert "cannot go on with --step 30s" in capsys.readouterr().err
    assert stream.run(*MODEL, "--state", kept.parents[1]) == 0
    assert str(last.parent) in capsys.readouterr().out
    stream.send(sending[700:])
    assert_same(stream.finish(expected_live), expected_live)


def test_a_new_model(stream, rows, file_run, tmp_path):
    expected_live = file_run(rows + EPILOGUE, model="harbour", predictor="gru")
    sending = records(disordered(rows) + EPILOGUE)
    stream.send(sending[:700])
    assert stream.run("--parallelism", 2) == 0
    stream.wait_for_results()
    model = shutil.copytree(Bundle.open("harbour").folder, tmp_path / "model")
    assert stream.run("--upgrade", "--model", model, "--predictor", "gru") == 0
    stream.send(sending[700:])
    written = stream.finish(expected_live)
    assert_same(written, expected_live, ["clusters", "rejects"])
    assert observed(written) == observed(expected_live)
    cut = rows[700][1]
    assert forecasts(written, cut) == forecasts(expected_live, cut) != []
    assert forecasts(written, 0) != forecasts(expected_live, 0)
    news = Counter((x["id"], x["status"]) for x in map(json.loads, written["alerts"]))
    assert {count for (_, status), count in news.items() if status != "updated"} == {1}
    assert all((alert, "raised") in news for alert, _ in news)


@pytest.mark.parametrize("stream", [savepoint.NAME], indirect=True)
def test_the_savepoint_of_format_1_restores(stream, file_run, capsys):
    stream.send(records(savepoint.BEFORE))
    assert stream.run("--from-savepoint", savepoint.FOLDER / "format-1", "--parallelism", 2) == 0
    stream.send(records(savepoint.AFTER + EPILOGUE))
    expected = file_run(savepoint.ROWS + EPILOGUE)
    written = stream.finish(expected)
    assert_same(written, expected, ["clusters"])
    assert format_time(savepoint.START * 1000) in {
        json.loads(x)["start"] for x in written["clusters"]
    }
    # The memory starts empty, so forecasts may differ, but none is missing.
    issued = [
        {json.loads(line)["issued"] for line in forecasts(lines, savepoint.CUT)}
        for lines in (written, expected)
    ]
    assert issued[0] == issued[1] != set()
    assert len(written["forecasts"]) < len(expected["forecasts"])  # it did not start over
    assert [json.loads(line)["reason"] for line in written["rejects"]] == ["future"]
    first = next(x for x in map(json.loads, written["alerts"]) if x["status"] != "updated")
    assert first["status"] == "confirmed"  # it was raised before the savepoint
    assert stream.run("--from-savepoint", savepoint.FOLDER / "format-1") == 2
    assert "results that this job's state does not account for" in capsys.readouterr().err
    assert stream.committed() == written


def test_a_savepoint_names_its_settings():
    fixed = labelled((savepoint.FOLDER / "format-1" / "_metadata").read_bytes())
    assert (fixed["INPUT"], fixed["--step"], fixed["--shards"]) == (savepoint.NAME, "1min", "3")


def observed(lines):
    return [line for line in lines["transitions"] if json.loads(line)["issued"] is None]


def forecasts(lines, after_s):
    """Without the probabilities, which have learnt from all earlier forecasts."""
    after = format_time(after_s * 1000)
    later = (line for line in lines["forecasts"] if json.loads(line)["issued"] > after)
    return sorted(line.partition(b',"probability"')[0] + b"}" for line in later)
