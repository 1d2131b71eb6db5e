"""Run the job's own stages over a test period with each predictor, and score every forecast."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from flink_job.evaluation.baselines import DeadReckoning, Unchanging
from flink_job.evaluation.evolution import Evolution
from flink_job.evaluation.meetings import PlainRule
from flink_job.evaluation.new_groups import NewGroups
from flink_job.evaluation.outcomes import Outcomes
from flink_job.evaluation.position_error import PositionError
from flink_job.evaluation.reliability import outcome_rows
from flink_job.evaluation.similarity import Similarity
from flink_job.evaluation.trial import Row, Scorer, Trial, ratio
from flink_job.evaluation.truth import Truth
from flink_job.evaluation.warnings import Happening, Warnings, scored
from flink_job.predictors import Kinematic
from flink_job.predictors.bundle import Bundle
from flink_job.settings import Settings
from flink_job.stages.alert import ObservedGroups
from flink_job.stages.engine import Engine
from flink_job.tracks.reports import Reports

SCORERS: tuple[Callable[[Sequence[int]], Scorer], ...] = (
    PositionError,
    Similarity,
    NewGroups,
    Evolution,
)
_BEFORE_MS = 3_600_000  # alerts from before the period may warn of its first events
_HORIZONS_MIN = (1, 5, 10, 15, 20, 30, 45, 60)


def contenders(settings: Settings) -> dict[str, Engine]:
    """The chosen predictor, or all that there are, and then the baselines."""
    settings = dataclasses.replace(settings, positions=True, events=False, brief=False)
    names = [
        *(Bundle.open(settings.model).predictors() if settings.model else ["auto"]),
        "kinematic",
    ]
    plain = dataclasses.replace(settings, model=None, predictor=None)
    return {
        **{
            name: Engine(dataclasses.replace(settings, predictor=name))
            for name in ([settings.predictor] if settings.predictor else names)
        },
        "dead reckoning": Engine(plain, DeadReckoning()),
        "nothing changes": Unchanging(plain, DeadReckoning()),
    }


def horizons(settings: Settings) -> list[int]:
    """In slices."""
    usual = {minutes * 60_000 // settings.step_ms for minutes in _HORIZONS_MIN}
    longest = settings.horizon_slices
    return [*sorted(each for each in usual if 0 < each < longest), longest]


def score(
    batches: Callable[[], Iterable[Reports]],
    field: Mapping[str, Engine],
    settings: Settings,
    issued_ms: range,
    progress: Callable[[str, float], None] = lambda doing, share: None,
    listed: Sequence[Happening] | None = None,
) -> dict[str, list[Row]]:
    """The rows of each table, for the forecasts issued in this range. Reads once per contender."""
    progress("Observing", 0)
    detection = Engine(dataclasses.replace(settings, horizon_ms=0), Kinematic())
    truth = Truth(detection.run(batches()), settings.step_ms)
    tables: dict[str, list[Row]] = defaultdict(list)
    for done, (name, engine) in enumerate(field.items()):
        counts = Counter[str]()
        scorers = [make(horizons(settings)) for make in SCORERS]
        outcomes = Outcomes(engine.rules, issued_ms)
        warnings = Warnings(engine, issued_ms, curve=not done)
        rule = PlainRule(engine) if listed is not None and not done else None
        for step in engine.run(batches()):
            if step.observed.now_ms >= issued_ms.start - _BEFORE_MS - settings.horizon_ms:
                seen = ObservedGroups.of(step.observed, settings)
                outcomes.add(step, seen)
                warnings.add(step, seen)
                if rule:
                    rule.add(step)
            forecast = step.forecast
            if not forecast or forecast.issued_ms not in issued_ms:
                continue
            trial = Trial(forecast, engine.tracks, truth, settings)
            for scorer in scorers:
                scorer.add(trial)
            predicted = forecast.predicted
            counts.update(times=1, all=predicted.predictions, fell=int(predicted.fallbacks))
            share = issued_ms.index(forecast.issued_ms) / len(issued_ms)
            progress(f"Scoring {name}", (done + share) / len(field))
        tables["forecasts"].append(
            {
                "predictor": name,
                "issue_times": counts["times"],
                "predictions": counts["all"],
                "fell_back": ratio(counts["fell"], counts["all"]),
            }
        )
        for scorer in scorers:
            for table, horizon, row in scorer.rows():
                minutes = round(horizon * settings.step_ms / 60_000, 3)
                tables[table].append({"predictor": name, "horizon_min": minutes, **row})
        for table, row in outcome_rows(outcomes):
            tables[table].append({"predictor": name, **row})
        if settings.alerts:
            tables["warnings"] += ({"predictor": name, **row} for row in warnings.rows(listed))
        if rule:
            rows = scored(rule.alerts, listed or (), issued_ms, settings.horizon_ms)
            tables["warnings"] += (
                {"predictor": "plain rule", "min_probability": None, **row} for row in rows
            )
    return dict(tables)
