"""The page that tells a model's user what it has seen."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from flink_job.predictors.bundle import Bundle
from flink_job.units import DURATION, KNOT_MPS

from .history import History

FILE_NAME = "README.md"


def write_card(
    model: Bundle, history: History, inputs: Sequence[str], facts: Mapping[str, str]
) -> None:
    points = history.points
    files = "\n".join(f"    {Path(name).name!r}" for name in inputs)
    rows = {
        "Reports": f"{len(points.lon):,} of {len(history.ids):,} objects",
        "Period": f"{model.trained_from} to {model.trained_until}",
        "Area": ", ".join(
            f"{name} {values.min():.2f} to {values.max():.2f}"
            for name, values in (("longitude", points.lon), ("latitude", points.lat))
        ),
        "Longest horizon": DURATION.format(model.horizon_s * 1000),
        "Top speed": f"{model.top_speed_mps / KNOT_MPS:.0f} kn",
        **facts,
    }
    table = "\n".join(f"| {name} | {text} |" for name, text in rows.items())
    text = f"""# Model card

Written by `comove train` from:

{files}

| | |
|---|---|
{table}

`auto` starts with these tracks in its memory. `routes` falls back to `kinematic` where no
pattern matches. `gru` knows no place, and may be worse than `kinematic` on other traffic.

**This folder holds the ids and tracks that the model learnt from.** Share it only with those who
may see that data.
"""
    (model.folder / FILE_NAME).write_text(text, encoding="utf-8")
