"""Every reach into PyFlink's Java side, each with its reason. The tests run them all."""

from typing import Any

from py4j.protocol import Py4JJavaError
from pyflink.common import JobClient, Types
from pyflink.datastream import (
    DataStream,
    KeyedStream,
    OutputTag,
    RuntimeContext,
    StreamExecutionEnvironment,
)
from pyflink.datastream.state import MapStateDescriptor, ValueStateDescriptor
from pyflink.java_gateway import get_gateway
from pyflink.table import StreamTableEnvironment, Table

from flink_job.operators.records import FIRST_KEY, KEY_HASH, packet_type
from flink_job.settings import MAX_PARALLELISM


def keyed(stream: DataStream) -> KeyedStream:
    """Key (key, payload) rows in the JVM. `key_by` would call Python for each, to find the key."""
    key_type = Types.ROW([Types.LONG()]).get_java_type_info()
    j_keyed = stream._j_data_stream.keyBy(get_gateway().jvm.KeyByKeySelector(), key_type)
    return KeyedStream(j_keyed, stream.get_type().get_field_types()[1], stream)


def step_windows(stream: DataStream, step_ms: int, name: str) -> DataStream:
    """Collect each key's packets of (T - step, T] into one list with timestamp T, in the JVM.

    PyFlink's own windows run Python for each record. This is Flink's window operator with a list
    for its state, handed on whole. The packets are plain bytes, keyed by their first two, which
    reach Python without conversion. Savepoints hold them so.
    """
    windowing = get_gateway().jvm.org.apache.flink.streaming.api.windowing
    steps = windowing.assigners.TumblingEventTimeWindows.of(_duration(step_ms), _duration(1))
    return _windows(stream, steps, windowing.triggers.EventTimeTrigger.create(), name)


def timed_batches(stream: DataStream, wait_ms: int, name: str) -> DataStream:
    """Collect each key's packets, in order, for `wait_ms` of the wall clock, in the JVM.

    A processing-time window would lose its last packets when a bounded input ends.
    """
    windowing = get_gateway().jvm.org.apache.flink.streaming.api.windowing
    whole = windowing.assigners.GlobalWindows.createWithEndOfStreamTrigger()
    triggers = windowing.triggers
    timeout = triggers.ProcessingTimeoutTrigger.of(whole.getDefaultTrigger(), _duration(wait_ms))
    return _windows(stream, whole, triggers.PurgingTrigger.of(timeout), name)


def _windows(stream: DataStream, assigner: Any, trigger: Any, name: str) -> DataStream:
    flink = get_gateway().jvm.org.apache.flink
    api, runtime = flink.streaming.api, flink.streaming.runtime.operators.windowing
    j_packet = packet_type().get_java_type_info()
    first_two = get_gateway().new_array(get_gateway().jvm.int, 2)
    first_two[1] = 1
    selectors = flink.streaming.util.keys.KeySelectorUtil
    j_keyed = stream._j_data_stream.keyBy(selectors.getSelectorForArray(first_two, j_packet))
    config = j_keyed.getExecutionConfig()
    serializers = config.getSerializerConfig()
    operator = runtime.WindowOperatorFactory(
        assigner,
        assigner.getWindowSerializer(config),
        j_keyed.getKeySelector(),
        j_keyed.getKeyType().createSerializer(serializers),
        flink.api.common.state.ListStateDescriptor("rows", j_packet.createSerializer(serializers)),
        runtime.functions.InternalSingleValueWindowFunction(
            api.functions.windowing.PassThroughWindowFunction()
        ),
        trigger,
        0,
        None,
    )
    list_type = flink.api.java.typeutils.ListTypeInfo(j_packet)
    return DataStream(j_keyed.transform(name, list_type, operator)).uid(name)


def _duration(milliseconds: int) -> Any:
    return get_gateway().jvm.java.time.Duration.ofMillis(milliseconds)


def with_ascending_times(pairs: DataStream) -> DataStream:
    """Packets with event time from (packet, time) pairs of one subtask.

    A Python timestamp assigner would be one more Python operator, at the default parallelism.
    """
    flink = get_gateway().jvm.org.apache.flink
    event_time = flink.streaming.api.functions.python.eventtime
    strategy = flink.api.common.eventtime.WatermarkStrategy.forMonotonousTimestamps()
    timed = pairs._j_data_stream.assignTimestampsAndWatermarks(
        strategy.withTimestampAssigner(event_time.CustomTimestampAssigner())
    )
    rows = timed.map(event_time.RemoveTimestampMapFunction(), packet_type().get_java_type_info())
    return DataStream(rows).name("event-time").set_parallelism(1)


def side_output(stream: DataStream, tag: OutputTag) -> DataStream:
    """`get_side_output` would pass each record through one more Python operator."""
    return DataStream(stream._j_data_stream.getSideOutput(tag.get_java_output_tag()))


def spread_keys(count: int) -> list[int]:
    """Keys that fall evenly on the subtasks at any parallelism, as 0, 1, 2... would not."""
    jvm = get_gateway().jvm
    group_of = jvm.org.apache.flink.runtime.state.KeyGroupRangeAssignment.computeKeyGroupForKeyHash
    bits = MAX_PARALLELISM.bit_length() - 1
    groups = [int(f"{i:0{bits}b}"[::-1], 2) for i in range(count)]  # 0, 64, 32, 96...
    keys: dict[int, int] = {}
    key = FIRST_KEY
    while not keys.keys() >= set(groups):
        keys.setdefault(group_of(KEY_HASH + key, MAX_PARALLELISM), key)
        key += 1
    return [keys[group] for group in groups]


def bytes_state(context: RuntimeContext, name: str) -> Any:
    """Flink's own ValueState of bytes. PyFlink's wrapper would convert them one by one."""
    descriptor = ValueStateDescriptor(name, Types.PRIMITIVE_ARRAY(Types.BYTE()))
    return context.get_state(descriptor)._state


def bytes_map_state(context: RuntimeContext, name: str) -> Any:
    """Flink's own MapState from text to bytes, for the same reason."""
    descriptor = MapStateDescriptor(name, Types.STRING(), Types.PRIMITIVE_ARRAY(Types.BYTE()))
    return context.get_map_state(descriptor)._state


def table_bytes(tables: StreamTableEnvironment, table: Table) -> DataStream:
    """A table's one column as plain bytes. PyFlink's own conversion gives rows only."""
    j_type = get_gateway().jvm.org.apache.flink.table.api.DataTypes.BYTES()
    return DataStream(tables._j_tenv.toDataStream(table._j_table, j_type))


def name_table_ends(environment: StreamExecutionEnvironment, source: str, sink: str) -> None:
    """Give uids to the planner's source and sink, which hold offsets and transactions."""
    for last in environment._j_stream_execution_environment.getTransformations():
        for each in last.getTransitivePredecessors():
            kind = each.getClass().getSimpleName()
            if name := {"SourceTransformation": source, "SinkTransformation": sink}.get(kind):
                each.setName(name)
                each.setUid(name)


def configured(environment: StreamExecutionEnvironment, *keys: str) -> str | None:
    """What Flink's launcher has set under any of these keys. PyFlink has no getter."""
    options = environment._j_stream_execution_environment.getConfiguration().toMap()
    return next(filter(None, map(options.get, keys)), None)


def configure(environment: StreamExecutionEnvironment, key: str, value: str) -> None:
    """Set an option after the environment is made, which overrides some that it is given."""
    environment._j_stream_execution_environment.getConfiguration().setString(key, value)


def stop_with_savepoint(client: JobClient, folder: str) -> str:
    """Without draining. PyFlink's own method calls a signature that Flink 2 no longer has."""
    canonical = get_gateway().jvm.org.apache.flink.core.execution.SavepointFormatType.CANONICAL
    return client._j_job_client.stopWithSavepoint(False, folder, canonical).get()


def has_class(name: str) -> bool:
    try:
        get_gateway().jvm.java.lang.Class.forName(name)
    except Py4JJavaError:
        return False
    return True


def read_file(url: str) -> bytes | None:
    """A file on any of Flink's file systems, or None if this JVM cannot read it."""
    try:
        path = get_gateway().jvm.org.apache.flink.core.fs.Path(url)
        stream = path.getFileSystem().open(path)
    except Py4JJavaError:
        return None
    try:
        return bytes(stream.readAllBytes())
    finally:
        stream.close()
