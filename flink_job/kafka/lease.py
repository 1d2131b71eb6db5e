"""One job at a time for each `--out`. A second would take the first's transactional ids from it.

The holder writes its name every second, as the note on a consumer group's offset: Kafka keeps just
the last of those. A holder that has died is known by its silence, whatever the clocks say.
"""

import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import orjson
from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, NoError

from flink_job.errors import UserError
from flink_job.kafka.address import PROGRESS, Address
from flink_job.kafka.client import patiently

_RENEW_S = 1
_SILENCE_S = 8
_LONG_AGO_S = 3600  # more than any two clocks differ


class Lease:
    """A command and its job share one `holder`."""

    def __init__(self, out: Address, client_options: Mapping[str, Any], holder: str) -> None:
        self._out, self._options, self._holder = out, client_options, holder
        self._group = f"{out.client_name}.lease"
        self._place = TopicPartition(out.topic(PROGRESS), 0)
        self._admin: KafkaAdminClient | None = None
        self._rival: dict[str, Any] | None = None
        self._renewing = threading.Thread(target=self._renew, daemon=True)
        self._done, self._release = threading.Event(), False
        self.reachable = True  # whether Kafka answered the last time

    def take(self) -> None:
        note = patiently(self._read)
        if self._is_foreign(note) and time.time() - note["time_s"] < _LONG_AGO_S:
            deadline = time.monotonic() + _SILENCE_S
            while note and time.monotonic() < deadline:
                time.sleep(_RENEW_S / 4)
                note, earlier = patiently(self._read), note
                if note != earlier and self._is_foreign(note):
                    raise self._refusal(note)
        patiently(self._write)
        self._renewing.start()

    def check(self) -> None:
        """Another may have taken over while this one stood still, or started just as it did."""
        if self._rival:
            raise self._refusal(self._rival)

    def close(self, release: bool = True) -> None:
        """Waits for no broker. Without `release`, it is left to the holder's other process."""
        self._release = release
        self._done.set()
        if self._renewing.is_alive():
            self._renewing.join(_RENEW_S)
        else:
            self._disconnect()

    def _renew(self) -> None:
        while not self._rival:
            done = self._done.wait(_RENEW_S)
            try:
                if self._is_foreign(note := self._read()):
                    self._rival = note
                elif self._release or not done:
                    self._write(held=not done)
                self.reachable = True
            except (KafkaError, OSError):
                self.reachable = False
            if done:
                break
        self._disconnect()

    def _is_foreign(self, note: Mapping[str, Any]) -> bool:
        return bool(note) and note["holder"] != self._holder

    def _refusal(self, note: Mapping[str, Any]) -> UserError:
        return UserError(
            f"another job, on {note['host']}, already writes to {self._out}; "
            "stop it first, or change --out"
        )

    def _read(self) -> dict[str, Any]:
        found = self._ask("list_group_offsets", {self._group: [self._place]})
        return orjson.loads(found[self._group][self._place].metadata or "{}")

    def _write(self, held: bool = True) -> None:
        note = {"holder": self._holder, "host": socket.gethostname(), "time_s": time.time()}
        # Lag monitors pass over an offset of -1.
        offset = OffsetAndMetadata(-1, orjson.dumps(note).decode() if held else "", -1)
        errors = self._ask("alter_group_offsets", self._group, {self._place: offset})
        if (error := errors[self._place]) is not NoError:
            self._disconnect()
            raise error()

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            self._admin = self._admin or KafkaAdminClient(**self._options, request_timeout_ms=5000)
            return getattr(self._admin, method)(*arguments)
        except (KafkaError, OSError):
            self._disconnect()  # a client never asks again which broker keeps a group
            raise

    def _disconnect(self) -> None:
        if self._admin:
            with suppress(KafkaError):
                self._admin.close()
        self._admin = None
