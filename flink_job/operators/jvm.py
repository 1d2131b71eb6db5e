"""Every reach into PyFlink's Java side, each with its reason. The tests run them all."""

from contextlib import closing
from fnmatch import fnmatchcase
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
from pyflink.util.java_utils import get_field_value

from flink_job.operators.records import FIRST_KEY, KEY_HASH, packet_type
from flink_job.settings import MAX_PARALLELISM


def keyed(stream: DataStream) -> KeyedStream:
    """Key (key, payload) rows in the JVM. `key_by` would call Python for each, to find the key."""
    key_type = Types.ROW([Types.LONG()]).get_java_type_info()
    j_keyed = stream._j_data_stream.keyBy(get_gateway().jvm.KeyByKeySelector(), key_type)
    return KeyedStream(j_keyed, stream.get_type().get_field_types()[1], stream)


def keyed_in_place(stream: DataStream) -> KeyedStream:
    """As `keyed`, for one subtask. It needs no shuffle, so the operators stay chained."""
    key_type = Types.ROW([Types.LONG()]).get_java_type_info()
    java = get_gateway().jvm
    streams = java.org.apache.flink.streaming.api.datastream.DataStreamUtils
    j_keyed = streams.reinterpretAsKeyedStream(
        stream._j_data_stream, java.KeyByKeySelector(), key_type
    )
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


def timed_batches(stream: DataStream, wait_ms: int, most: int | None, name: str) -> DataStream:
    """Collect each key's packets, in order, for `wait_ms` of the wall clock, in the JVM.

    A processing-time window would lose its last packets when a bounded input ends, and so would a
    count: only an endless input can have a `most`.
    """
    windowing = get_gateway().jvm.org.apache.flink.streaming.api.windowing
    whole = windowing.assigners.GlobalWindows.createWithEndOfStreamTrigger()
    triggers = windowing.triggers
    full = triggers.CountTrigger.of(most) if most else whole.getDefaultTrigger()
    timeout = triggers.ProcessingTimeoutTrigger.of(full, _duration(wait_ms))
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
    """Records with event time from (record, time) pairs of one subtask.

    A Python timestamp assigner would be one more Python operator, at the default parallelism.
    """
    flink = get_gateway().jvm.org.apache.flink
    event_time = flink.streaming.api.functions.python.eventtime
    strategy = flink.api.common.eventtime.WatermarkStrategy.forMonotonousTimestamps()
    timed = pairs._j_data_stream.assignTimestampsAndWatermarks(
        strategy.withTimestampAssigner(event_time.CustomTimestampAssigner())
    )
    j_type = pairs.get_type().get_field_types()[0].get_java_type_info()
    rows = timed.map(event_time.RemoveTimestampMapFunction(), j_type)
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


def launcher_options() -> dict[str, str]:
    """What Flink's launcher has set. PyFlink has no getter."""
    return dict(_launcher_configuration().toMap())


def recovery_folder() -> str | None:
    """Where the launcher's cluster keeps what outlives a failover, if it is highly available."""
    runtime, options = get_gateway().jvm.org.apache.flink.runtime, _launcher_configuration()
    if not runtime.jobmanager.HighAvailabilityMode.isHighAvailabilityModeActivated(options):
        return None
    services = runtime.highavailability.HighAvailabilityServicesUtils
    return services.getClusterHighAvailableStoragePath(options).toString()


def _launcher_configuration() -> Any:
    environment = StreamExecutionEnvironment.get_execution_environment()
    return environment._j_stream_execution_environment.getConfiguration()


def configure(environment: StreamExecutionEnvironment, key: str, value: str) -> None:
    """Set an option after the environment is made, which overrides some that it is given."""
    environment._j_stream_execution_environment.getConfiguration().setString(key, value)


def stop_with_savepoint(client: JobClient, folder: str, within_s: float) -> str:
    """Without draining. PyFlink's own method calls a signature that Flink 2 no longer has."""
    java = get_gateway().jvm
    canonical = java.org.apache.flink.core.execution.SavepointFormatType.CANONICAL
    stopping = client._j_job_client.stopWithSavepoint(False, folder, canonical)
    return stopping.get(int(within_s * 1000), java.java.util.concurrent.TimeUnit.MILLISECONDS)


def rest_address(client: JobClient) -> str:
    """Of the mini-cluster that runs this job, on a port that the system chose."""
    return get_field_value(client._j_job_client, "miniCluster").getRestAddress().get().toString()


def has_task_manager(client: JobClient) -> bool:
    """A mini-cluster goes on without one that has died, and the job waits for it."""
    cluster = get_field_value(client._j_job_client, "miniCluster")
    members = get_field_value(cluster, "taskManagers")
    return not any(each.getTerminationFuture().isDone() for each in members)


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


def find_files(folder: str, pattern: str) -> list[tuple[int, str]]:
    """The time of change and the URL of each match, on any file system that this JVM can read."""
    try:
        path = get_gateway().jvm.org.apache.flink.core.fs.Path(folder)
        entries = path.getFileSystem().listStatus(path) or ()
    except Py4JJavaError:
        return []
    first, _, rest = pattern.partition("/")
    found = find_files(folder, rest) if first == "**" else []
    for entry in entries:
        place = entry.getPath()
        if fnmatchcase(place.getName(), first):
            if not rest:
                found.append((entry.getModificationTime(), place.toString()))
            elif entry.isDir():
                found += find_files(place.toString(), pattern if first == "**" else rest)
    return found


def copy_metadata(source: str, target: str, without: str) -> None:
    """A savepoint's `_metadata`, less the operators whose uids end so. It shares its files."""
    java = get_gateway().jvm
    flink, io = java.org.apache.flink, java.java.io
    checkpoints, (old, new) = flink.runtime.checkpoint, map(flink.core.fs.Path, (source, target))
    with closing(io.DataInputStream(old.getFileSystem().open(old))) as stream:
        loader = java.java.lang.ClassLoader.getSystemClassLoader()
        whole = checkpoints.Checkpoints.loadCheckpointMetadata(
            stream, loader, old.getParent().toString()
        )
    kept = java.java.util.ArrayList()
    for state in whole.getOperatorStates():
        if not state.getOperatorUid().orElse("").endswith(without):
            kept.add(state)
    part = checkpoints.metadata.CheckpointMetadata(
        whole.getCheckpointId(), kept, whole.getMasterStates()
    )
    file = new.getFileSystem().create(new, flink.core.fs.FileSystem.WriteMode.OVERWRITE)
    with closing(io.DataOutputStream(file)) as stream:
        checkpoints.Checkpoints.storeCheckpointMetadata(part, stream, new.getParent())
