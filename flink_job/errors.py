"""The one exception that is shown without a traceback."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS)


class UserError(Exception):
    """A mistake the user can fix. The message says what was wrong, where, and what to do."""


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Unlike a failed `open`, a failed write names no file."""
    try:
        yield
    except OSError as error:
        if error.errno not in _WRITE_ERRORS:
            raise
        raise UserError(f"cannot write {error.filename or path}: {error.strerror}") from None
