"""The table of reading cases through a real broker."""

import json
from contextlib import closing

import pytest

from tests.cluster.rig import Stream
from tests.reading.cases import CASES, FLAGS, READ, REFUSED, expected, found, records, timed_records

pytestmark = pytest.mark.cluster

OPTIONS = ["--bounded", *(f"--{flag}={value}" for flag, value in FLAGS.items())]


def test_every_case_in_one_topic(stream):
    sent = sorted((each for name in READ for each in timed_records(name)), key=lambda x: x[0])
    stream.send((0, json.dumps(record).encode()) for _, record in sent)
    assert stream.run(*OPTIONS) == 0
    written = stream.committed()
    assert found(written["clusters"], written["rejects"]) == expected(*READ)


@pytest.mark.parametrize("name", REFUSED)
def test_a_topic_that_would_be_misread_is_refused(name, cluster, capsys):
    with closing(Stream(cluster, f"refused{REFUSED.index(name)}")) as stream:
        stream.send((k % 2, json.dumps(each).encode()) for k, each in enumerate(records(name)))
        assert stream.run(*OPTIONS) == 2
    assert CASES[name].refusal in capsys.readouterr().err
