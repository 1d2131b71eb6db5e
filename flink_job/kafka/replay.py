"""Send reports to a topic as JSON messages, keyed by id, in time order."""

import time
from collections.abc import Iterable, Iterator

import numpy as np
import orjson
from kafka import KafkaProducer
from kafka.errors import AuthorizationError, KafkaError

from flink_job.errors import UserError
from flink_job.kafka.address import Address
from flink_job.kafka.client import client_options
from flink_job.kafka.rights import denied
from flink_job.settings import Settings
from flink_job.tracks.reports import Reports

_IN_FLIGHT = 20_000


def messages(reports: Reports) -> Iterator[tuple[bytes, int, bytes]]:
    """(key, time, message) for each report."""
    texts = np.datetime_as_string(reports.time_ms.astype("M8[ms]"), timezone="UTC")
    columns = (reports.id, reports.time_ms, texts, reports.lon, reports.lat, reports.errors_m())
    static = set(np.flatnonzero(reports.is_static).tolist())
    said = {name: each.tolist() for name, each in reports.attributes._asdict().items() if len(each)}
    rows = zip(*(column.tolist() for column in columns), strict=True)
    for row, (key, time_ms, text, lon, lat, error_m) in enumerate(rows):
        report = {"id": key.decode(), "time": text, "lon": lon, "lat": lat}
        if row in static:
            report = {"mmsi": key.decode(), "time": text, "msg_type": 5}
        elif error_m:
            report["accuracy"] = error_m
        report |= {name: values[row] for name, values in said.items() if values[row]}
        yield key, time_ms, orjson.dumps(report, default=bytes.decode)


def replay(
    batches: Iterable[Reports], address: Address, settings: Settings, speed: float | None
) -> Iterator[tuple[int, int]]:
    """Yields the number sent and the time reached, now and then. Without a speed it never waits.

    A record's own time is the time of sending.
    """
    failures: list[Exception] = []
    sent, origin = 0, None
    try:
        producer = KafkaProducer(
            **client_options(address, settings), linger_ms=20, batch_size=256 << 10
        )
        try:
            for batch in batches:
                for key, time_ms, message in messages(batch):
                    origin = origin or (time.monotonic(), time_ms)
                    due = origin[0] + (time_ms - origin[1]) / 1000 / speed if speed else 0
                    if (wait_s := due - time.monotonic()) > 0.001:
                        yield sent, time_ms
                        time.sleep(wait_s)
                    producer.send(address.name, message, key).add_errback(failures.append)
                    sent += 1
                    if sent % _IN_FLIGHT == 0:  # the producer's queue has no bound of its own
                        producer.flush()
                        yield sent, time_ms
                    if failures:
                        raise failures[0]
            producer.flush()
        finally:
            producer.close(timeout=5)
        if failures:
            raise failures[0]
    except AuthorizationError:
        raise denied("Write", f"topic {address.name}") from None
    except KafkaError as error:
        raise UserError(f"{address}: sending failed with {type(error).__name__}") from None
    if sent:
        yield sent, time_ms
