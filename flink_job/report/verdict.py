"""What an evaluation comes to, in a few sentences."""

from collections.abc import Iterator, Mapping, Sequence

from flink_job.report.moments import Line

_BASELINE = "dead reckoning"
_USUAL_MIN = 10
_FEW_CASES = 20
_SAME = 0.05  # errors within this share of each other are called alike


def verdict(tables: Mapping[str, Sequence[Line]]) -> list[str]:
    """About the first predictor of the tables, which is the one that a run would use."""
    if not (first := next((rows[0] for rows in tables.values() if rows), None)):
        return []
    name = first["predictor"]
    return [
        *_positions(name, tables.get("position_error_m", ())),
        *_groups(name, tables.get("new_groups", ())),
        *_alerts(name, tables.get("alerts", ())),
    ]


def _beside_baseline(name: str, rows: Sequence[Line]) -> tuple[Line, Line]:
    minutes = min(
        (row["horizon_min"] for row in rows), key=lambda m: abs(m - _USUAL_MIN), default=0
    )
    by_name = {row["predictor"]: row for row in rows if row["horizon_min"] == minutes}
    return by_name.get(name, {}), by_name.get(_BASELINE, {})


def _positions(name: str, rows: Sequence[Line]) -> Iterator[str]:
    own, plain = _beside_baseline(name, rows)
    if own.get("mean") is None or plain.get("mean") is None:
        yield "No position could be checked: nothing was under way for a whole horizon."
        return
    if abs(own["mean"] - plain["mean"]) <= _SAME * plain["mean"]:
        judged = "about as well as"
    else:
        judged = "better than" if own["mean"] < plain["mean"] else "worse than"
    yield (
        f"The predictor {name} places objects {judged} dead reckoning: "
        f"{own['mean']:,.0f} m off after {own['horizon_min']:g} min, "
        f"against {plain['mean']:,.0f} m.{_caution(own['cases'])}"
    )


def _groups(name: str, rows: Sequence[Line]) -> Iterator[str]:
    own, _ = _beside_baseline(name, rows)
    if not own.get("actual"):
        yield "No new group formed, so forecasts of groups could not be judged."
        return
    found = f"Looking {own['horizon_min']:g} min ahead, "
    found += f"it foresaw {own['recall']:.0%} of the new groups"
    if own["precision"] is not None:
        found += f", and {own['precision']:.0%} of those that it forecast formed"
    yield f"{found}.{_caution(own['actual'])}"


def _alerts(name: str, rows: Sequence[Line]) -> Iterator[str]:
    for own in [row for row in rows if row["predictor"] == name][:1]:
        if not own["alerts"]:
            yield "It raised no alert."
            return
        told = f"Alerts: {own['alerts']:,} raised, and {own['precision']:.0%} confirmed"
        if (lead := own["lead_min"]["median"]) is not None:
            when = "before" if lead >= 0 else "after"
            told += f", a median {abs(lead):g} min {when} their group began"
        yield f"{told}.{_caution(own['alerts'])}"


def _caution(cases: int) -> str:
    return " These are too few cases to rely on." if cases < _FEW_CASES else ""
