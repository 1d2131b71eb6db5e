"""The JVM's output, on its way into a file that is rotated."""

import re
import threading
from concurrent.futures import Future
from logging import LogRecord, makeLogRecord
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import IO

_FILE_BYTES, _OLDER_FILES = 20 << 20, 4


class Log(RotatingFileHandler):
    def __init__(self, path: Path, keep: bool) -> None:
        """With `keep`, it goes on after the log of the run before, which may explain a crash."""
        if not keep:
            path.write_bytes(b"")
        super().__init__(path, maxBytes=_FILE_BYTES, backupCount=_OLDER_FILES, encoding="utf-8")
        self.port = Future[int | None]()  # py4j prints it; none if the JVM ends first
        self.last_error = ""

    def follow(self, output: IO[bytes]) -> None:
        threading.Thread(target=self._copy, args=[output], daemon=True).start()

    def handleError(self, record: LogRecord) -> None:
        """A full disk must not stop the JVM, whose own writes will name it."""

    def _copy(self, output: IO[bytes]) -> None:
        for raw in output:
            line = raw.decode(errors="replace").rstrip("\n")
            self.handle(makeLogRecord({"msg": line}))
            if line.isdecimal() and not self.port.done():
                self.port.set_result(int(line))
            elif found := re.match(r"\S+ (?:ERROR|FATAL) +\S+ - (.*)", line):
                self.last_error = found[1]
        if not self.port.done():
            self.port.set_result(None)
