"""The global operator that gathers clusters into events."""

from collections.abc import Iterator
from typing import Any

from pyflink.datastream import RuntimeContext

from flink_job.events.company import Sighting
from flink_job.operators.jvm import bytes_map_state
from flink_job.operators.stepping import SteppingFunction
from flink_job.output.lines import event_chunks
from flink_job.stages.events import EventRules, Foretold, ObservedCompany, Ongoing
from flink_job.state import formats


class _StoredSightings:
    """A slice is written once and read once, however long `min-duration` is."""

    def __init__(self, context: RuntimeContext) -> None:
        self._state = bytes_map_state(context, "sightings")

    def __setitem__(self, time_ms: int, sighting: Sighting) -> None:
        self._state.put(str(time_ms), formats.encode(sighting))

    def pop(self, time_ms: int, default: None) -> Sighting | None:
        if not (stored := self._state.get(str(time_ms))):
            return default
        self._state.remove(str(time_ms))
        return formats.decode(stored)


class GatherEvents(SteppingFunction):
    def __init__(self, rules: EventRules) -> None:
        super().__init__(rules.settings)
        self._rules = rules

    def open(self, context: RuntimeContext) -> None:
        super().open(context)
        self._sightings = _StoredSightings(context)
        self._ongoing: Ongoing | None = None  # there is one key, so state is read only once

    def step(self, now_ms: int, parts: list[bytes], context: Any) -> Iterator[Any]:
        if self._ongoing is None:
            stored = self.state.value()
            self._ongoing = formats.decode(stored) if stored else Ongoing.none()
        given = {type(part): part for part in map(formats.decode, parts)}
        # Nothing comes once a job is restored with events off; that ends the open ones.
        seen = given.get(ObservedCompany) or ObservedCompany.last()
        self._ongoing, events = self._rules.step(
            self._ongoing, self._sightings, seen, given.get(Foretold), now_ms
        )
        self.keep(None if seen.is_last else formats.encode(self._ongoing), now_ms, context)
        if events:
            yield from event_chunks(events)
