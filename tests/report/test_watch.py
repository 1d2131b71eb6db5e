"""`comove watch` between a real broker and a real browser."""

import re
from contextlib import closing
from time import time as now

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import NewTopic
from playwright.sync_api import expect

from flink_job.kafka.address import parse_address
from flink_job.kafka.topics import empty_outputs
from flink_job.output.lines import OUTPUTS
from flink_job.report.moments import SHOWN_OUTPUTS
from flink_job.runtime.servers import free_port
from tests.report.browsing import watching
from tests.report.runs import HOSTILE, KINEMATIC, chunks_of, clock, meeting
from tests.scenes import T0, sailing, settings

pytestmark = [pytest.mark.browser, pytest.mark.cluster]


class Job:
    """Writes results as the job does: in transactions, and observed lines six minutes late."""

    def __init__(self, broker, prefix, **flags):
        self.broker, self.prefix = broker, prefix
        self.chunks = chunks_of(
            meeting() + sailing("loner", range(41), -5000), settings(KINEMATIC, **flags)
        )
        topics = [NewTopic(f"{prefix}.{output}", 2, 1) for output in OUTPUTS]
        with closing(KafkaAdminClient(bootstrap_servers=broker)) as admin:
            admin.create_topics(topics)

    def write(self, minutes, commit=True, written_ms=None):
        producer = KafkaProducer(bootstrap_servers=self.broker, transactional_id=self.prefix)
        with closing(producer):
            producer.init_transactions()
            producer.begin_transaction()
            for output, time_ms, _, lines in self.chunks:
                for line in lines.splitlines() if output in SHOWN_OUTPUTS else ():
                    lag = 0 if b'"issued":"' in line else 6
                    if (time_ms // 1000 - T0) // 60 + lag in minutes:
                        producer.send(f"{self.prefix}.{output}", line, timestamp_ms=written_ms)
            producer.flush()
            producer.commit_transaction() if commit else producer.abort_transaction()


def test_forecasts_arrive_through_restarts_of_the_broker_and_the_server(page, broker_server):
    address, port = f"kafka://{broker_server.address}/live", free_port()
    status, trouble, time = map(page.locator, ("#status", "#trouble", "#clock"))
    with watching(address, port=port) as url:
        page.goto(url)
        expect(trouble).to_contain_text("No topic live.forecasts yet")
        job = Job(broker_server.address, "live")
        job.write(range(30, 35), commit=False)
        job.write(range(11))
        expect(time).to_contain_text(clock(10))
        expect(status).to_have_text(re.compile(r"Live · data [\d,]+ days old · written \d+ s ago"))
        expect(page.locator(".tag")).to_have_text(
            [f"3 together at {clock(4)}", re.compile(f"3 at {clock(17)}")]
        )
        expect(page.locator("#alerts")).to_contain_text(HOSTILE)

        page.get_by_role("searchbox").fill("loner")
        expect(page.locator("#found")).to_contain_text(f"0 groups since {clock(0)}, where this")
        page.get_by_role("searchbox").clear()

        broker_server.kill()
        try:
            expect(trouble).to_contain_text("Cannot read from Kafka")
        finally:
            broker_server.start()
        job.write([11])
        expect(time).to_contain_text(clock(11))
        expect(page.locator("#coming .row")).to_have_count(1)
        assert page.faults == []

        page.get_by_role("slider").fill("10")
        page.locator("#coming .row").click()
        expect(page.locator(".outcome")).to_have_text("No such group has been observed so far.")
    expect(trouble).to_contain_text("No answer from comove watch")
    with watching(address, port=port):
        job.write(range(12, 27))
        expect(page.locator(".outcome")).to_contain_text("All 3 have been together")
        expect(time).to_contain_text(clock(10))
        page.get_by_role("button", name="Latest").click()
        expect(time).to_contain_text(clock(26))
        page.goto("about:blank")
    page.faults[:] = [fault for fault in page.faults if "net::ERR_" not in fault]


def test_groups_show_before_they_end_and_a_new_job_replaces_the_old(page, broker):
    job, address = Job(broker, "detect", horizon="0min"), f"kafka://{broker}/detect"
    job.write(range(27), written_ms=int(1000 * (now() - 3600)))
    with watching(address) as url:
        page.goto(url)
        expect(page.locator("#present .row")).to_have_count(2)
        expect(page.locator("#status")).to_contain_text("Nothing new")
        job.write(range(27, 40))
        expect(page.locator("#present .row")).to_have_text([re.compile("a, b, c")])
        expect(page.locator("#status")).to_contain_text("Live")

        empty_outputs(parse_address(address), settings())
        job.write(range(12))
        expect(page.locator("#clock")).to_contain_text(clock(11))
        page.goto("about:blank")
