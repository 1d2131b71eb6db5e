"""The job graph. Sources and sinks are the caller's.

packets -> window -> follow -> observe ----------------------------+
           by shard     |         |                                v
                        +---------+-> window ------> forecast -> alert
                        v         |   by issue time
                     predict -----+
                     by region

`events` follows `observe` and `alert`. Those three and `forecast` write chunks of output lines.
"""

from pyflink.datastream import DataStream

from flink_job.operators import jvm, records
from flink_job.operators.alert import Alert
from flink_job.operators.events import GatherEvents
from flink_job.operators.follow import Follow, UnpackWindow
from flink_job.operators.forecast import IssueForecast
from flink_job.operators.observe import Observe
from flink_job.operators.predict import Predict
from flink_job.settings import MAX_PARALLELISM, Settings
from flink_job.stages.alert import AlertRules
from flink_job.stages.events import EventRules


def comovement(
    packets: DataStream, settings: Settings, input_end_ms: int | None = None
) -> DataStream:
    """From packets of reports, keyed by shard and with event time, to chunks of output lines.

    Savepoints find their state by these uids, so they never change.
    """
    lanes, step_ms = jvm.spread_keys(MAX_PARALLELISM), settings.step_ms
    packet, rules = records.packet_type(), AlertRules.load(settings)
    batches = jvm.step_windows(packets, step_ms, "report-windows")
    batches = _named(batches.process(UnpackWindow(), records.step_row_type()), "unpack")
    predicted = jvm.keyed(batches).process(Follow(settings, lanes, input_end_ms), packet)
    observations = jvm.side_output(_named(predicted, "follow"), records.observations_tag())
    scenes = jvm.keyed(observations).process(Observe(settings, lanes), packet)
    observed = jvm.side_output(_named(scenes, "observe").set_parallelism(1), records.chunks_tag())
    visitors = jvm.keyed(jvm.side_output(predicted, records.visitors_tag()))
    learnt = _named(visitors.process(Predict(settings, lanes), packet), "predict")
    slices = jvm.step_windows(predicted.union(learnt, scenes), step_ms, "forecast-windows")
    forecasts = _named(slices.process(IssueForecast(settings), records.chunk_type()), "forecast")
    seen, foreseen = (jvm.side_output(each, records.groups_tag()) for each in (scenes, forecasts))
    alerts = jvm.keyed(seen.union(foreseen)).process(Alert(rules), records.chunk_type())
    _named(alerts, "alert").set_parallelism(1)
    company, foretold = (jvm.side_output(each, records.company_tag()) for each in (scenes, alerts))
    gather = GatherEvents(EventRules(settings, rules.zones))
    events = jvm.keyed(company.union(foretold)).process(gather, records.chunk_type())
    return observed.union(forecasts, alerts, _named(events, "events").set_parallelism(1))


def _named(stream: DataStream, name: str) -> DataStream:
    return stream.name(name).uid(name)
