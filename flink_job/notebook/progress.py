"""A bar for the calls that take a while, in a terminal or a notebook."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done

DELAY_S = 2


class _Bar(tqdm):
    _lock = threading.RLock()  # tqdm's own is between processes, and starts one to look after it


@contextmanager
def showing(progress: bool | Progress) -> Iterator[Progress]:
    """The caller's own function if there is one."""
    if callable(progress):
        yield progress
        return
    form = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    with _Bar(
        total=1,
        delay=DELAY_S,
        mininterval=0.5,
        miniters=0,
        leave=False,
        bar_format=form,
        disable=not progress,
    ) as bar:

        def show(doing: str, share: float) -> None:
            bar.set_description_str(doing, refresh=False)
            bar.update(min(max(share, 0), 1) - bar.n)

        yield show
