"""Close what an operator has opened, however its task ends."""

import logging
import threading
import weakref
from contextlib import ExitStack

_interpreter = threading.local()


class _Token:
    pass


def until_task_ends() -> ExitStack:
    """Call it in `open`. Flink calls `close` at the end of the input only, so threads would go on.

    Each operator has a thread state of its own, and Flink always drops that, with its locals.
    """
    # Flink's handler calls into the JVM, and would list every attempt to reach a broker.
    logging.getLogger("kafka").propagate = False
    stack, _interpreter.token = ExitStack(), _Token()
    weakref.finalize(_interpreter.token, stack.close)
    return stack
