"""What `comove watch` holds and serves, whatever comes from the topics."""

import json
import random
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from flink_job.errors import UserError
from flink_job.report import window as windows
from flink_job.report.moments import SHOWN_OUTPUTS
from flink_job.report.ordered_lines import time_of
from flink_job.report.server import serving
from flink_job.report.window import Window
from tests.scenes import T0


@pytest.fixture(scope="module")
def records(meeting_run):
    return [
        (output, line)
        for output in SHOWN_OUTPUTS
        for line in (meeting_run / f"{output}.jsonl").read_bytes().splitlines()
    ]


def news_of(records, window=None, server="", since=0):
    window = window or Window()
    for record in records:
        window.add(*record)
    return json.loads(window.news(server, since))


def test_only_the_newest_times_stay_in_any_order_of_arrival(records, monkeypatch):
    monkeypatch.setattr(windows, "MAX_TIMES", 5)
    news = news_of(random.Random(0).sample(records, len(records)))
    assert sorted(news["times"]) == [T0 + 60 * m for m in range(36, 41)]
    assert all({"slice", "paths", "groups"} <= each["frame"].keys() for each in news["moments"])


def test_forecasts_far_ahead_do_not_crowd_out_the_slices(records, monkeypatch):
    monkeypatch.setattr(windows, "MAX_TIMES", 3)

    def step(record):  # at which the job writes it
        return time_of(record[1]) + 360 * (b'"issued":"' not in record[1])

    news = news_of(sorted((each for each in records if step(each) <= T0 + 1200), key=step))
    assert sorted(news["times"]) == [T0 + 60 * m for m in range(12, 21)]


def test_bytes_are_bounded_in_all_and_at_one_time(records, monkeypatch):
    monkeypatch.setattr(windows, "MAX_BYTES", 10_000)
    monkeypatch.setattr(windows, "MAX_BYTES_OF_OUTPUT", 2000)
    flood = [record for record in records if record[0] == "forecasts"][-1:] * 1000
    news = news_of(records + flood)
    assert max(news["times"]) == T0 + 2400 and news["thinned"] == ["lines"]
    assert len(json.dumps(news)) < 10_000


def test_a_page_gets_what_changed_or_everything_from_a_new_server(records):
    window = Window()
    first = news_of(records[1:], window)
    later = news_of(records[:1], window, first["server"], first["version"])
    assert [each["frame"]["time"] for each in later["moments"]] == [T0 - 360]
    assert len(news_of(records, None, later["server"], later["version"])["moments"]) == 47


def test_a_time_whose_first_lines_were_skipped_is_not_shown(records):
    output, line = records[0]
    assert min(news_of([*records, (output, line, 0, True)])["times"]) == T0 - 300


def test_foreign_lines_do_not_hide_the_others(records):
    issued = next(line for output, line in records if output == "forecasts")[:33]
    junk = [b"", b"\xff", b'{"time":"soon"}', issued, issued + b'"members":1}']
    spoilt = [(output, line) for output in SHOWN_OUTPUTS for line in junk]
    assert news_of(records + spoilt)["moments"] == news_of(records)["moments"]


def test_on_loopback_a_foreign_host_name_is_refused():
    with serving("127.0.0.1", 0, "page", Window()) as url:
        port = urlsplit(url).port

        def status(path, host):
            connection = HTTPConnection("127.0.0.1", port)
            connection.request("GET", path, headers={"Host": host})
            return connection.getresponse().status

        assert status("/", f"localhost:{port}") == status("/news", f"127.0.0.1:{port}") == 200
        assert status("/", "other.test") == status("/news", f"localhost.other.test:{port}") == 403
        assert status("/file", "localhost") == status("/news?since=x", "localhost") == 404
        assert status("/land/1/-74/40", "localhost") == 200
        assert status("/land/0/0/0", "localhost") == status("/land/10/5/90", "localhost") == 404
        with pytest.raises(UserError, match="change --host or --port"):
            serving("127.0.0.1", port, "page", Window()).__enter__()
