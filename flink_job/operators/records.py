"""The records that pass between the operators.

In thread mode a side output loses its timestamp. So packets bound for a window leave by the main
output, and all other records carry their time inside.
"""

from typing import Any

from pyflink.common import Types
from pyflink.datastream import OutputTag

# Java hashes Row(key) to KEY_HASH + key, and a pair of bytes to 31 * first + second. A key's two
# bytes are chosen to hash like its row, so that both reach the same subtask, and to be ASCII.
KEY_HASH = 62
FIRST_KEY = 1600
KEY_BYTES = 2

END_OF_TIME = 2**63 - 1  # the watermark once a bounded input has ended
GLOBAL_KEY = 0


def key_prefix(key: int) -> bytes:
    first, second = divmod(KEY_HASH + key - 48, 31)
    return bytes((first, second + 48))


def key_of(packet: bytes) -> int:
    return 31 * packet[0] + packet[1] - KEY_HASH


def payload_of(packet: bytes) -> memoryview:
    return memoryview(packet)[KEY_BYTES:]


def packet_type() -> Any:
    """A `key_prefix` and a payload, for `step_windows`."""
    return _bytes_type()


def step_row_type() -> Any:
    """(key, (step, payload)), for a `SteppingFunction`."""
    return Types.ROW([Types.LONG(), Types.TUPLE([Types.LONG(), _bytes_type()])])


def chunk_type() -> Any:
    """A `Chunk` of output lines, field by field."""
    return Types.TUPLE([Types.STRING(), Types.LONG(), Types.LONG(), _bytes_type()])


def observations_tag() -> OutputTag:
    return OutputTag("observations", step_row_type())


def visitors_tag() -> OutputTag:
    return OutputTag("visitors", step_row_type())


def groups_tag() -> OutputTag:
    return OutputTag("groups", step_row_type())


def company_tag() -> OutputTag:
    return OutputTag("company", step_row_type())


def chunks_tag() -> OutputTag:
    return OutputTag("chunks", chunk_type())


def lane_prefix(lanes: list[int], issued_ms: int, step_ms: int) -> bytes:
    """Forecasts do not depend on each other, so issue times take turns on the subtasks."""
    return key_prefix(lanes[issued_ms // step_ms % len(lanes)])


def _bytes_type() -> Any:
    return Types.PRIMITIVE_ARRAY(Types.BYTE())
