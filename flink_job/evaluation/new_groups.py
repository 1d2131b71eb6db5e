"""How well clusters are foreseen that start after the issue time, and so inherit nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from flink_job.evaluation.trial import Overlaps, Row, Trial, quartiles, ratio
from flink_job.evaluation.truth import Group
from flink_job.kernels import I64
from flink_job.stages.calibrate import MIN_JACCARD


class NewGroups:
    """A group's lead time runs from the first forecast that found it to its start."""

    def __init__(self, horizons: Sequence[int]) -> None:
        self._counts = {horizon: Counter[str]() for horizon in horizons}
        self._leads_s: dict[int, dict[Group, float]] = {horizon: {} for horizon in horizons}

    def add(self, trial: Trial) -> None:
        for horizon, counts in self._counts.items():
            predicted, actual = (
                (table.start > trial.issued) & (table.first <= trial.issued + horizon)
                for table in trial.tables
            )
            pairs = trial.overlaps
            wanted = predicted[pairs.predicted] & actual[pairs.actual]
            _, found = one_to_one(pairs.take(wanted))
            counts.update(predicted=int(predicted.sum()), actual=int(actual.sum()), hits=len(found))
            for group in (trial.actual[k].group for k in found):
                lead_s = (group.start - trial.issued) * trial.settings.step_ms / 1000
                self._leads_s[horizon].setdefault(group, lead_s)

    def rows(self) -> Iterator[tuple[str, int, Row]]:
        for horizon, counts in self._counts.items():
            predicted, actual, hits = counts["predicted"], counts["actual"], counts["hits"]
            leads_s = np.array(list(self._leads_s[horizon].values()))
            row = {
                "predicted": predicted,
                "actual": actual,
                "precision": ratio(hits, predicted),
                "recall": ratio(hits, actual),
                "f1": ratio(2 * hits, predicted + actual),
                "groups_found": len(leads_s),
                "lead_min": quartiles(leads_s / 60, 1),
            }
            yield "new_groups", horizon, row


def one_to_one(pairs: Overlaps) -> tuple[I64, I64]:
    """As many matches as there can be at `MIN_JACCARD` or more, and of those the closest."""
    predicted, actual, jaccard = pairs.take(pairs.jaccard >= MIN_JACCARD)
    if len(jaccard) < 2:
        return predicted, actual
    (left, rows), (right, columns) = (
        np.unique(s, return_inverse=True) for s in (predicted, actual)
    )
    # Each predicted cluster may also stay alone, at a cost above that of any chain of swaps.
    alone = np.arange(len(left))
    costs = np.append(2 - jaccard, np.full(len(left), 2.0 + len(left)))
    places = np.append(rows, alone), np.append(columns, len(right) + alone)
    matrix = sparse.csr_array((costs, tuple(each.astype(np.int32) for each in places)))
    rows, columns = min_weight_full_bipartite_matching(matrix)
    return left[rows[columns < len(right)]], right[columns[columns < len(right)]]
