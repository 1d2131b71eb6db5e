"""The live page of a real job. It is watched over TLS and SASL.

The tests share the job. Each plays its own scene, a while after the one before has fallen silent.
After such a leap, the job's clock moves on only with the ninth report.
"""

import re
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from playwright.sync_api import expect

from flink_job.cli import main
from flink_job.kafka.topics import create_topics
from flink_job.runtime.local import QUICK_START
from flink_job.units import format_time
from tests.cluster.rig import PATIENCE_S, message
from tests.cluster.secure import PASSWORD, login, secure_broker
from tests.report.browsing import selected_members, serious_faults, watching
from tests.report.runs import HOSTILE, meeting
from tests.scenes import T0, convoy, csv_text, sailing

pytestmark = [pytest.mark.browser, pytest.mark.cluster]

COMOVE = (sys.executable, "-m", "flink_job")
FLAGS = "--predictor kinematic --lateness 0s --checkpoint-interval 1s --idle-timeout 5s --shards 1"
# Each time that the page draws: the clock, and each object's place and whether it is in view.
RECORD = """() => {
    window.drawn = [];
    const draw = view.map.draw.bind(view.map);
    view.map.draw = () => {
        draw();
        const [time, objects] = [view.time, view.run.objectsAt(view.time)];
        const row = ({ id, place }) => [id, ...place, view.map.chart.shows()(place)];
        queueMicrotask(() => drawn.push([time, objects.map(row)]));
    };
}"""


class Live:
    def __init__(self, folder, stack):
        self.folder, self._job = folder, None
        self.broker = stack.enter_context(secure_broker(folder))
        self._producer = KafkaProducer(bootstrap_servers=self.broker.address, linger_ms=20)
        stack.enter_context(closing(self._producer))
        stack.callback(self._stop_job)
        self.start_job("first")
        self.address = f"kafka://{self.broker.secure_address}/port"
        self.url = stack.enter_context(watching(self.address, *login(folder, PASSWORD)))

    def start_job(self, topic, *flags):
        self._stop_job()
        self.topic, self._sent_s, self._origin_s = topic, T0, T0
        with KafkaAdminClient(bootstrap_servers=self.broker.address) as admin:
            create_topics(admin, [topic], num_partitions=1)
        kafka = f"kafka://{self.broker.address}"
        command = [*COMOVE, "run", f"{kafka}/{topic}", "--out", f"{kafka}/port", *FLAGS.split()]
        self._job = subprocess.Popen(
            ["env", f"JAVA_TOOL_OPTIONS={QUICK_START}", *command, *flags], cwd=self.folder
        )

    def _stop_job(self):
        if self._job:
            self._job.terminate()
            self._job.wait(PATIENCE_S)

    def begin(self, page, rows):
        """Returns the rows at the times at which they will be sent."""
        self._origin_s = self._sent_s // 60 * 60 + 15 * 60
        shift = self._origin_s - min(row[1] for row in rows)
        self._rows = sorted(((a, time + shift, *b) for a, time, *b in rows), key=lambda row: row[1])
        if page:
            page.goto(self.url)
        return self._rows

    def clock(self, minute):
        return format_time(1000 * (self._origin_s + 60 * minute))[11:16]

    def rows_to_close(self, minute):
        """Those not yet sent, up to the reports that close this minute's step."""
        sent_s, self._sent_s = self._sent_s, self._origin_s + 60 * (minute + 1)
        return [row for row in self._rows if sent_s < row[1] <= self._sent_s]

    def play(self, page, minute):
        for row in self.rows_to_close(minute):
            self._producer.send(self.topic, message(row))
        self._producer.flush()
        self.await_step(page, minute)

    def await_step(self, page, minute):
        newest = f"window.view?.run.stops.at(-1) >= {self._origin_s + 60 * minute}"
        page.wait_for_function(f"() => {newest}", timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with ExitStack() as stack:
        yield Live(tmp_path_factory.mktemp("live"), stack)


def loners(minutes):
    return sailing("north", minutes, 12_000) + sailing("south", minutes, -12_000)


def test_the_manuals_replay_moves_with_every_object_in_view_at_its_last_report(
    live, page, harbour_rows
):
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    assert re.search(r"comove replay .*harbour.csv.gz.*(\\\n.*)?--speed \d", manual)
    rows = live.begin(page, [row for row in harbour_rows if row[1] <= harbour_rows[0][1] + 1860])
    live.play(page, 1)  # the job is up
    page.evaluate(RECORD)
    path, to = live.folder / "sample.csv", f"kafka://{live.broker.address}/{live.topic}"
    for minute in (10, 11, 20, 30):
        path.write_text(csv_text(live.rows_to_close(minute)))
        assert main(["replay", str(path), "--to", to, "--speed", "300"]) == 0
        live.await_step(page, minute)
        expect(page.locator("#clock")).to_contain_text(live.clock(minute))
    drawn = [each for each in page.evaluate("drawn") if each[0] >= rows[0][1]]
    times = [time for time, _ in drawn]
    assert times == sorted(times) and len(set(times)) >= 4
    for time, objects in drawn:
        last = {name: (lat, lon) for name, at, lon, lat in rows if time - 360 <= at <= time}
        shown = {name: pytest.approx((lat, lon), abs=1e-5) for name, lat, lon, _ in objects}
        assert last == shown and all(in_view for *_, in_view in objects)
    assert {name for name, *_ in drawn[-1][1]} - {name for name, *_ in drawn[0][1]}


def test_an_alert_is_announced_and_closes_while_no_group_is_forecast(live, page):
    rows = [
        row for row in meeting() if row[0] in (HOSTILE, "tug-1", "tug-2") and row[1] <= T0 + 480
    ]
    live.begin(page, rows + loners(range(32)))
    live.play(page, 1)  # before the alert
    live.play(page, 8)
    expect(page).to_have_title("(1) New alert · port · comove")
    assert serious_faults(page) == []
    page.get_by_role("alert").get_by_role("button", name=f"tug-2 at {live.clock(17)}").click()
    expect(page).to_have_title("port · comove")
    expect(page.locator(".outcome")).to_have_text("It is still open.")
    for minute in (25, 30):
        live.play(page, minute)
        expect(page.locator("#clock")).to_contain_text(live.clock(minute))
        expect(page.locator("#coming")).to_contain_text("No group is forecast")
    expect(page.locator("#alerts")).to_contain_text("None is open")
    expect(page.locator(".outcome")).to_contain_text("Withdrawn at")


def test_a_selected_group_ends_while_the_focus_stays(live, page):
    parting = [row for row in convoy(range(14)) if row[0] != "c" or row[1] <= T0 + 720]
    live.begin(page, parting + loners(range(34)))
    live.play(page, 9)
    row = page.locator("#present .row")
    expect(page.locator("#present")).to_contain_text(f"As observed at {live.clock(3)}")
    row.press("Enter")
    expect(selected_members(page)).to_have_text(list("abc"))
    expect(page.locator("#selected")).to_contain_text(f"together since {live.clock(0)}")
    live.play(page, 12)
    expect(page.locator(".state")).to_have_text(f"Last observed at {live.clock(6)}.")
    expect(row).to_be_focused()
    live.play(page, 22)
    expect(page.locator(".state")).to_contain_text(f"It ended at {live.clock(12)}")
    expect(row).to_have_count(0)
    live.play(page, 32)
    page.get_by_role("button", name="Events").click()
    expect(page.locator("#events tbody tr").first).to_contain_text(re.compile("a, b, c.*12 min"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert ",720,3,a; b; c," in download.value.path().read_text("utf-8-sig")


def test_density_updates_while_it_is_open(live, page):
    live.begin(page, convoy(range(22), "def"))
    live.play(page, 15)
    page.get_by_role("button", name="Density").click()
    totals = page.locator("#density-scale small")
    before = int(totals.inner_text().split()[0])
    live.play(page, 20)
    expect(totals).not_to_contain_text(f"{before} actual")
    expect(page.locator("#density-subject")).to_contain_text(" since ")


def test_a_silent_feed_is_shown_and_the_group_is_defined(live, page):
    live.begin(page, loners(range(12)))
    live.play(page, 10)
    expect(page.locator("#trouble")).to_have_text(
        re.compile(f"The feed is silent.*stands at {live.clock(10)}")
    )
    expect(page.locator("#definition")).to_contain_text("linked by gaps of at most 1.5 km")


def test_a_wrong_password_is_told_in_words(live, page, tmp_path):
    (tmp_path / "ca.pem").write_bytes((live.folder / "ca.pem").read_bytes())
    with watching(live.address, *login(tmp_path, "wrong")) as url:
        page.goto(url)
        expect(page.locator("#trouble")).to_contain_text("refuses the TLS and SASL")
        expect(page.locator("#trouble")).not_to_contain_text(re.compile("Error|Exception"))
        page.goto("about:blank")


def test_a_job_that_overwrites_starts_the_page_afresh(live, page):
    live.begin(page, convoy(range(12), "ghi"))
    live.play(page, 10)
    page.locator("#present .row", has_text="g, h, i").click()
    page.get_by_label("One step earlier").click()
    live.start_job("second", "--overwrite")
    expect(page.locator("#nothing")).to_be_visible(timeout=1000 * PATIENCE_S)
    live.begin(None, loners(range(12)))
    live.play(page, 10)
    expect(page.locator("#clock")).to_contain_text(live.clock(10))
    expect(page.locator("#selected")).to_be_hidden()
    expect(page.locator("#closed")).to_contain_text("None has closed")
    page.get_by_role("searchbox").fill("g")
    expect(page.locator("#found")).to_contain_text("No object on this page")
