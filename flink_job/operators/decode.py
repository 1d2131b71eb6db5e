"""The operator that reads batches of messages."""

from collections.abc import Iterator, Mapping
from typing import Any

from pyflink.common import Row
from pyflink.datastream import ProcessFunction, RuntimeContext

from flink_job.operators.records import KEY_BYTES
from flink_job.reading.messages import HEADER_BYTES, MessageReader, check_messages
from flink_job.reading.reader import OPENING_ROWS
from flink_job.settings import Settings
from flink_job.state import formats


class Decode(ProcessFunction):
    def __init__(self, settings: Settings, cuts: Mapping[int, int], checks_opening: bool) -> None:
        """A topic's opening is checked before the job starts. A table's can only be here."""
        self._cuts = cuts  # earlier rejects are in the topics already, so no batch may span one
        self._settings, self._checks_opening = settings, checks_opening

    def open(self, context: RuntimeContext) -> None:
        self._reader = MessageReader(self._settings, KEY_BYTES)
        self._opening: list[bytes] = []

    def close(self) -> None:
        self._reader.close()
        self._check()

    def process_element(self, value: list, context: Any) -> Iterator[Row]:
        if self._checks_opening:
            wanted = value[: OPENING_ROWS - len(self._opening)]
            self._opening += (bytes(packet[KEY_BYTES + HEADER_BYTES :]) for packet in wanted)
            if len(self._opening) == OPENING_ROWS:
                self._check()
        for messages in self._reader.read(value, self._cuts):
            yield Row(0, (0, formats.encode(messages)))

    def _check(self) -> None:
        opening, self._opening, self._checks_opening = self._opening, [], False
        check_messages("the table", opening, self._settings)
