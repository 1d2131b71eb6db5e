"""The shape that the stateful operators share: hold records until their step is complete."""

from collections.abc import Iterator
from typing import Any

from pyflink.common import Types
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import MapStateDescriptor

from flink_job.operators.jvm import bytes_map_state, bytes_state
from flink_job.settings import Settings
from flink_job.turns import in_turn


class Parts:
    """Keyed state for the payloads of steps still to come. Adding one rewrites no other."""

    def __init__(self, context: RuntimeContext) -> None:
        self._payloads = bytes_map_state(context, "waiting")
        self._counts = context.get_map_state(
            MapStateDescriptor("counts", Types.LONG(), Types.LONG())
        )

    def add(self, step_ms: int, payload: bytes) -> bool:
        """Whether it is the step's first."""
        count = self._counts.get(step_ms) or 0
        self._payloads.put(f"{step_ms}/{count}", payload)
        self._counts.put(step_ms, count + 1)
        return not count

    def take(self, step_ms: int) -> list[bytes]:
        parts = []
        for part in range(self._counts.get(step_ms) or 0):
            parts.append(self._payloads.get(f"{step_ms}/{part}"))
            self._payloads.remove(f"{step_ms}/{part}")
        self._counts.remove(step_ms)
        return parts

    def steps(self) -> list[int]:
        return sorted(step_ms for step_ms, _ in self._counts.items() or ())

    def __iter__(self) -> Iterator[bytes]:
        for step_ms, count in self._counts.items() or ():
            yield from (self._payloads.get(f"{step_ms}/{part}") for part in range(count))


class SteppingFunction(KeyedProcessFunction):
    """Takes (step, payload) records, and runs `step` once the watermark has passed their step.

    While a key has state, `step` also runs for the steps without records. Without state it has
    no timer either, so time in which nothing is alive costs nothing.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def open(self, context: RuntimeContext) -> None:
        self.state = bytes_state(context, "state")
        self._waiting = Parts(context)

    def step(self, now_ms: int, parts: list[bytes], context: Any) -> Iterator[Any]:
        """Yield the step's records, and call `keep`."""
        raise NotImplementedError

    def keep(self, state: bytes | None, now_ms: int, context: Any) -> None:
        if state is None:
            self.state.clear()
        else:
            self.state.update(state)
            context.timer_service().register_event_time_timer(now_ms + self.settings.step_ms)

    def waiting(self) -> Iterator[bytes]:
        """The records of the steps still to come."""
        return iter(self._waiting)

    def process_element(self, value: tuple[int, bytes], context: Any) -> None:
        step_ms, payload = value
        if self._waiting.add(step_ms, payload):
            context.timer_service().register_event_time_timer(step_ms)

    def on_timer(self, timestamp: int, context: Any) -> Iterator[Any]:
        parts = self._waiting.take(timestamp)
        return iter(in_turn(self.step(timestamp, parts, context), parts))
