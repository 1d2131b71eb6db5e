"""The table of reading cases through a real broker."""

import json
from contextlib import closing

import pytest

from tests.cluster.rig import Stream
from tests.reading.cases import CASES, FLAGS, READ, REFUSED, expected, found, records, timed_records
from tests.scenes import aisstream, joining_and_leaving

pytestmark = pytest.mark.cluster

OPTIONS = ["--bounded", *(f"--{flag}={value}" for flag, value in FLAGS.items())]


def test_every_case_in_one_topic(stream):
    sent = sorted((each for name in READ for each in timed_records(name)), key=lambda x: x[0])
    stream.send((0, json.dumps(record).encode()) for _, record in sent)
    assert stream.run(*OPTIONS) == 0
    written = stream.committed()
    assert found(written["clusters"], written["rejects"]) == expected(*READ)


def test_a_convoy_is_one_event_by_the_names_in_its_messages(stream):
    vessels = {f"36700000{k}": (f"BOAT {k}", 70 if k else 52, 30) for k in range(4)}
    stream.send((0, each) for each in aisstream(joining_and_leaving(list(vessels)), vessels))
    assert stream.run("--bounded", "--between=tug:cargo", "--parallelism=2", "--skip-berths") == 0
    [event] = map(json.loads, stream.committed()["events"])
    assert event["names"] == [name for name, *_ in vessels.values()]
    assert (event["kinds"], event["duration_s"]) == (["tug", "cargo", "cargo", "cargo"], 39 * 60)


@pytest.mark.parametrize("name", REFUSED)
def test_a_topic_that_would_be_misread_is_refused(name, cluster, capsys):
    with closing(Stream(cluster, f"refused{REFUSED.index(name)}")) as stream:
        stream.send((k % 2, json.dumps(each).encode()) for k, each in enumerate(records(name)))
        assert stream.run(*OPTIONS) == 2
    assert CASES[name].refusal in capsys.readouterr().err
