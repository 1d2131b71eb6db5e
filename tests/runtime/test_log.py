import io

from flink_job.runtime.log import Log


def written(path, text, keep):
    log = Log(path, keep)
    log.follow(io.BytesIO(text + b"4321\n"))
    assert log.port.result() == 4321
    log.close()
    return log


def test_the_log_outlives_a_restart_and_is_rotated(tmp_path, monkeypatch):
    monkeypatch.setattr("flink_job.runtime.log._FILE_BYTES", 1000)
    path = tmp_path / "flink.log"
    crashed = written(path, b"2026-01-01T00:00 ERROR Task - 100% full \xff\n", keep=True)
    assert crashed.last_error.startswith("100% full")
    written(path, b"again\n", keep=True)
    assert path.read_text().splitlines()[1:] == ["4321", "again", "4321"]
    written(path, b"a line\n" * 2000, keep=True)
    sizes = [each.stat().st_size for each in tmp_path.iterdir()]
    assert (len(sizes), max(sizes) <= 1000) == (5, True)
    written(path, b"", keep=False)
    assert path.read_text() == "4321\n"
