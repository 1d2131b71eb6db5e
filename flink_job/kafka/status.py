"""A line to PREFIX.status every ten seconds, from a thread of its own and outside any transaction.

So it goes on while the job has nothing to do or too much, and waits for no checkpoint.
"""

import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

import orjson
from kafka import KafkaProducer
from kafka.errors import KafkaError

_EVERY_S = 10
_TIMEOUT_S = 5


class StatusWriter:
    def __init__(
        self, topic: str, client_options: Mapping[str, Any], status: Callable[[], dict[str, Any]]
    ) -> None:
        self._topic, self._options, self._status = topic, client_options, status
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Writes a last line, unless the broker is slow to take it."""
        self._done.set()
        self._thread.join(1)

    def _run(self) -> None:
        while not self._done.is_set():
            # While Kafka is away, the missing lines say so.
            with (
                suppress(KafkaError, OSError),
                closing(KafkaProducer(**self._options, max_block_ms=_TIMEOUT_S * 1000)) as producer,
            ):
                done = False
                while not done:
                    done = self._done.wait(_EVERY_S)
                    producer.send(self._topic, orjson.dumps(self._status())).get(_TIMEOUT_S)
            self._done.wait(1)
