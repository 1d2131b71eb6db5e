"""One forecast beside what then happened: all that a scorer is given."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from flink_job.evaluation.truth import Life, Truth, lives
from flink_job.kernels import F64, I64, Bools
from flink_job.settings import TYPES, Settings
from flink_job.stages.forecast import Forecast
from flink_job.tracks.tracks import Tracks

Row = dict[str, Any]


class Scorer(Protocol):
    """Scores the forecasts of one predictor. It is made from the horizons, in slices."""

    def add(self, trial: "Trial") -> None: ...

    def rows(self) -> Iterator[tuple[str, int, Row]]:
        """The table, the horizon and the figures of each row."""


class Overlaps(NamedTuple):
    """The pairs of a predicted and an actual cluster of one type that share a member."""

    predicted: I64
    actual: I64
    jaccard: F64

    def take(self, wanted: Bools) -> "Overlaps":
        return Overlaps._make(each[wanted] for each in self)


class Trial:
    """`predicted` and `actual` hold the clusters that are live in a slice after the issue time."""

    def __init__(
        self, forecast: Forecast, tracks: Tracks, truth: Truth, settings: Settings
    ) -> None:
        self.forecast, self.tracks, self.truth, self.settings = forecast, tracks, truth, settings
        self.issued = forecast.issued_ms // settings.step_ms
        self.last = self.issued + settings.horizon_slices
        self.objects = truth.numbers(forecast.scene.ids)
        known: dict = {}
        self.predicted_moments = [
            truth.moment(each, self.objects, known) for each in forecast.slices
        ]
        self.actual_moments = truth.moments(self.issued + 1, self.last)
        self.predicted = lives(self.predicted_moments, self.issued + 1)
        self.actual = lives(self.actual_moments, self.issued + 1)

    @functools.cached_property
    def tables(self) -> tuple["Table", "Table"]:
        return Table.of(self.predicted), Table.of(self.actual)

    @functools.cached_property
    def overlaps(self) -> Overlaps:
        if not (self.predicted and self.actual):
            return Overlaps(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        tables = self.tables
        width = (max(table.members.max() for table in tables) + 1) * len(TYPES)
        predicted, actual = (table.matrix(width) for table in tables)
        shared = (predicted @ actual.T).tocoo()
        rows, columns = shared.row.astype(np.int64), shared.col.astype(np.int64)
        sizes = np.diff(predicted.indptr)[rows] + np.diff(actual.indptr)[columns]
        return Overlaps(rows, columns, shared.data / (sizes - shared.data))


class Table(NamedTuple):
    """Lives as arrays."""

    offsets: I64
    members: I64
    type: I64
    start: I64
    first: I64
    last: I64

    @staticmethod
    def of(some: Sequence[Life]) -> "Table":
        facts = [(len(g.members), TYPES.index(g.type), g.start, a, b) for g, a, b in some]
        sizes, *columns = np.array(facts, np.int64).reshape(-1, 5).T.copy()
        members = np.array([member for life in some for member in life.group.members], np.int64)
        return Table(np.append(0, sizes.cumsum()), members, *columns)

    def matrix(self, width: int) -> sparse.csr_array:
        columns = self.members * len(TYPES) + self.type.repeat(np.diff(self.offsets))
        return sparse.csr_array(
            (np.ones(len(columns)), columns, self.offsets), shape=(len(self.type), width)
        )


def quartiles(values: np.ndarray, digits: int = 3) -> Row:
    if not len(values):
        return dict.fromkeys(("q1", "median", "q3"))
    figures = np.quantile(values.astype(np.float64), [0.25, 0.5, 0.75]).round(digits).tolist()
    return dict(zip(("q1", "median", "q3"), figures, strict=True))


def ratio(part: float, whole: float, digits: int = 3) -> float | None:
    return round(float(part / whole), digits) if whole else None
