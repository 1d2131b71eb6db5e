"""A region's memory: which reports it takes in, and when it forgets them.

It is a row of pieces, of which only the last still grows, so a step stores little.

    forgotten  | piece | piece | piece |  ...  | piece | open
               |<--------------- --memory -------------->| now

What it holds at a step follows from the input and the settings alone.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from flink_job.kernels import I32, I64, U64, kernel
from flink_job.memory.index import Index, Samples, track_key
from flink_job.memory.lists import Lists, slot_of
from flink_job.memory.tiles import Visitors, map_of, on_map
from flink_job.settings import Settings
from flink_job.tracks.tracks import Points, history_start

SPACING_MS = 25_000  # between the remembered reports of a track, at least
_SHARES = 16  # it forgets by sixteenths of its age, and by two sixteenths of its size
_PIECE = 4096  # reports
_SHALLOWEST_MS = 3 * 3_600_000


class Piece(NamedTuple):
    since_ms: int  # the step that began it
    samples: Samples


class Memory:
    def __init__(
        self, settings: Settings, seed: Samples | None = None, pieces: Iterable[Piece] = ()
    ) -> None:
        """The seed is never forgotten, and is in no piece."""
        self._seed, self._size = seed, settings.memory_size if settings.memory_ms else 0
        self._share_ms = max(settings.memory_ms // _SHARES, 1)
        # Too much traffic would leave only the last minutes, of which no future is known. So it
        # takes in no more than fills it in some hours, and the same objects at every step.
        filled_ms = max(min(_SHALLOWEST_MS, settings.memory_ms), settings.step_ms)
        self._per_step = -(-self._size * settings.step_ms // filled_ms)
        self.pieces = sorted(pieces, key=lambda piece: piece.since_ms)
        self.reports = sum(len(piece.samples.owner) for piece in self.pieces)
        self._changes: dict[int, Piece | None] = {}
        self._index: Index | None = None

    @property
    def index(self) -> Index:
        if self._index is None:
            self._index = Index()
            if self._seed:
                self._index.add(self._seed, seeded=True)
            if self.pieces:
                self._index.add(Samples.chained([piece.samples for piece in self.pieces]))
        return self._index

    @property
    def expires_ms(self) -> int | None:
        """When its oldest piece is due to be forgotten."""
        if not self.pieces:
            return None
        return (self.pieces[0].since_ms // self._share_ms + _SHARES) * self._share_ms

    def forget(self, now_ms: int) -> None:
        while (due_ms := self.expires_ms) is not None and due_ms <= now_ms:
            self._drop_oldest()

    def remember(self, visitors: Visitors, owners: U64, active: I64, now_ms: int) -> None:
        """Take in what is new of the `active` visitors, which come in an order of preference."""
        self.forget(now_ms)
        index = self.index
        news = _news(
            index.rows,
            index.lists,
            (visitors.points, visitors.tile, owners),
            active,
            self._per_step,
        )
        if not len(news.owner):
            return
        index.add(news)
        self.reports += len(news.owner)
        piece = Piece(now_ms, news)
        if self.pieces and self._is_open(self.pieces[-1], now_ms):
            since_ms, earlier = self.pieces.pop()
            piece = Piece(since_ms, Samples.chained([earlier, news]))
        self.pieces.append(piece)
        self._changes[piece.since_ms] = piece
        if self.reports > self._size:
            while self.reports * _SHARES > self._size * (_SHARES - 2):
                self._drop_oldest()

    def take_changes(self) -> dict[int, Piece | None]:
        """The pieces that have changed since the last call, with None for the forgotten."""
        changes, self._changes = self._changes, {}
        return changes

    def _is_open(self, piece: Piece, now_ms: int) -> bool:
        young = piece.since_ms // self._share_ms == now_ms // self._share_ms
        return young and len(piece.samples.owner) < min(_PIECE, self._size // _SHARES)

    def _drop_oldest(self) -> None:
        since_ms, samples = self.pieces.pop(0)
        self.reports -= len(samples.owner)
        self._changes[since_ms], self._index = None, None


@kernel
def _news(
    rows: np.ndarray, lists: Lists, tracks: tuple[Points, I32, U64], active: I64, most: int
) -> Samples:
    """An object that sets off brings its whole track along, and so the end of its rest."""
    (points, in_tile, owners), (slots, items, _) = tracks, lists
    room = min(most, len(points.time_ms))
    owner, tiles = np.empty(room, np.uint64), np.empty(room, np.int32)
    time_ms, joined = np.empty(room, np.int64), np.empty(room, np.bool_)
    place_m, size = np.empty((room, 2), np.float32), 0
    for i in active:
        if size == room:
            break
        tile, last = in_tile[i], points.offsets[i + 1] - 1
        first, tile_map = history_start(points, last), map_of(tile)
        track = slots[slot_of(slots, track_key(owners[i], tile, False))]
        latest_ms = points.time_ms[first] - 2 * SPACING_MS
        if track.count:
            latest_ms = round(rows[items[track.start + track.count - 1]].time_s * 1000)
        for row in range(first, last + 1):
            if size < room and points.time_ms[row] >= latest_ms + SPACING_MS:
                place = on_map(tile_map, points.lon[row], points.lat[row])
                owner[size], tiles[size], time_ms[size] = owners[i], tile, points.time_ms[row]
                place_m[size, 0], place_m[size, 1] = place.real, place.imag
                joined[size], latest_ms = latest_ms >= points.time_ms[first], time_ms[size]
                size += 1
    return Samples(owner[:size], tiles[:size], time_ms[:size], place_m[:size], joined[:size])
