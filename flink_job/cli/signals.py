"""Ctrl-C and SIGTERM end any command, and in less than the ten seconds that Docker allows."""

import atexit
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

INTERRUPTED = 130

_DEADLINE_S = 9
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def interruptible() -> Iterator[None]:
    """A signal raises `KeyboardInterrupt`, whatever a library makes of it on the way."""
    came, status = threading.Event(), INTERRUPTED

    def interrupt(number: int, frame: Any) -> None:
        came.set()
        logging.disable()  # py4j would log the traceback
        raise KeyboardInterrupt

    def raise_again(ignored: Any) -> None:
        """Python drops what is raised in a finaliser or in a call from C, as numba's are."""
        if issubclass(ignored.exc_type, KeyboardInterrupt):
            main = threading.main_thread().ident
            threading.Timer(0.02, signal.pthread_kill, [main, signal.SIGTERM]).start()
        else:
            usual_hook(ignored)

    def leave() -> None:
        """After the command's own exit handlers. Python would take seconds more to tear down."""
        if came.is_set():
            sys.stdout.flush()
            os._exit(status)

    atexit.register(leave)
    with ExitStack() as stack:
        for number in _SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        usual_hook, sys.unraisablehook = sys.unraisablehook, raise_again
        stack.callback(setattr, sys, "unraisablehook", usual_hook)
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        stack.callback(os.close, writing)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writing))
        threading.Thread(target=_keep_deadline, args=[reading], daemon=True).start()
        try:
            yield
            status = 0
        except Exception:
            if came.is_set():  # DuckDB, py4j and imports raise errors of their own instead
                raise KeyboardInterrupt from None
            raise


def _keep_deadline(signals: int) -> None:
    """For a main thread that is held in compiled code. The JVM and servers end with the process."""
    with os.fdopen(signals, "rb", buffering=0) as numbers:
        while number := numbers.read(1):
            if number[0] in _SIGNALS:
                time.sleep(_DEADLINE_S)
                os.write(2, b"comove: interrupted\n")
                os._exit(INTERRUPTED)
