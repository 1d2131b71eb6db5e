import json
import random

import numpy as np
import pytest

from flink_job.kafka.replay import messages
from flink_job.operators.publish import split_oversized
from flink_job.output.lines import Chunk
from flink_job.reading.messages import MessageReader, objects_in
from flink_job.reading.text import MAX_LINE_BYTES
from flink_job.tracks.reports import Reason
from tests.reading.files import positions_of
from tests.reading.test_layouts import aisstream
from tests.scenes import T0, convoy, reports, settings

REPORT = {"id": "a", "time": T0, "lon": 11.25, "lat": 55.5}


def packet(message, partition=0, offset=0, sent_s=T0 + 10**8):
    text = message if isinstance(message, str) else json.dumps(message)
    return f"{partition:07}{offset:018}{sent_s:012}{text}".encode()


def read(*packets, **flags):
    """The usable reports as rows, and the reasons of the others."""
    rows, reasons = [], []
    for _, _, batch, rejects in MessageReader(settings(flags)).read(packets):
        ids, time_ms, lon, lat, *_ = positions_of(batch)
        reasons += ["not_a_position"] * batch.is_static.sum()
        rows += zip(ids.astype(str), time_ms / 1000, lon, lat, strict=True)
        reasons += [Reason(number).name.lower() for number in rejects.reason]
    return rows, reasons


@pytest.mark.parametrize(
    ("message", "flags"),
    [
        (REPORT, {}),
        (REPORT | {"time": T0 * 1000, "lon": "11.25", "other": [1]}, {}),
        ({"mmsi": "a", "timestamp": "2020-09-13T12:30:00Z", "longitude": 11.25, "lat": 55.5}, {}),
        (json.dumps(REPORT, indent=2), {}),
        (
            {"it's/a": "a", "id": "b", "time": T0, "fix": {"at": [11.25, 55.5]}},
            {"id-column": "it's/a", "lon-column": "fix.at.0", "lat-column": "fix.at.1"},
        ),
        (
            REPORT | {"day": "13.09.2020", "clock": "14:30:00"},
            {"time-column": "day+clock", "time-zone": "Europe/Berlin"},
        ),
    ],
)
def test_spellings_of_one_report(message, flags):
    assert read(packet(message), **flags) == ([("a", T0, 11.25, 55.5)], [])


def test_aisstream_needs_no_flag():
    kinds = ["ShipStaticData", "PositionReport", "BaseStationReport"]
    sent = [*map(aisstream, kinds), aisstream("StandardClassBPositionReport", lat=56)]
    rows, reasons = read(*map(packet, sent))
    assert rows == [("219000111", 1614657906, 11.25, lat) for lat in (55.5, 56)]
    assert reasons == ["not_a_position"] * 2


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("", "unreadable"),
        ("a,1600000200,11,55", "unreadable"),
        ([REPORT], "unreadable"),
        (json.dumps(REPORT)[:-3], "unreadable"),
        (REPORT | {"note": "x" * MAX_LINE_BYTES}, "too_long"),
        ({}, "bad_id"),
        (REPORT | {"id": "\ufffd"}, "bad_id"),
        (REPORT | {"id": "a\0b"}, "bad_id"),
        (REPORT | {"time": None}, "bad_time"),
        (REPORT | {"time": 1e300}, "bad_time"),
        (REPORT | {"time": "01/02/2020 10:00"}, "bad_time"),
        (REPORT | {"time": "2099-01-01T00:00:00Z"}, "future"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_is_rejected_alone(message, reason):
    assert read(packet(message)) == ([], [reason])
    rows, reasons = read(packet(REPORT), packet(message), packet(REPORT))
    assert (len(rows), reasons) == (2, [reason])


@pytest.mark.parametrize(("sent_s", "reasons"), [(T0 - 300, []), (T0 - 302, ["future"]), (0, [])])
def test_a_report_may_be_only_so_far_ahead_of_its_record(sent_s, reasons):
    assert read(packet(REPORT, sent_s=sent_s))[1] == reasons


def test_each_partition_keeps_its_order_and_offset():
    packets = [packet(REPORT | {"time": T0 - k}, k % 2, 40 + k) for k in range(5)]
    found = MessageReader(settings()).read([*packets, packet("junk", 1, 50)])
    assert [(x.partition, x.next_offset, list(T0 - x.reports.time_ms // 1000)) for x in found] == [
        (0, 45, [0, 2, 4]),
        (1, 51, [1, 3]),
    ]


def test_what_replay_sends_is_read_as_it_was():
    rows = [('"é\\', T0 + 0.125, -0.1 - 0.2, 1e-7), *convoy(range(3))]
    sent = [packet(text.decode()) for _, _, text in messages(reports(rows))]
    [found] = MessageReader(settings()).read(sent)
    assert [each.tolist() for each in found.reports[:4]] == [x.tolist() for x in reports(rows)[:4]]


def test_a_line_too_long_for_kafka_leaves_a_note():
    lines, [note] = split_oversized(Chunk("forecasts", 0, 1, b"ab\n" + b"c" * 20 + b"\nd\n"), 10)
    assert lines == b"ab\nd\n"
    assert json.loads(note).items() >= {"reason": "output_too_long", "bytes": 21}.items()


def test_a_message_is_read_alike_in_any_company():
    """Messages with one fingerprint share a layout, so it must tell apart all that matters."""
    chance = random.Random(0)
    values = [None, 3, 'a\\":{', [], [11.25, 55.5], [1] * 5, [[1], 2], [{"lon": 1}], {}, {"lat": 2}]
    keys = ["id", "mmsi", "ts", "valid", "geometry", "coordinates", "lon", 'lo"n']
    texts = []
    for k in range(60):
        message = REPORT | {chance.choice(keys): chance.choice(values), "time": T0 + k}
        if k % 3 == 0:
            del message["lon"], message["lat"]
            message["geometry"] = {"coordinates": chance.choice(values)}
        text = json.dumps(message, indent=chance.choice([None, 1]))
        texts.append(chance.choice([text] * 4 + [text[:-1] + ",}", text.replace(",", " ", 1)]))
    together = read(*map(packet, texts))
    alone = [read(packet(text)) for text in texts]
    assert str(together[0]) == str([row for rows, _ in alone for row in rows])
    assert together[1] == [reason for _, reasons in alone for reason in reasons]
    assert {"bad_id", "unreadable"} <= set(together[1])


def test_replay_hands_on_that_a_fix_is_coarse():
    batch = reports(convoy([0], "ab"))._replace(error_m=np.array([0, 262], np.float32))
    [found] = MessageReader(settings()).read([packet(x.decode()) for _, _, x in messages(batch)])
    assert found.reports.error_m.tolist() == [0, 262]


def test_the_objects_of_an_opening_are_counted_whatever_else_it_holds():
    texts = [json.dumps(REPORT | {"id": name}).encode() for name in "abab"]
    assert objects_in([*texts, b"", b"\xff{"], settings()) == 2
    assert objects_in([], settings()) == 0


def test_the_first_digit_of_each_number_of_a_header_only_pads_it():
    padded = packet(REPORT, 10**6 + 3, 10**17 + 41, 10**11 + T0)
    [(partition, next_offset, usable, _)] = MessageReader(settings()).read([padded])
    assert (partition, next_offset, len(usable.id)) == (3, 42, 1)
